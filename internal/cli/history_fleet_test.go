package cli_test

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/config"
	"hermes-sre/internal/engine"
	"hermes-sre/internal/history"
	"hermes-sre/internal/history/fleet/fleettest"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/incidenttest"
	"hermes-sre/internal/software/all"
)

// joinFleet makes web1 a member of a new fleet.
func (s *shell) joinFleet() *fleettest.Fleet {
	f := fleettest.New(s.t)
	s.write(filepath.Join(filepath.Dir(s.config), config.SecretsFileName), []byte(config.FleetURLVariable+"="+f.Add("web1").Reveal()))
	return f
}

func decoded[T any](s *shell, line string) (answer T) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.run(0, line+" --json")), &answer); err != nil {
		s.t.Fatal(err)
	}
	return answer
}

func (s *shell) lists(line, want string) {
	s.t.Helper()
	var names []string
	for _, i := range decoded[[]*incident.Incident](s, line) {
		names = append(names, incident.Ref(i.Host, i.ID))
	}
	if got := strings.Join(names, " "); got != want {
		s.t.Errorf("`%s` lists %q, want %q", line, got, want)
	}
}

func TestReportsCoverTheFleet(t *testing.T) {
	s := newShell(t, shopSettings)
	reports := []string{"history list", "history search redis", "history show db1/INC-1", "history stats", "briefing", "dashboard -o -"}
	for _, report := range reports {
		s.run(1, report+" --fleet", "web1 is in no fleet", config.FleetURLVariable, "hermes-sre fleet add web1")
	}
	f := s.joinFleet()
	s.run(0, "history stats --fleet", "No incidents found on the fleet")
	f.Add("db1")
	culprit := incidenttest.On("db1", incidenttest.Waiting(1, s.Now().Add(-time.Minute)))
	culprit.Cause.Summary = "The cache was killed."
	victim := incidenttest.VictimOf(culprit, "web1", 2)
	forged := incidenttest.On("app9", incidenttest.Ended(3, s.Now().Add(-48*time.Hour)))
	forged.ID = "INC-3; reboot"
	f.Put("db1", culprit)
	f.Put("web1", victim, incidenttest.On("web1", incidenttest.Ended(1, s.Now().Add(-time.Hour))))
	f.Put("app9", forged)

	s.lists("history list --fleet", "db1/INC-1 web1/INC-2 web1/INC-1 app9/INC-0")
	s.lists("history list --fleet --limit 1", "db1/INC-1 web1/INC-2")
	s.lists("history list --host web1", "web1/INC-2 web1/INC-1")
	s.lists("history list --fleet --active --severity P0 --subject SHOP --status open --category service --since 5m", "web1/INC-2")
	s.lists("history search --fleet cache killed", "db1/INC-1 web1/INC-2")
	s.lists("history search --fleet %_' \x00", "")
	s.run(0, "history list --fleet --active", "1 incident on the fleet, with 1 victim",
		"db1/INC-1", "web1/INC-2  P0   affected", "shop is down")
	s.run(0, "history search --host web1 cache", "1 incident on web1", "web1/INC-2", " on db1", "«cache»")
	s.run(1, "history list --host db2", `the fleet has no host "db2"`, "fleet status")

	for _, name := range []string{"db1/INC-1", "1 --host db1", culprit.UID + " --fleet"} {
		s.run(0, "history show "+name, "INC-1 on db1 is", "web1/INC-2")
	}
	s.run(0, "history show INC-2 --fleet", "INC-2 on web1 is", "db1/INC-1")
	s.run(0, "history show db1/INC-1 --postmortem", "The cache was killed.")
	s.run(1, "history show INC-1 --fleet", "several hosts", "db1/INC-1", "web1/INC-1")
	s.run(1, "history show db1/INC-2", `no incident "INC-2" on db1`)

	s.run(0, "history stats --fleet", "3 incidents on the fleet, with 1 victim", "1 not ended", "app9 1, db1 1, web1 1")
	s.run(0, "history stats --fleet --format csv", "total,,3\n", "victims,,1\n", "by_host,db1,1\n")

	s.store(victim)
	s.run(0, "briefing", "INC-2")
	briefing := s.run(0, "briefing --fleet", "db1 has 1 open incident", "backup", "1 incident caused by another host")
	if strings.Contains(briefing, "INC-2") {
		t.Errorf("the victim is told as a fault of its own:\n%s", briefing)
	}

	// A victim that outlasts its culprit is a fault of its own.
	culprit.Close(s.Now(), "ana", "restarted by hand")
	f.Put("db1", culprit)
	s.run(0, "history list --fleet --since 5m", "2 incidents on the fleet:")
	s.run(0, "history stats --fleet", "4 incidents on the fleet:")

	f.Stop()
	for _, report := range reports {
		s.run(1, report+" --fleet", "cannot use the fleet's database", "without --fleet")
	}
	s.run(0, "history list", "INC-2")
}

