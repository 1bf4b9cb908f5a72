package cause

// The faults that web servers and proxies have in common.
var (
	BackendDown = Kind{
		Name:    "backend_down",
		Meaning: "A proxy sends no requests to a backend, which fails its health check for no deeper reason that is known.",
		Never:   "Restarting the proxy",
		Tell:    "The proxy is well, and the backend runs. It is the health check between them that fails.",
		Call:    InspectService,
	}
	StaleAddress = Kind{
		Name:    "stale_address",
		Meaning: "A proxy still dials the address that a name, such as a container's, had when the proxy loaded its config.",
		Fix:     "Reload or restart the proxy", Never: "Restarting the backend",
		Tell: "The backend answers at its present address, and the proxy's errors name another.",
		Call: GetLogs,
	}
	ConnectionLimit = Kind{
		Name: "connection_limit", Family: LowLimit,
		Meaning: "A web server or a proxy holds as many connections as its config allows. The setting is named.",
		Never:   "A restart",
		Tell:    "The backends have room, and the proxy is at its own limit. Slow backends fill it too, so look at those first.",
		Call:    InspectService,
	}
	ReloadFailed = Kind{
		Name: "reload_failed", Family: BadChange,
		Meaning: "A config passes its test, but the running server could not load it, and goes on with the old one.",
		Never:   "A restart, from which it would not come back",
		Tell:    "The config passes its test, and the log has an error from the reload. The old config still serves.",
		Call:    GetLogs,
	}
)

func ofProxies() Table { return Table{BackendDown, StaleAddress, ConnectionLimit, ReloadFailed} }
