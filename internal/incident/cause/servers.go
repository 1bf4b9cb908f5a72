package cause

// The faults that databases, caches and brokers have in common.
var (
	Recovering = Kind{
		Name:    "recovering",
		Meaning: "A server replays its log or loads its data, and serves nobody until that is done. Its progress is given.",
		Never:   "A restart, after which it would begin again",
		Tell:    "It listens, and its log shows progress. A hung server shows none.",
		Call:    GetLogs,
	}
	LoginRefused = Kind{
		Name:    "login_refused",
		Meaning: "A server refuses its client's login: for its password, its account, its database or its address.",
		Never:   "A restart; opening the server to all",
		Tell:    "The server is up and answers, and its log has the refusal. One that is down or full logs no account.",
		Call:    GetLogs,
	}
	ReadOnlyServer = Kind{
		Name:    "read_only_server",
		Meaning: "A client writes to a replica, or to a database that is set to read-only.",
		Never:   "A restart; promoting the replica",
		Tell:    "Reads succeed, and only writes fail, with disk space to spare.",
		Call:    InspectService,
	}
	ReplicaBehind = Kind{
		Name:    "replica_behind",
		Meaning: "A replica has lost its primary, or is late.",
		Never:   "A restart; promoting the replica",
		Tell:    "The replica answers, with old data. Its link to the primary is down or late.",
		Call:    InspectService,
	}
)

func ofServers() Table { return Table{Recovering, LoginRefused, ReadOnlyServer, ReplicaBehind} }
