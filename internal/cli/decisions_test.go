package cli_test

import (
	"regexp"
	"testing"

	"hermes-sre/internal/api"
	"hermes-sre/internal/config"
	"hermes-sre/internal/engine"
	"hermes-sre/internal/history"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/incident"
)

func TestAPersonGivesTheCause(t *testing.T) {
	s := newShell(t, shopSettings)
	s.Redis.Kill()
	s.run(0, "watch --once")
	s.run(1, "cause approve INC-1", "no cause that waits", "cause set INC-1")
	s.run(1, "cause reject INC-1", "no confirmed cause")
	s.run(0, "cause set INC-1 cleanup-kills-it --culprit cleanup --remedy drop-the-job", "is escalated", "is withdrawn")
	s.run(1, "approve INC-1", "no fix waiting", "cause reject INC-1")
	s.run(0, "history show INC-1", "cleanup-kills-it (found by ", "redis-server was killed", "drop-the-job")
	s.run(0, "history list", "cleanup-kills-it")
	s.run(0, "cause reject INC-1")
	s.run(0, "watch --once")
	s.run(0, "approve INC-1", "cause  redis-server was killed", "resolved")
}

func TestAPersonReadsAClaimBeforeApprovingIt(t *testing.T) {
	s := newShell(t, shopSettings)
	s.Redis.Kill()
	s.run(0, "watch --once")
	store := history.New(s.stateDir, history.RuntimeDir(s.stateDir))
	defer store.Close()
	agent := engine.New(engine.Options{Machine: s.Machine, Clock: s.Machine, Store: store, Config: new(config.Defaults())})
	claim := api.FindingRequest{IncidentID: "INC-1", Kind: incident.CauseEntry, Text: "a job kills it", Remedy: "Drop it.", Evidence: "e1"}
	hosttest.Must(agent.RecordFinding(t.Context(), claim))(t)

	shown := s.run(0, "cause approve INC-1", "Cause: a job kills it", "Remedy: Drop it.", "Nothing was changed")
	s.run(1, "cause approve INC-1 --words 0123", "no longer the one that was shown")
	s.run(0, regexp.MustCompile(`cause approve INC-1 --words \w+`).FindString(shown), "a job kills it", "approved by")
}

func TestADenialForGoodIsListedAndLifted(t *testing.T) {
	s := newShell(t, shopSettings)
	s.run(0, "deny list --json", "[]")
	s.Redis.Kill()
	s.run(0, "watch --once")
	s.run(0, "deny INC-1 --always", "restart_service redis-server.service is neither offered nor run", "deny lift INC-1")
	s.run(0, "deny list", "INC-1", "restart_service redis-server.service")
	s.run(1, "check", "denied for this cause")
	s.run(1, "deny lift INC-2", "deny list")
	s.run(0, "deny lift INC-1 restart_service", "Lifted 1 denial")
	s.run(0, "watch --once")
	s.run(1, "silence INC-1 --for 5h", "4 h")
	s.run(0, "silence INC-1 --for 1h", "Silenced INC-1 until")
	s.run(0, "approve INC-1", "resolved")
	s.run(0, "silence end INC-1", "1 silence")
}
