package incident_test

import (
	"testing"
	"time"

	"hermes-sre/internal/incident"
)

func TestParseID(t *testing.T) {
	for id, want := range map[string]int64{"INC-42": 42, " inc-42\n": 42, "42": 42, "": 0, "INC-": 0, "INC-0": 0, "-1": 0, "4 2": 0, "99999999999999999999": 0} {
		if got, ok := incident.ParseID(id); ok != (want != 0) || (ok && got != want) {
			t.Errorf("ParseID(%q) = %d, %t", id, got, ok)
		}
	}
}

func TestFingerprintTellsRequestsApart(t *testing.T) {
	seen := map[string]bool{}
	for _, fix := range []incident.Fix{
		{Step: restart("a")},
		{Step: restart("b")},
		{Step: restart("a"), At: start().Add(time.Second)},
		{Step: restart("a"), Then: []incident.Step{restart("b")}},
		{Step: incident.Step{Action: incident.RestartService, Target: "a", StartTicks: 7}},
	} {
		if seen[fix.Fingerprint()] {
			t.Errorf("%+v shares its fingerprint", fix)
		}
		seen[fix.Fingerprint()] = true
	}
}

func TestAttemptsOnAProcessCountAgainstItsName(t *testing.T) {
	if got := (incident.Step{Action: incident.KillProcess, Target: "php-fpm: pool:412"}).Subject(); got != "php-fpm: pool" {
		t.Errorf("subject = %q", got)
	}
	if got := (incident.Step{Action: incident.BlockAddress, Target: "2001:db8::9"}).Subject(); got != "2001:db8::9" {
		t.Errorf("subject = %q", got)
	}
}

func TestSilenceCovers(t *testing.T) {
	finding := incident.Finding{
		Category: incident.Disk, Subject: "http://127.0.0.1/",
		Cause: incident.Cause{Culprit: "/data/logs", Chain: []string{"nginx.service"}}, Plan: []incident.Step{restart("db.service")},
	}
	for subject, want := range map[string]bool{
		"": true, "nginx": true, "nginx.service": true, "ng*": true, "db": true, "disk": true, "http://127.0.0.1": true, "/data": true, "/data/": true,
		"ngin": false, "/dat": false, "/data/logs/app": false, "memory": false, "[": false,
	} {
		if got := (incident.Silence{Subject: subject}).Covers(finding); got != want {
			t.Errorf("a silence of %q covers it: %t", subject, got)
		}
	}
	root := incident.Silence{Subject: "/"}
	if !root.Covers(incident.Finding{Subject: "/"}) || root.Covers(finding) {
		t.Error("a silence of / must cover that file system, and not the others")
	}
}
