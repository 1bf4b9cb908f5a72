package supervisor_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/engine/enginetest"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
)

const (
	down     = "supervised_program_down"
	failed   = "exit status 1; not expected"
	tooQuick = "Exited too quickly (process log may have details)"
)

func traceback(last string) string {
	return "Traceback (most recent call last):\n  File \"/srv/mailer/main.py\", line 3, in <module>\n" + last + "\n"
}

func TestAProgramIsStartedOnceItsCommandIsBack(t *testing.T) {
	s, shop, _, _ := newSupervisord(t)
	s.exit(shop, "exit status 0; expected", "")
	s.giveUp(shop, "can't find command '/srv/shop/shop'")
	s.Delete("/srv/shop/shop")
	s.Expect(enginetest.Ending{Status: incident.Escalated, Kind: down, Culprit: "shop in supervisord", Says: "/srv/shop/shop does not exist"})

	s.WriteFile("/srv/shop/shop", "", 0)
	s.Chmod("/srv/shop/shop", 0o755)
	s.Watch(15 * time.Minute)
	s.Expect(enginetest.Ending{Status: incident.Resolved, Kind: down, Culprit: "shop in supervisord", Says: "FATAL", Did: "start shop"})
}

func TestAProgramThatWouldFailAgainIsNotStartedUntilItHasChanged(t *testing.T) {
	s, _, mailer, _ := newSupervisord(t)
	s.exit(mailer, failed, traceback("ValueError: no queue for hush-hush-hush"))
	s.giveUp(mailer, tooQuick)
	s.Expect(enginetest.Ending{Status: incident.Escalated, Kind: down, Culprit: "mailer in supervisord", Says: "ValueError: no queue for"})
	if got := fmt.Sprint(*s.Watch(time.Second)[0]); strings.Contains(got, "hush") {
		t.Errorf("a secret of its environment shows: %s", got)
	}

	s.WriteFile("/srv/mailer/main.py", "", 0)
	s.Watch(15 * time.Minute)
	s.Expect(enginetest.Ending{Status: incident.Resolved, Kind: down, Culprit: "mailer in supervisord", Says: "has changed", Did: "start mailer"})
}

func TestAProgramThatSomebodyStoppedWaitsForApproval(t *testing.T) {
	s, shop, mailer, _ := newSupervisord(t)
	s.stop(mailer)
	s.stop(shop)
	s.Expect(enginetest.Ending{Status: incident.AwaitingApproval, Kind: "stopped", Culprit: "shop in supervisord", Says: "stopped on purpose"})
}

func TestAHungProgramIsRestartedAlone(t *testing.T) {
	s, shop, _, _ := newSupervisord(t)
	shop.process.Hang()
	s.Expect(enginetest.Ending{Status: incident.Resolved, Kind: "hung", Culprit: "shop in supervisord", Did: "start shop"})
}

func TestAProgramThatLeaksIsRestartedAlone(t *testing.T) {
	s, _, mailer, _ := newSupervisord(t)
	s.fill(mailer)
	s.Expect(enginetest.Ending{Status: incident.Resolved, Kind: "memory_leak", Culprit: "mailer in supervisord", Did: "start mailer"})
}

func TestADataServerUnderASupervisorIsNotRestartedForItsSize(t *testing.T) {
	s, _, _, cache := newSupervisord(t)
	s.fill(cache)
	incidents := s.Watch(5 * time.Minute)
	if len(incidents) != 1 || incidents[0].Cause.Culprit != "cache in supervisord" || len(s.Actions()) > 0 {
		t.Errorf("got %d incidents, after %q", len(incidents), s.Actions())
	}
}

func TestAProgramThatKeepsCrashingIsReportedAndOneThatIsRecycledIsNot(t *testing.T) {
	for how, want := range map[string]int{failed: 1, "exit status 0; expected": 0, "terminated by SIGTERM; not expected": 0} {
		s, _, mailer, _ := newSupervisord(t)
		var incidents []*incident.Incident
		for range 12 {
			s.exit(mailer, how, traceback("ValueError: bad job"))
			s.spawn(mailer)
			incidents = s.Watch(30 * time.Second)
		}
		if len(incidents) != want || len(s.Actions()) > 0 {
			t.Fatalf("%s: %d incidents, after %q", how, len(incidents), s.Actions())
		}
		if want > 0 && (incidents[0].Cause.Kind != "crash_loop" || !strings.Contains(incidents[0].Cause.Summary, "bad job")) {
			t.Errorf("got %+v", incidents[0].Cause)
		}
	}
}

