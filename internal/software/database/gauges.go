package database

import (
	"fmt"
	"time"

	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
)

// forgottenAfter is how long a transaction is idle before it is warned of.
const forgottenAfter = 30 * time.Second

var (
	connectionsInUse = diagnose.Gauge{
		Name: "connections in use", Precedes: cause.Table{ConnectionsUsedUp}, Threshold: nearLimit, Lasting: diagnose.LongestPeak,
		Sign: "{} of its connections are in use",
	}
	idleTransaction = diagnose.Gauge{
		Name: "idle transaction", Precedes: cause.Table{LockQueue, ConnectionsUsedUp},
		Sign: "a transaction has been idle for " + human.Duration(forgottenAfter),
	}
)

func (l *Look) measure() {
	l.server.Measure(connectionsInUse, func() (float64, string) {
		if len(l.Limits) == 0 {
			return 0, ""
		}
		use, _ := l.shortage()
		return float64(use.percent()), l.headline(use)
	})
	l.server.Measure(idleTransaction, func() (float64, string) {
		var oldest Session
		for _, s := range l.Where(isLeftInTransaction) {
			if s.For > oldest.For {
				oldest = s
			}
		}
		// Without a login there are no true durations.
		if oldest.For == 0 || l.Outside {
			return 0, l.server.Label + " has no idle transaction"
		}
		percent := 100 * oldest.For.Seconds() / forgottenAfter.Seconds()
		return percent, fmt.Sprintf("in %s, session %d of %s has been idle in a transaction for %s",
			l.server.Label, oldest.ID, l.client(oldest).Name, human.Duration(oldest.For))
	})
}