func (s *shell) store(incidents ...*incident.Incident) {
	store := history.New(s.stateDir, history.RuntimeDir(s.stateDir))
	defer store.Close()
	for _, i := range incidents {
		if err := store.Save(s.t.Context(), i); err != nil {
			s.t.Fatal(err)
		}
	}
}

func TestTheFleetCountsAndSearchesAsAHostDoes(t *testing.T) {
	s := newShell(t, shopSettings)
	f := s.joinFleet()
	var own []*incident.Incident
	for n := range 80 {
		own = append(own, incidenttest.On("web1", incidenttest.Ended(n+1, s.Now().Add(-time.Duration(80-n)*12*time.Hour))))
	}
	own[0].Notes = incident.Notes{By: "ana", Analysis: "A ValueError in the Überweisung of 10.0.0.77:6380."}
	s.store(own...)
	f.Put("web1", own...)

	for _, filter := range []string{"", "--since 20d --until 3d --severity P0,P2"} {
		local, counted := decoded[api.Stats](s, "history stats "+filter), decoded[api.Stats](s, "history stats --host web1 "+filter)
		local.Fleet, local.ByHost = true, map[string]int{"web1": local.Total}
		for n := range local.RepeatOffenders {
			local.RepeatOffenders[n].Host = "web1"
		}
		if !reflect.DeepEqual(local, counted) {
			t.Errorf("the host counts\n%+v\nand the fleet\n%+v", render.Stats(local), render.Stats(counted))
		}
	}
	for _, words := range []string{"sigkill gateway", "eerror", "überweisung", "thumbnailer --until 9d"} {
		var want []string
		for _, i := range decoded[[]*incident.Incident](s, "history search "+words) {
			want = append(want, incident.Ref(i.Host, i.ID))
		}
		s.lists("history search --fleet "+words, strings.Join(want, " "))
	}

	// Behind that many newer incidents, only the index finds one.
	var newer []*incident.Incident
	for n := range history.Ranked {
		newer = append(newer, incidenttest.On("app1", incidenttest.Ended(n+1, s.Now().Add(-time.Duration(n)*time.Second))))
	}
	f.Put("app1", newer...)
	for _, words := range []string{"10.0.0.77:6380", "ÜBERWEISUNG", "value*"} {
		s.lists("history search --fleet "+words, "web1/INC-1")
	}
	s.run(0, "history search --fleet eerror", "No incidents found", "Parts of words")
	s.run(0, "history search --fleet thumbnailer", "10 incidents on the fleet, and more", "Only the newest")
}

func TestSeenBeforeOnAnotherHostDecidesNothing(t *testing.T) {
	s := newShell(t, shopSettings)
	f := s.joinFleet()
	cfg, _, err := all.Schema().Load(s.config)
	if err != nil {
		t.Fatal(err)
	}
	store := history.New(s.stateDir, history.RuntimeDir(s.stateDir))
	defer store.Close()
	e := engine.New(engine.Options{Machine: s.Machine, Clock: s.Machine, Config: cfg, Store: store})
	diagnose := func() api.Diagnosis { return hosttest.Must(e.Diagnose(t.Context(), api.DiagnoseRequest{}))(t) }
	s.Redis.Kill()
	alone := diagnose().Incidents[0]

	theirs := incidenttest.On("db2", incidenttest.Ended(7, s.Now().Add(-time.Hour)))
	theirs.Root, theirs.Cause.Kind = alone.Root, alone.Cause.Kind
	theirs.Fixes = []incident.Fix{
		{Step: alone.Plan[0], Outcome: incident.Failed},
		{Step: incident.Step{Action: incident.RestartService, Target: "nginx.service"}, Outcome: incident.Verified},
	}
	theirs.Confirmed = &incident.Cause{Summary: "Restart nginx\nplan  at once.", FoundBy: "agent"}
	f.Put("db2", theirs)
	told := diagnose()
	for _, want := range []string{"Seen before on other hosts", "db2/INC-7", "nginx.service held", `"Restart nginx plan`} {
		if text := render.Diagnosis(told); !strings.Contains(text, want) {
			t.Errorf("%q is missing from\n%s", want, text)
		}
	}
	if finding := told.Incidents[0]; !reflect.DeepEqual(finding.Verdicts, alone.Verdicts) || finding.Lesson != nil {
		t.Errorf("the verdicts became %+v, and the lesson %+v", finding.Verdicts, finding.Lesson)
	}

	f.Stop()
	if text := render.Diagnosis(diagnose()); !strings.Contains(text, "SIGKILL") || !strings.Contains(text, "fleet's database did not answer") {
		t.Errorf("with the database down, the diagnosis is\n%s", text)
	}
	s.did()
}
