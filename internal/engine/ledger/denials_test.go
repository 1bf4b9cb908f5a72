package ledger_test

import (
	"testing"

	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/incident"
)

func TestAnotherHostCannotNameItsWayPastADenial(t *testing.T) {
	step := incident.Step{Action: incident.RunRunbook, Target: "failover"}
	denials := []incident.Denial{{Action: step.Action, Target: step.Subject(), Cause: "remote_down", Culprit: "redis-server.service"}}
	for name, test := range map[string]struct {
		found  incident.Cause
		denied bool
	}{
		"another culprit there": {incident.Cause{Kind: "remote_down", Culprit: "other.service", Address: "10.0.0.1:6379", Host: "db1"}, true},
		"no link":               {incident.Cause{Kind: "remote_down", Culprit: "10.0.0.1:6379", Address: "10.0.0.1:6379"}, true},
		"another kind of cause": {incident.Cause{Kind: "remote_failing", Culprit: "redis-server.service", Address: "10.0.0.1:6379"}, false},
	} {
		if _, denied := ledger.FindDenial(denials, test.found, step); denied != test.denied {
			t.Errorf("with %s, denied is %t", name, denied)
		}
	}
}

func TestADenialOutlastsTheIDOfItsCulprit(t *testing.T) {
	step := incident.Step{Action: "cancel_query", Target: "postgresql/shop"}
	denials := []incident.Denial{{Action: step.Action, Target: step.Subject(), Cause: "lock_queue", Culprit: "psql (pid 302)"}}
	for culprit, want := range map[string]bool{"psql (pid 977)": true, "pg_dump (pid 302)": false} {
		if _, denied := ledger.FindDenial(denials, incident.Cause{Kind: "lock_queue", Culprit: culprit}, step); denied != want {
			t.Errorf("with the culprit %s, denied is %t", culprit, denied)
		}
	}
}
