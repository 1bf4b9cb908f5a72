package cause

// The ways in which storage fills up or fails.
var (
	OldLogs = Kind{
		Name: "old_logs", Family: Logs,
		Meaning: "Old logs fill the disk.",
		Fix:     "Delete them, then start what died", Never: "Deleting when that would not be enough",
		Tell: "The largest files are rotated logs that nobody has open. " +
			"If `df` counts more than the files do, a deleted file is held open.",
		Call: InspectDisk,
	}
	LargeLog = Kind{
		Name: "large_log", Family: Logs,
		Meaning: "A log that is still being written fills the disk.",
		Fix:     "Truncate it, then start what died", Never: "Truncating when that would not be enough",
		Tell: "One log is large and still open. Deleting it would free nothing, unlike old logs.",
		Call: InspectDisk,
	}
	ContainerLog = Kind{
		Name: "container_log", Family: Logs,
		Meaning: "A container's log fills the disk.",
		Fix:     "Truncate it", Never: "Pruning",
		Tell: "The largest file is a container's own log, and not an image or a volume.",
		Call: InspectDisk,
	}
	DeletedFile = Kind{
		Name:    "deleted_file",
		Meaning: "A process holds a large deleted file open.",
		Fix:     "Reload, restart or kill the holder", Never: "Deleting more; ending a server that holds data",
		Tell: "The disk is fuller than its files add up to, and a deleted file is listed with its holder.",
		Call: InspectDisk,
	}
	DiskData = Kind{
		Name: "disk_data", Family: Data,
		Meaning: "Data fills the disk. The largest directory is named.",
		Never:   "Deleting data",
		Tell:    "The space is in data and not in logs, so no clean-up of logs would help.",
		Call:    InspectDisk,
	}
	InodesExhausted = Kind{
		Name:    "inodes_exhausted",
		Meaning: "Many small files have used up the inodes.",
		Fix:     "Delete them, if they are old logs", Never: "Deleting data",
		Tell: `Writes fail with "no space left", though bytes are free.`,
		Call: InspectDisk,
	}
	MountMissing = Kind{
		Name:    "mount_missing",
		Meaning: "A volume in fstab is not mounted, so its data lands on the disk beneath.",
		Never:   "Mounting over the data",
		Tell:    "The full disk is the one beneath the mount point. The volume itself has room.",
		Call:    InspectDisk,
	}
	ReadOnlyMount = Kind{
		Name:    "read_only_mount",
		Meaning: "Errors have made a file system read-only.",
		Never:   "Remounting",
		Tell:    `Writes fail with "read-only file system", and not for lack of space or permission.`,
		Call:    InspectDisk,
	}
	MountStuck = Kind{
		Name:    "mount_stuck",
		Meaning: "A mount does not answer.",
		Never:   "Any signal",
		Tell:    "Even a look at the mount hangs. A full or read-only one answers at once.",
		Call:    InspectDisk,
	}
	StuckOnIO = Kind{
		Name:    "stuck_on_io",
		Meaning: "Processes wait for I/O, in state D.",
		Never:   "Any signal",
		Tell:    "The load is high while the CPUs are idle, and the processes are in state D.",
		Call:    GetProcessTree,
	}
)

func ofDisks() Table {
	return Table{
		OldLogs, LargeLog, ContainerLog, DeletedFile, DiskData,
		InodesExhausted, MountMissing, ReadOnlyMount, MountStuck, StuckOnIO,
	}
}
