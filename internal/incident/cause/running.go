package cause

// The ways in which a service fails while it runs.
var (
	Hung = Kind{
		Name: "hung", Family: Hang,
		Meaning: "Connections wait for it, and none finishes.",
		Fix:     "Restart it", Never: "Restarting one that is slow, or that waits for another",
		Tell: "Connections wait, and it neither works nor waits for another service. A slow one still finishes requests.",
		Call: InspectService,
	}
	Frozen = Kind{
		Name: "frozen", Family: Hang,
		Meaning: "Its process is stopped by a signal.",
		Fix:     "Restart it",
		Tell:    "Its process is in state T. A hung one sleeps or spins.",
		Call:    GetProcessTree,
	}
	WaitingOnDependency = Kind{
		Name:    "waiting_on_dependency",
		Meaning: "It answers nothing while it waits on a connection to another service.",
		Never:   "A restart",
		Tell:    "It looks hung, but has a request open to another service. A restart would only wait again.",
		Call:    InspectService,
	}
	Slow = Kind{
		Name:    "slow",
		Meaning: "Its callers time out, but it still finishes requests, greets new clients or works.",
		Never:   "A restart",
		Tell:    "Some requests still finish, or it greets a new client. A hung one does neither.",
		Call:    InspectService,
	}
	LockHeld = Kind{
		Name:    "lock_held",
		Meaning: "It waits for a file lock that another process holds.",
		Fix:     "Kill a stray holder", Never: "Restarting the service that waits",
		Tell: "It looks hung, but another process holds the lock on its file.",
		Call: GetProcessTree,
	}
	NotListening = Kind{
		Name:    "not_listening",
		Meaning: "It runs, but has stopped listening on its address.",
		Fix:     "Restart it, if it listened earlier in this run",
		Tell:    "The unit is active, and has no listener at all. A hung service still has one.",
		Call:    InspectService,
	}
	WrongPort = Kind{
		Name:    "wrong_port",
		Meaning: "It listens on another port than its callers use.",
		Never:   "A restart",
		Tell:    "It has a listener, on another port than the one that is called.",
		Call:    InspectService,
	}
	SocketRemoved = Kind{
		Name:    "socket_removed",
		Meaning: "It listens on a socket file that has been removed.",
		Fix:     "Restart it", Never: "Restarting the caller",
		Tell: "It still lists the socket, and the file is gone. A service that is down lists none.",
		Call: InspectService,
	}
	DependencyRefusing = Kind{
		Name:    "dependency_refusing",
		Meaning: "A server is up, but its caller's error shows that it refuses work.",
		Never:   "A restart, which loses unsaved data",
		Tell:    "The server answers, with an error. One that is down refuses the connection.",
		Call:    GetLogs,
	}
	DeadConnections = Kind{
		Name:    "dead_connections",
		Meaning: "An application goes on using connections that its database, pooler, cache or broker has closed, as in a restart.",
		Fix:     "Restart the application", Never: "Restarting the server",
		Tell: "The server is well, and was restarted after the application. A new client gets through.",
		Call: GetLogs,
	}
	WrongPage = Kind{
		Name:    "wrong_page",
		Meaning: "It answers with a good status, and a page that is empty or wrong.",
		Never:   "A restart",
		Tell:    "The status is good and the page is not, so the log may show no error.",
		Call:    GetChanges,
	}
	MaintenanceFlag = Kind{
		Name:    "maintenance_flag",
		Meaning: "A web server answers with an error by itself, since its config tests for a file. The rule and the file are named.",
		Never:   "A restart; removing the file, since a deployment may still run",
		Tell:    "The upstream is well and gets no request, and no log has an error.",
		Call:    GetChanges,
	}
	ApplicationError = Kind{
		Name:    "application_error",
		Meaning: "The failing request provokes an error in the program.",
		Never:   "A restart",
		Tell:    "The same request fails each time, with a stack trace. A fault of a dependency names an address.",
		Call:    GetLogs,
	}
)

func ofRunningServices() Table {
	return Table{
		Hung, Frozen, WaitingOnDependency, Slow, LockHeld,
		NotListening, WrongPort, SocketRemoved, DependencyRefusing, DeadConnections, ApplicationError, WrongPage, MaintenanceFlag,
	}
}
