package cause

// The faults that application servers, language runtimes and supervisors have in common.
var (
	WorkersStuck = Kind{
		Name: "workers_stuck", Family: Hang,
		Meaning: "Every worker of a pool is held by a request that does not end, and more requests wait.",
		Fix:     "Restart it, or reload it if another pool still serves", Never: "Restarting workers that wait for another service",
		Tell: "The same requests hold every worker, and none finishes. Busy workers keep finishing theirs.",
		Call: InspectService,
	}
	WorkersBusy = Kind{
		Name: "workers_busy", Family: LowLimit,
		Meaning: "Every worker of a pool is busy. They finish their requests, but cannot keep up.",
		Never:   "A restart",
		Tell:    "Requests wait, and the workers keep finishing others. Stuck workers finish none.",
		Call:    InspectService,
	}
	WorkerTimeout = Kind{
		Name:    "worker_timeout",
		Meaning: "Requests outlast the server's time limit, and it kills their workers.",
		Never:   "A restart, since it replaces them by itself",
		Tell:    "Workers die after the same time each, and the master lives on. A crash comes at any time.",
		Call:    GetLogs,
	}
	BootFailed = Kind{
		Name:    "boot_failed",
		Meaning: "An application server cannot load its application.",
		Never:   "A restart",
		Tell:    "The workers fail while they load, before any request. An application error needs a request.",
		Call:    GetLogs,
	}
	EventLoopBlocked = Kind{
		Name: "event_loop_blocked", Family: Hang,
		Meaning: "The one thread that serves all requests does not return to them.",
		Fix:     "Restart it",
		Tell:    "One thread spins or waits, and no connection is accepted. A slow dependency leaves the loop free.",
		Call:    GetProcessTree,
	}
	RuntimeExhausted = Kind{
		Name:    "runtime_exhausted",
		Meaning: "A runtime has run out of heap, metaspace or threads, or does little but collect garbage.",
		Fix:     "Restart it, once", Never: "A second restart within an hour",
		Tell: "The runtime reports its own limit while the machine has memory left. The kernel's OOM killer gives no warning.",
		Call: GetLogs,
	}
	RequestLimit = Kind{
		Name:    "request_limit",
		Meaning: "A request needs more memory or time than the runtime allows one.",
		Never:   "A restart",
		Tell:    "Only the heavy requests fail, each at the same limit. The others are served.",
		Call:    GetLogs,
	}
	ProgramDown = Kind{
		Name:    "supervised_program_down",
		Meaning: "A supervisor has given up on one of its programs, or that program has ended.",
		Fix:     "Start that program, unless its error shows that it would fail again",
		Never:   "Restarting the supervisor, which would end its other programs",
		Tell:    "The supervisor's unit is active, and only one of its programs is not.",
		Call:    InspectService,
	}
	JobsPileUp = Kind{
		Name:    "jobs_pile_up",
		Meaning: "A scheduled job is started again and again before its earlier runs end.",
		Never:   "Restarting the scheduler",
		Tell:    "Several runs of one job are alive, with start times a period apart.",
		Call:    GetProcessTree,
	}
)

func ofRuntimes() Table {
	return Table{WorkersStuck, WorkersBusy, WorkerTimeout, BootFailed, EventLoopBlocked, RuntimeExhausted, RequestLimit, ProgramDown, JobsPileUp}
}
