package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/notify"
	"hermes-sre/internal/text/golden"
)

// transcript collects what a person is sent.
type transcript struct {
	*rig
	text strings.Builder
}

// page adds the message about the newest incident.
func (s *transcript) page(when string) {
	fmt.Fprintf(&s.text, "# %s\n%s\n\n", when, notify.Preview(s.incidents()[0], s.Now()))
}

const namedShop = `
watched_services: [nginx, gateway, redis-server]
probes: [{name: shop, url: "http://127.0.0.1/"}]
remediation_allowlist: {restart_services: [redis-server], clean_log_dirs: [/data]}
approve_in_chat: true
poll_interval_seconds: 30
`

func TestWhatAnOwnerReadsOfABadNight(t *testing.T) {
	s := &transcript{rig: newRigOnDisk(t, namedShop)}
	s.watch(2 * time.Minute)
	for _, when := range []string{"Redis is killed", "It is killed again", "And again"} {
		s.Redis.Kill()
		s.watch(2 * time.Minute)
		s.page(when)
		waiting := s.incidents()[0]
		must(s.engine.Approve(s.ctx, api.Answer{ID: waiting.ID, Shown: waiting.Waiting().Fingerprint()}))(t)
		s.watch(2 * time.Minute)
	}
	s.page("The fix has held")

	s.Gateway.Main().Freeze()
	s.watch(2 * time.Minute)
	s.page("The fix is not allowed")
	s.Gateway.Restart()
	s.watch(2 * time.Minute)
	s.page("Somebody has fixed it")

	s.Redis.Kill()
	s.watch(2 * time.Minute)
	s.Advance(incident.RequestLife)
	s.watch(time.Minute)
	s.page("Nobody answers")

	golden.Check(t, "pages.txt", s.text.String())
	golden.Check(t, "briefing.txt", s.briefing())
	golden.Check(t, "postmortem.md", must(render.Postmortem(s.incidents()[2]))(t))
}

func TestThePageOfAFixThatFailed(t *testing.T) {
	s := &transcript{rig: newRig(t, unattended)}
	s.Redis.CrashAfter(10*time.Second, 1, "FATAL assertion failed")
	s.watch(5 * time.Minute)
	s.page("The fix has failed")
	contains(t, s.text.String(), "Restarting redis-server at", "(unattended) did not help", "hermes-sre retry INC-1")
}

func TestTheTimeBeforeTheInstallIsNotUnwatched(t *testing.T) {
	r := newRigOnDisk(t, unattended)
	r.watch(5 * time.Minute)
	if text := r.briefing(); strings.Contains(text, "obody was watching") || !strings.HasSuffix(text, "Today: nothing needs doing.\n") {
		t.Errorf("just after the install:\n%s", text)
	}
	r.Advance(3 * time.Hour)
	contains(t, r.briefing(), "Since watching began at", "nobody was watching for 3 h", "hermes-sre doctor")
}

func TestABriefingTellsEveryFixOfManyIncidents(t *testing.T) {
	b := api.Briefing{Host: "web1", Status: api.Healthy}
	for n := range 60 {
		step := incident.Step{Action: incident.RestartService, Target: fmt.Sprintf("worker%d.service", n%12)}
		b.Ended = append(b.Ended, api.Brief{
			Due:   api.Due{ID: incident.FormatID(int64(60 - n)), Severity: incident.P1, Status: incident.Resolved},
			Title: step.Target + " has failed",
			Cause: "crashed", Culprit: step.Target, Summary: strings.Repeat("It crashed. ", 30), Remedy: "Fix it.",
			Ran: []api.FixRun{{Step: step, ApprovedBy: incident.ByPolicy, Outcome: incident.Relapsed}},
		})
	}
	text := render.Briefing(b)
	for n := range 12 {
		contains(t, text, fmt.Sprintf("Restarting worker%d ran 5 times (unattended): each time it did not last.", n))
	}
	if utf8.RuneCountInString(text) > 1750 || !strings.Contains(text, "\nToday\n") || strings.Contains(strings.ToLower(text), "fixed") {
		t.Errorf("got:\n%s", text)
	}
}
