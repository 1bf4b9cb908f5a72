package cause

// The ways in which a service dies or fails to start.
var (
	Killed = Kind{
		Name: "killed", Family: Death, Generic: true,
		Meaning: "A signal ended its main process.",
		Fix:     "Restart it", Never: "Repeating a restart that did not help",
		Tell: "Its last exit is a signal, and the kernel logged no OOM kill. A crash has an exit status.",
		Call: InspectService,
	}
	Crashed = Kind{
		Name: "crashed", Family: Death, Generic: true,
		Meaning: "It exited with an error. The deciding line of its log or stack trace is quoted.",
		Fix:     "Restart it", Never: "Repeating a restart that did not help",
		Tell: "It exited with a status of its own, after an error. A killed process logs nothing first.",
		Call: GetLogs,
	}
	Exited = Kind{
		Name: "exited", Family: Death, Generic: true,
		Meaning: "It ended with status 0, though nobody stopped it.",
		Fix:     "Restart it",
		Tell:    "Its status was 0, and the journal has no request to stop it.",
		Call:    InspectService,
	}
	CrashLoop = Kind{
		Name: "crash_loop", Family: Death,
		Meaning: "It keeps dying, and is already being restarted to no effect.",
		Never:   "Another restart",
		Tell:    "It looks active at times, but its count of restarts keeps rising.",
		Call:    InspectService,
	}
	DependencyDown = Kind{
		Name: "dependency_down", Family: Death,
		Meaning: "Something that the failing service needs has died.",
		Fix:     "Restart that, then whatever it brought down", Never: "Restarting a victim that is running",
		Tell: "This one died first. The services that report errors only cannot reach it.",
		Call: InspectService,
	}
	Stopped = Kind{
		Name:    "stopped",
		Meaning: "Somebody stopped it.",
		Fix:     "Start it, after approval", Never: "An unattended start",
		Tell: "The journal has a request to stop it, and no error before that.",
		Call: GetChanges,
	}
	Masked = Kind{
		Name:    "masked",
		Meaning: "It is stopped and masked.",
		Fix:     "Start it, after approval", Never: "An unattended start",
		Tell: "The unit is masked, so somebody meant it to stay down.",
		Call: InspectService,
	}
	NotInstalled = Kind{
		Name:    "not_installed",
		Meaning: "systemd knows no unit of a watched name.",
		Tell:    "systemd does not find the unit at all. A stopped one is loaded.",
		Call:    InspectService,
	}
	StuckActivating = Kind{
		Name:    "stuck_activating",
		Meaning: "A unit has been starting for too long.",
		Tell:    "Its start command still runs. In a crash loop, it ends and is started again.",
		Call:    InspectService,
	}
	StuckDeactivating = Kind{
		Name:    "stuck_deactivating",
		Meaning: "A unit has been stopping for too long.",
		Tell:    "Its stop command or its old process still runs, so no new one can start.",
		Call:    InspectService,
	}
	BadConfig = Kind{
		Name: "bad_config", Family: BadChange,
		Meaning: "Its config has a mistake at a named file and line, or the fault began with an edit of it.",
		Fix:     "Put back the version that ran well", Never: "A restart with the mistake in place",
		Tell: "The fault began when an edit was loaded, with the code unchanged.",
		Call: GetChanges,
	}
	BadRelease = Kind{
		Name: "bad_release", Family: BadChange,
		Meaning: "The fault began with a new release, program or image, and nothing else explains it.",
		Fix:     "Move the release link back", Never: "A restart",
		Tell: "The fault began with new code, with the config unchanged.",
		Call: GetChanges,
	}
	MissingSetting = Kind{
		Name:    "missing_setting",
		Meaning: "Its last words name a setting that it lacks.",
		Never:   "A restart",
		Tell:    "It fails at each start, and names the setting. A crash comes after it has run for a while.",
		Call:    GetLogs,
	}
	MissingProgram = Kind{
		Name:    "missing_program",
		Meaning: "Its program does not exist.",
		Never:   "A restart",
		Tell:    "The start fails with status 203, and the program logs nothing, since its file is not there.",
		Call:    InspectService,
	}
	MissingInterpreter = Kind{
		Name:    "missing_interpreter",
		Meaning: "The interpreter that its script names does not exist.",
		Never:   "A restart",
		Tell:    "The start fails with status 203, though the script is there. Its first line names what is not.",
		Call:    InspectService,
	}
	MissingLibrary = Kind{
		Name:    "missing_library",
		Meaning: "It cannot load a library or a module.",
		Never:   "A restart",
		Tell:    "The program starts, and fails at once on an import or a shared object.",
		Call:    GetLogs,
	}
	MissingFile = Kind{
		Name:    "missing_file",
		Meaning: "A file that it needs does not exist.",
		Never:   "A restart",
		Tell:    `The error is "no such file". With a wrong owner or mode it would be "permission denied".`,
		Call:    GetLogs,
	}
	PermissionDenied = Kind{
		Name:    "permission_denied",
		Meaning: "It lacks a permission that it needs.",
		Never:   "A restart; changing modes",
		Tell:    `The file is there, and the error is "permission denied".`,
		Call:    GetLogs,
	}
	CannotStart = Kind{
		Name:    "cannot_start",
		Meaning: "Its command could not be run, for another reason.",
		Never:   "A restart",
		Tell:    "The error is from systemd or the container engine. The program itself never ran.",
		Call:    InspectService,
	}
	PortTaken = Kind{
		Name:    "port_taken",
		Meaning: "Another process holds its port.",
		Fix:     "Kill a stray holder, then start it", Never: "Choosing between two services",
		Tell: "The port has a listener while the unit is down, and it is another process.",
		Call: InspectNetwork,
	}
)

func ofServices() Table {
	return Table{
		Killed, Crashed, Exited, CrashLoop, DependencyDown,
		Stopped, Masked, NotInstalled, StuckActivating, StuckDeactivating,
		BadConfig, BadRelease, MissingSetting, MissingProgram, MissingInterpreter, MissingLibrary,
		MissingFile, PermissionDenied, CannotStart, PortTaken,
	}
}
