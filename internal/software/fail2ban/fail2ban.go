// Package fail2ban holds what is known of fail2ban.
package fail2ban

import (
	"fmt"
	"net/netip"

	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
	"hermes-sre/internal/text/human"
)

// Program is fail2ban's server.
var Program = &software.Program{
	Facts: program.Facts{
		Name:        "fail2ban",
		Executables: []string{"fail2ban-server", "f2b/server"},
		Units:       []string{"fail2ban"},
		Images:      []string{"fail2ban"},
		Bans:        true,
	},
	Explain: explain,
	Health:  health,
	Inspect: inspect,
	Causes:  cause.Table{Banned},
}

// Banned is a ban that shuts out everybody behind one address.
var Banned = cause.Kind{
	Name: "proxy_banned", Family: cause.NetworkPath,
	Meaning: "fail2ban has banned the address of a proxy or a load balancer, and with it all its clients. The jail is named.",
	Never:   "Lifting the ban, which the jail would make again; a restart",
	Tell:    "Everybody behind the proxy is shut out, and a direct request works. The rule is fail2ban's, and comes back.",
	Call:    cause.InspectNetwork,
}

const remedy = "Lift the ban with `fail2ban-client unban ADDRESS`. Then add the address to ignoreip, " +
	"and have the application log the client's own address, from X-Forwarded-For."

func explain(server *diagnose.Server) *diagnose.Fault {
	source := server.Client.Source
	if !source.IsValid() {
		return nil
	}
	jails := currentBans(server)[source]
	if len(jails) == 0 {
		server.RuleOut("fail2ban has not banned %s", source)
		return nil
	}
	whose := "this machine's own address"
	if clients := server.Client.Processes; len(clients) > 0 {
		whose = "the address that " + diagnose.Owner(clients[0]) + " calls from"
	}
	return &diagnose.Fault{
		Kind: Banned, Confidence: incident.High, Summary: describe(source, whose, jails), Remedy: remedy,
		Evidence: []diagnose.Evidence{{Source: "fail2ban", Text: fmt.Sprintf("%s is banned in %s", source, human.List(jails, 5))}},
	}
}

func describe(address netip.Addr, whose string, jails []string) string {
	return fmt.Sprintf("fail2ban has banned %s, %s, in its jail %s", address, whose, human.List(jails, 3))
}
