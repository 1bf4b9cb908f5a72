package cause

// The ways in which a connection fails.
var (
	NothingListens = Kind{
		Name:    "nothing_listens",
		Meaning: "Nothing listens on a local address, and no owner of it is known.",
		Tell:    "Connections are refused at once, and the port has no listener. Behind a firewall it would have one.",
		Call:    InspectNetwork,
	}
	WrongAddress = Kind{
		Name:    "wrong_address",
		Meaning: "The service listens on the port, but on another address.",
		Never:   "A restart",
		Tell:    "The port has a listener, so the service is not down. Its address is not the one that is called.",
		Call:    InspectNetwork,
	}
	Firewall = Kind{
		Name: "firewall", Family: NetworkPath,
		Meaning: "A firewall drops or rejects the connection.",
		Never:   "Changing the rule; restarting the service",
		Tell:    "The service listens and is idle, yet connections do not arrive. A hung one has them waiting in its queue.",
		Call:    InspectNetwork,
	}
	NameResolution = Kind{
		Name: "name_resolution", Family: NetworkPath,
		Meaning: "A name does not resolve.",
		Never:   "Restarting the network",
		Tell:    "The error is about the name, and comes before any connection. The server was never reached.",
		Call:    GetLogs,
	}
	NoRoute = Kind{
		Name: "no_route", Family: NetworkPath,
		Meaning: "There is no route to the address.",
		Never:   "Restarting the network",
		Tell:    "The connection fails at once as unreachable. A firewall that drops it lets it time out.",
		Call:    InspectNetwork,
	}
	RemoteDown = Kind{
		Name:    "remote_down",
		Meaning: "A server on another machine accepts no connection.",
		Never:   "Restarting its caller",
		Tell:    "Only that machine refuses or ignores connections. With a fault of this one's network, all others would too.",
		Call:    InspectNetwork,
	}
	RemoteFailing = Kind{
		Name:    "remote_failing",
		Meaning: "A server on another machine accepts connections, but fails requests.",
		Never:   "Restarting its caller",
		Tell:    "The connection succeeds, and the error comes in the answer. So the network is not at fault.",
		Call:    GetLogs,
	}
	HostDown = Kind{
		Name:    "host_down",
		Meaning: "Another host of the fleet has stopped its heartbeat without a shutdown, and does not answer.",
		Tell:    "Neither its heartbeat nor its ports answer. With only its watchdog gone, the ports would.",
		Call:    InspectNetwork,
	}
	WatchdogSilent = Kind{
		Name:    "watchdog_silent",
		Meaning: "Another host of the fleet answers, but its watchdog has died or cannot reach the fleet's database.",
		Tell:    "Its heartbeat has stopped, and its ports still answer. A machine that is down answers none.",
		Call:    InspectNetwork,
	}
	ConntrackFull = Kind{
		Name:    "conntrack_full",
		Meaning: "The table of tracked connections is full.",
		Never:   "Restarting the server",
		Tell:    "New connections to every port are lost while old ones work. A firewall rule stops only some ports.",
		Call:    InspectNetwork,
	}
	LocalPortsExhausted = Kind{
		Name:    "local_ports_exhausted",
		Meaning: "A client has used up the local ports to one address.",
		Never:   "Restarting the server or the client",
		Tell:    "The client cannot assign an address, and has thousands of closed connections. The server has room.",
		Call:    InspectNetwork,
	}
	Flood = Kind{
		Name: "flood", Family: Traffic,
		Meaning: "One address holds most connections of a service that cannot keep up.",
		Fix:     "Block it", Never: "Blocking a regular client, or on the word of a log",
		Tell: "One address holds most of the connections. Honest load comes from many.",
		Call: InspectNetwork,
	}
	CertificateNotLoaded = Kind{
		Name:    "certificate_not_loaded",
		Meaning: "The certificate was renewed on disk, but the old one is still served.",
		Fix:     "Reload the service", Never: "Forcing a renewal",
		Tell: "The file on disk is newer than the server's last reload. So the renewal has worked.",
		Call: GetChanges,
	}
	CertificateExpiring = Kind{
		Name:    "certificate_expiring",
		Meaning: "The served certificate is about to expire, and has not been renewed.",
		Never:   "A restart",
		Tell:    "The file on disk is as old as the one that is served. So it is the renewal that fails, and not the reload.",
		Call:    CheckHealth,
	}
	CertificateExpired = Kind{
		Name:    "certificate_expired",
		Meaning: "The served certificate has expired.",
		Never:   "A restart",
		Tell:    "The port answers, and only the handshake fails, on the end date. The service is not down.",
		Call:    CheckHealth,
	}
	CertificateNotYetValid = Kind{
		Name:    "certificate_not_yet_valid",
		Meaning: "The served certificate is not valid yet, so the clock may be wrong.",
		Never:   "A restart",
		Tell:    "The handshake fails on the start date. An expired certificate fails on the end date.",
		Call:    CheckHealth,
	}
	BadCertificate = Kind{
		Name:    "bad_certificate",
		Meaning: "The served certificate is not trusted, or is for another name.",
		Never:   "A restart",
		Tell:    "The dates are in order, and the handshake fails on the name or the chain.",
		Call:    CheckHealth,
	}
)

func ofNetwork() Table {
	return Table{
		NothingListens, WrongAddress, Firewall, NameResolution, NoRoute,
		RemoteDown, RemoteFailing, HostDown, WatchdogSilent, ConntrackFull, LocalPortsExhausted, Flood,
		CertificateNotLoaded, CertificateExpiring, CertificateExpired, CertificateNotYetValid, BadCertificate,
	}
}
