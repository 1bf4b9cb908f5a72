package cause

// The ways in which CPU, memory and the kernel's tables run out.
var (
	RunawayProcess = Kind{
		Name: "runaway_process", Family: CPU,
		Meaning: "A process takes most of the CPU in two samples, and serves nobody.",
		Fix:     "Kill it, or restart its service", Never: "Ending a server that holds data",
		Tell: "The process takes the CPU with no client connected. A busy service has clients.",
		Call: GetProcessTree,
	}
	BusyService = Kind{
		Name:    "busy_service",
		Meaning: "A service takes most of the CPU to serve its clients.",
		Never:   "A kill or a restart",
		Tell:    "The CPU rises and falls with the clients. A runaway process has none.",
		Call:    GetProcessTree,
	}
	SuspiciousProcess = Kind{
		Name:    "suspicious_process",
		Meaning: "A program that runs from a place such as `/tmp` takes the CPU.",
		Never:   "Killing it, which destroys evidence",
		Tell:    "The program runs from a temporary directory, and belongs to no unit or package.",
		Call:    GetProcessTree,
	}
	CPUSteal = Kind{
		Name:    "cpu_steal",
		Meaning: "The hypervisor gives this machine's CPU time to others.",
		Never:   "Blaming a process",
		Tell:    "The processes here add up to far less than the CPU that is gone.",
		Call:    GetMetrics,
	}
	KernelBusy = Kind{
		Name:    "kernel_busy",
		Meaning: "A kernel thread takes the CPU.",
		Never:   "Any signal",
		Tell:    "The busiest process is a kernel thread, and no service.",
		Call:    GetProcessTree,
	}
	MemoryLeak = Kind{
		Name: "memory_leak", Family: Memory,
		Meaning: "A process grew over several samples.",
		Fix:     "Restart or kill it",
		Tell:    "Its memory climbs steadily, whatever the load. A process that is only large stays level.",
		Call:    GetMetrics,
	}
	MemoryHog = Kind{
		Name: "memory_hog", Family: Memory,
		Meaning: "A new process outside any service took the memory.",
		Fix:     "Kill it",
		Tell:    "The process is new, and belongs to no service. A leak takes longer.",
		Call:    GetProcessTree,
	}
	MemoryLarge = Kind{
		Name:    "memory_large",
		Meaning: "A process is large, but was not seen to grow.",
		Never:   "A kill or a restart",
		Tell:    "Its memory is high and level. A leak climbs.",
		Call:    GetMetrics,
	}
	TooManyWorkers = Kind{
		Name:    "too_many_workers",
		Meaning: "Many small processes of one service add up.",
		Fix:     "Restart it, if the pool was seen to grow", Never: "Killing the largest process",
		Tell: "No one process is large, and their number has grown. A leak is in one process.",
		Call: GetProcessTree,
	}
	OOMKilled = Kind{
		Name:    "oom_killed",
		Meaning: "It was killed for lack of memory.",
		Fix:     "Deal with the one that grew, then start the victim; raise a function's limit", Never: "Blaming the victim; going past the cap",
		Tell: "The result is oom-kill, or the kernel's log names it. A SIGKILL from a person leaves no such line.",
		Call: InspectService,
	}
	KernelMemory = Kind{
		Name:    "kernel_memory",
		Meaning: "The kernel's own caches hold the memory.",
		Never:   "Killing a process",
		Tell:    "The processes add up to far less than the memory in use, and no tmpfs holds the rest.",
		Call:    GetMetrics,
	}
	TmpfsMemory = Kind{
		Name:    "tmpfs_memory",
		Meaning: "Files in a tmpfs hold the memory.",
		Never:   "Killing a process",
		Tell:    "The processes add up to far less than the memory in use, and a tmpfs holds the rest.",
		Call:    InspectDisk,
	}
	DescriptorLeak = Kind{
		Name:    "descriptor_leak",
		Meaning: "It has used up its file descriptors.",
		Fix:     "Restart it", Never: "Raising the limit",
		Tell: "Its open files grow with its age. Under a limit that is too low, they follow the load.",
		Call: InspectService,
	}
	DescriptorLimit = Kind{
		Name:    "descriptor_limit",
		Meaning: "Its limit on file descriptors is too low for its work.",
		Never:   "A restart",
		Tell:    "Its open files are live connections, and follow the load. A leak grows with its age.",
		Call:    InspectService,
	}
	TasksExhausted = Kind{
		Name:    "tasks_exhausted",
		Meaning: "It has as many processes and threads as its unit allows.",
		Fix:     "Restart it", Never: "Raising the limit",
		Tell: "It cannot start a process or a thread, though memory is free, and its tasks are at TasksMax=.",
		Call: InspectService,
	}
	Zombies = Kind{
		Name:    "zombies",
		Meaning: "Children that it never reaped use up its limit on tasks.",
		Fix:     "Restart it", Never: "Killing the zombies",
		Tell: "Its tasks are mostly dead children. Live ones would mean a pool that has grown.",
		Call: GetProcessTree,
	}
	InotifyExhausted = Kind{
		Name:    "inotify_exhausted",
		Meaning: "An account has used up its inotify watches.",
		Fix:     "Kill a stray holder", Never: "Cleaning the disk",
		Tell: `The error says "no space left", though every disk has room.`,
		Call: GetLogs,
	}
	HostCrashed = Kind{
		Name:    "host_crashed",
		Meaning: "The machine went down without a shutdown, and has booted again.",
		Tell:    "The journal of the last boot ends with no shutdown. A reboot logs one.",
		Call:    GetChanges,
	}
	TableFull = Kind{
		Name:    "table_full",
		Meaning: "The kernel's table of open files or of tasks is full.",
		Tell:    "Every service fails to open files or to start processes. A unit's own limit stops only that one.",
		Call:    GetMetrics,
	}
)

func ofResources() Table {
	return Table{
		RunawayProcess, BusyService, SuspiciousProcess, CPUSteal, KernelBusy,
		MemoryLeak, MemoryHog, MemoryLarge, TooManyWorkers, OOMKilled,
		KernelMemory, TmpfsMemory, DescriptorLeak, DescriptorLimit, TasksExhausted,
		Zombies, InotifyExhausted, TableFull, HostCrashed,
	}
}
