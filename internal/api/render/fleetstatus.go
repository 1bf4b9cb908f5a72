package render

import (
	"cmp"
	"fmt"
	"strings"

	"hermes-sre/internal/api"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/page"
)

var hostStates = map[api.HostState]string{
	api.HostAlive: "alive", api.HostDead: "dead", api.HostStopped: "watchdog stopped", api.HostShutDown: "shut down",
	api.HostNeverSeen: "never seen",
}

// FleetStatus lists the hosts, and then their open incidents.
func FleetStatus(status api.FleetStatus) string {
	var p page.Page
	if len(status.Hosts) == 0 {
		p.Line("The fleet has no host; add one with `hermes-sre fleet add HOST`.")
		return p.String()
	}
	hosts, open := [][]string{{"host", "state", "last seen", "open", "release"}}, [][]string{}
	alive, total := 0, 0
	for _, host := range status.Hosts {
		seen := "-"
		if host.LastSeen != nil {
			seen = human.Duration(max(status.At.Sub(*host.LastSeen), 0)) + " ago"
		}
		state := cmp.Or(hostStates[host.State], string(host.State))
		hosts = append(hosts, []string{host.Host, state, seen, fmt.Sprint(host.OpenCount), host.Release})
		for _, i := range host.Open {
			open = append(open, []string{
				string(i.Severity), incident.Ref(host.Host, i.ID), strings.ReplaceAll(string(i.Status), "_", " "),
				human.Clock(i.OpenedAt, status.At), i.Title,
			})
		}
		total += host.OpenCount
		if host.State == api.HostAlive {
			alive++
		}
	}
	p.Line("%d of %s alive, with %s.", alive, human.Count(len(status.Hosts), "host"), human.Count(total, "open incident"))
	p.Table(hosts)
	if total > 0 {
		p.Section("Open")
		p.Table(open)
	}
	if total > len(open) {
		p.Line("`hermes-sre history list --fleet` has %d more.", total-len(open))
	}
	return p.String()
}
