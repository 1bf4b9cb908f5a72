package cause

// The ways in which a connection fails.
var (
	NothingListens = Kind{
		Name:    "nothing_listens",
		Meaning: "Nothing listens on a local address, and no owner of it is known.",
	}
	WrongAddress = Kind{
		Name:    "wrong_address",
		Meaning: "The service listens on the port, but on another address.",
		Never:   "A restart",
	}
	Firewall = Kind{
		Name: "firewall", Family: NetworkPath,
		Meaning: "A firewall drops or rejects the connection.",
		Never:   "Changing the rule; restarting the service",
	}
	NameResolution = Kind{
		Name: "name_resolution", Family: NetworkPath,
		Meaning: "A name does not resolve.",
		Never:   "Restarting the network",
	}
	NoRoute = Kind{
		Name: "no_route", Family: NetworkPath,
		Meaning: "There is no route to the address.",
		Never:   "Restarting the network",
	}
	RemoteDown = Kind{
		Name:    "remote_down",
		Meaning: "A server on another machine accepts no connection.",
		Never:   "Restarting its caller",
	}
	RemoteFailing = Kind{
		Name:    "remote_failing",
		Meaning: "A server on another machine accepts connections, but fails requests.",
		Never:   "Restarting its caller",
	}
	HostDown = Kind{
		Name:    "host_down",
		Meaning: "Another host of the fleet has stopped its heartbeat without a shutdown, and does not answer.",
	}
	WatchdogSilent = Kind{
		Name:    "watchdog_silent",
		Meaning: "Another host of the fleet answers, but its watchdog has died or cannot reach the fleet's database.",
	}
	ConntrackFull = Kind{
		Name:    "conntrack_full",
		Meaning: "The table of tracked connections is full.",
		Never:   "Restarting the server",
	}
	LocalPortsExhausted = Kind{
		Name:    "local_ports_exhausted",
		Meaning: "A client has used up the local ports to one address.",
		Never:   "Restarting the server or the client",
	}
	Flood = Kind{
		Name: "flood", Family: Traffic,
		Meaning: "One address holds most connections of a service that cannot keep up.",
		Fix:     "Block it", Never: "Blocking a regular client, or on the word of a log",
	}
	CertificateNotLoaded = Kind{
		Name:    "certificate_not_loaded",
		Meaning: "The certificate was renewed on disk, but the old one is still served.",
		Fix:     "Reload the service", Never: "Forcing a renewal",
	}
	CertificateExpiring = Kind{
		Name:    "certificate_expiring",
		Meaning: "The served certificate is about to expire, and has not been renewed.",
		Never:   "A restart",
	}
	CertificateExpired = Kind{
		Name:    "certificate_expired",
		Meaning: "The served certificate has expired.",
		Never:   "A restart",
	}
	CertificateNotYetValid = Kind{
		Name:    "certificate_not_yet_valid",
		Meaning: "The served certificate is not valid yet, so the clock may be wrong.",
		Never:   "A restart",
	}
	BadCertificate = Kind{
		Name:    "bad_certificate",
		Meaning: "The served certificate is not trusted, or is for another name.",
		Never:   "A restart",
	}
)

func ofNetwork() Table {
	return Table{
		NothingListens, WrongAddress, Firewall, NameResolution, NoRoute,
		RemoteDown, RemoteFailing, HostDown, WatchdogSilent, ConntrackFull, LocalPortsExhausted, Flood,
		CertificateNotLoaded, CertificateExpiring, CertificateExpired, CertificateNotYetValid, BadCertificate,
	}
}
