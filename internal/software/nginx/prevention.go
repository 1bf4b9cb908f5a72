package nginx

import (
	"fmt"
	"strconv"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
)

var remedies = []diagnose.Remedy{{
	Prevents: cause.Table{cause.ConnectionLimit}, Name: "worker_connections", Value: "4096", Raise: true, Read: readConnectionLimit,
	Change: "Set `{name} {value};` under `events` in {file}, keep `worker_rlimit_nofile` above that, and reload nginx.",
}}

func readConnectionLimit(server *diagnose.Server, _ string) (diagnose.Setting, error) {
	limit := connectionLimit(server)
	file, _, _ := strings.Cut(limit.Place, ":")
	return diagnose.Setting{Value: limit.Value, File: file}, nil
}

var connectionGauge = diagnose.Gauge{
	Name: "worker_connections in use", Precedes: cause.Table{cause.ConnectionLimit}, Threshold: 90, Lasting: diagnose.LongestPeak,
	Sign: "a worker holds {} of worker_connections",
}

// measureConnections counts the sockets of the busiest worker. Its listeners and its upstream connections take a place too.
func measureConnections(server *diagnose.Server) {
	server.Measure(connectionGauge, func() (float64, string) {
		limit := connectionLimit(server)
		allowed, _ := strconv.ParseUint(limit.Value, 10, 64) // A limit of zero reads as 0%.
		var most uint64
		for _, worker := range server.Processes {
			var sockets uint64
			for _, open := range server.Survey().OpenFiles(worker.PID) {
				sockets += min(open.Socket, 1)
			}
			most = max(most, sockets)
		}
		return host.Percent(most, allowed), fmt.Sprintf("a worker of %s holds %d connections (%s)", server.Label, most, limit)
	})
}
