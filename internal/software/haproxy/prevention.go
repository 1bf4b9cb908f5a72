package haproxy

import (
	"fmt"
	"strconv"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
)

var remedies = []diagnose.Remedy{{
	Prevents: cause.Table{cause.ConnectionLimit}, Name: "maxconn", Value: "4096", Raise: true, Read: readLowestLimit,
	Change: "Raise the lowest `{name}` in {file} to {value}, if the backends can take that many, and reload HAProxy.",
}}

var connectionGauge = diagnose.Gauge{
	Name: "maxconn in use", Precedes: cause.Table{cause.ConnectionLimit}, Threshold: 100, Lasting: diagnose.LongestPeak,
	Sign: "it holds {} of a maxconn",
}

// usages gives the connections against each maxconn, by what it applies to. A backend's own figure is not a limit.
func (s stats) usages() map[string]host.Usage {
	usages := map[string]host.Usage{}
	add := func(what string, used, limit int) {
		if limit > 0 {
			usages[what] = host.Usage{Used: uint64(used), Limit: uint64(limit)}
		}
	}
	add("in all", s.info.number("CurrConns"), s.info.number("Maxconn"))
	for _, r := range s.rows {
		if r["svname"] != "BACKEND" {
			add("for "+r.name(), r.number("scur"), r.number("slim"))
		}
	}
	return usages
}

func readLowestLimit(server *diagnose.Server, name string) (diagnose.Setting, error) {
	setting, _ := diagnose.InConfig(server, name) // In a container, the file goes unnamed.
	s, err := readStats(server)
	var lowest uint64
	for _, usage := range s.usages() {
		if lowest == 0 || usage.Limit < lowest {
			lowest = usage.Limit
		}
	}
	setting.Value = strconv.FormatUint(lowest, 10)
	return setting, err
}

func (s stats) measure(server *diagnose.Server) {
	server.Measure(connectionGauge, func() (highest float64, text string) {
		for what, usage := range s.usages() {
			if usage.Percent() >= highest {
				highest = usage.Percent()
				text = fmt.Sprintf("%s holds %d connections %s, where maxconn is %d", server.Label, usage.Used, what, usage.Limit)
			}
		}
		return highest, text
	})
}
