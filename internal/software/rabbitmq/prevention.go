package rabbitmq

import (
	"fmt"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
)

var (
	queueGauge = diagnose.Gauge{
		Name: "unread messages", Precedes: cause.Table{Unconsumed, Alarm}, Sign: "a queue has lost its consumers, and messages wait in it",
	}
	memoryGauge = diagnose.Gauge{
		Name: "memory before the alarm", Precedes: cause.Table{Alarm}, Threshold: 100, Lasting: diagnose.LongestPeak,
		Sign: "it uses {} of the memory at which it blocks publishers",
	}
	diskGauge = diagnose.Gauge{
		Name: "disk before the alarm", Precedes: cause.Table{Alarm}, Threshold: 100,
		Sign: "disk_free_limit comes to {} of its free disk space",
	}
)

// measure uses the last reading of the state, since each costs a second of CPU.
func (n *notes) measure(server *diagnose.Server) {
	state := n.state
	server.Measure(queueGauge, func() (float64, string) {
		for _, q := range state.queues {
			if q.consumers == 0 && q.ready > 0 && !q.keeps && n.backlogs[q.name].hadConsumer {
				return 100, fmt.Sprintf("in %s, %s", server.Label, q)
			}
		}
		return 0, server.Label + " has no queue that has lost its consumers"
	})
	server.Measure(memoryGauge, func() (float64, string) {
		return host.Percent(state.memory.value, state.memory.limit), fmt.Sprintf("in %s, %s", server.Label, state.memory.describe(memory))
	})
	server.Measure(diskGauge, func() (float64, string) {
		return host.Percent(state.disk.limit, state.disk.value), fmt.Sprintf("in %s, %s", server.Label, state.disk.describe(disk))
	})
}