func TestTheRetriesOfAProgramAreAwaitedOnlyForAWhile(t *testing.T) {
	s, shop, _, _ := newSupervisord(t)
	s.exit(shop, failed, traceback("ValueError: no price list"))
	shop.state = "BACKOFF"
	s.Expect(enginetest.Ending{Status: incident.Escalated, Kind: "crash_loop", Culprit: "shop in supervisord", Says: "no price list"})
}

func TestTheFailedCopiesOfAProgramAreOneFault(t *testing.T) {
	s, _, _, _ := newSupervisord(t)
	s.stop(s.add("worker_0", "worker", 0))
	for _, name := range []string{"worker_1", "worker_2"} {
		worker := s.add(name, "worker", 0)
		s.exit(worker, failed, traceback("ConnectionRefusedError: [Errno 111] Connection refused"))
		s.giveUp(worker, tooQuick)
	}
	s.Expect(enginetest.Ending{
		Status: incident.Resolved, Kind: down, Culprit: "worker:* in supervisord", Says: "2 processes", Did: "start worker_1, start worker_2",
	})
}

func TestCopiesThatFailInTurnKeepTheLastWordsInTheirSharedLog(t *testing.T) {
	s, _, _, _ := newSupervisord(t)
	for _, name := range []string{"worker_0", "worker_1"} {
		worker := s.add(name, "worker", 0)
		s.exit(worker, failed, traceback("ValueError: no queue"))
		s.giveUp(worker, tooQuick)
		s.Advance(6 * time.Second)
	}
	s.Expect(enginetest.Ending{Status: incident.Escalated, Kind: down, Culprit: "worker:* in supervisord", Says: "no queue"})
}

func TestAnEditOfTheFileThatAProgramFailsInIsNamed(t *testing.T) {
	s, _, mailer, _ := newSupervisord(t)
	s.WriteFile("/srv/mailer/main.py", "", 0)
	s.Advance(time.Second)
	s.exit(mailer, failed, traceback("ValueError: no queue"))
	s.giveUp(mailer, tooQuick)
	s.Expect(enginetest.Ending{Status: incident.Escalated, Kind: down, Culprit: "mailer in supervisord", Says: "main.py was changed"})
}

func TestAProgramIsNotStartedUntilItsConfigPassesItsTest(t *testing.T) {
	for owner, wantUser := range map[int]string{0: "", 1000: "1000"} {
		s, _, _, _ := newSupervisord(t)
		front := s.add("front", "nginx", 0)
		s.WriteFile("/etc/nginx/nginx.conf", "events {}\n", time.Hour)
		s.WriteFile("/etc/conf.d/front.conf", "[program:front]\ncommand=/srv/front/nginx -g 'daemon off;'\nenvironment=KEY=hush\n", time.Hour)
		s.Chown("/etc/conf.d/front.conf", owner)
		var ran host.Command
		printed := host.Output{Status: 1, Stderr: []byte(`[emerg] unknown directive "gzipp" in /etc/nginx/nginx.conf:4`)}
		s.Set(func(f *sim.Facts) {
			f.Programs = map[string]func(host.Command) host.Output{"/srv/front/nginx": func(command host.Command) host.Output {
				ran = command
				return printed
			}}
		})
		s.exit(front, "terminated by SIGKILL; not expected", "")
		incidents := s.Watch(5 * time.Minute)
		if len(incidents) != 1 || !strings.Contains(incidents[0].Next, "/etc/nginx/nginx.conf:4") || len(s.Actions()) > 0 {
			t.Fatalf("did %q, for %+v", s.Actions(), incidents)
		}
		if got := strings.Join(ran.Args, "|"); got != "/srv/front/nginx|-t|-g|daemon off;" || ran.User != wantUser {
			t.Errorf("ran %s as %q, want %q", got, ran.User, wantUser)
		}
		if strings.Contains(fmt.Sprint(ran), "hush") {
			t.Errorf("every user can read %+v", ran)
		}
		printed = host.Output{}
		s.Watch(20 * time.Minute)
		if did := strings.Join(s.Actions(), ", "); did != "start front" {
			t.Errorf("with a good config, did %q", did)
		}
	}
}
