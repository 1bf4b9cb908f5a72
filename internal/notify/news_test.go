package notify

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"hermes-sre/internal/incident"
)

func flapping(number int64, severity incident.Severity) *incident.Incident {
	i := outage(number, severity)
	i.Flapping.Count = incident.FlapCount + 1
	return i
}

func restarted(i *incident.Incident) *incident.Incident {
	step := incident.Step{Action: incident.RestartService, Target: "shop.service"}
	i.Begin(time.Now(), incident.Fix{Step: step, ApprovedBy: incident.ByPolicy})
	i.Finish(time.Now(), step, "restarted it", true)
	return i
}

const untilTwo = `quiet_hours: [{start: "00:05", end: "02:00", timezone: UTC}]`

func TestResolvedIsNeverTheLastWordOnAnOutage(t *testing.T) {
	bubble(t, "flapping holds no P1", func(t *testing.T) {
		chat := newInbox("chat", people)
		r := newRig(t, "", chat)
		r.tell(resolved(r.tell(outage(1, incident.P1))))
		r.tell(flapping(2, incident.P1))
		chat.expect(t, "opened INC-1, resolved INC-1, opened INC-2")
	})
	bubble(t, "the end of an earlier incident was held by quiet hours", func(t *testing.T) {
		chat := newInbox("chat", people)
		r := newRig(t, untilTwo+"\ncooldown_minutes: 600", chat)
		first := r.tell(outage(1, incident.P1))
		time.Sleep(time.Hour)
		r.tell(resolved(first))
		r.tell(outage(2, incident.P0))
		time.Sleep(2 * time.Hour)
		chat.expect(t, "opened INC-1, opened INC-2, resolved INC-1, reminder INC-2")
	})
	bubble(t, "a worse incident overtakes it in the queue", func(t *testing.T) {
		chat := newInbox("chat", people)
		r := newRig(t, "", chat)
		first := r.tell(outage(1, incident.P1))
		chat.failWith(errors.New("down"))
		r.tell(resolved(first))
		r.tell(outage(2, incident.P0))
		chat.failWith(nil)
		time.Sleep(10 * time.Minute)
		synctest.Wait()
		if last := chat.messages[len(chat.messages)-1]; last.Incident != "INC-2" {
			t.Errorf("the last word is %q", last.Title)
		}
	})
}

func TestAFixThatRanIsAlwaysTold(t *testing.T) {
	const word = "Restarting shop at"
	bubble(t, "although the fault flaps", func(t *testing.T) {
		chat := newInbox("chat", people)
		r := newRig(t, "", chat)
		r.tell(resolved(r.tell(outage(1, incident.P2))))
		r.tell(restarted(flapping(2, incident.P2)))
		says(t, chat.expect(t, "opened INC-1, resolved INC-1, opened INC-2")[2], word)
	})
	bubble(t, "after the quiet hours in which it came and went", func(t *testing.T) {
		chat := newInbox("chat", people)
		r := newRig(t, untilTwo, chat)
		time.Sleep(time.Hour)
		r.write(resolved(restarted(r.tell(outage(1, incident.P1)))))
		chat.expect(t, "")
		r.stop()
		r.start()
		time.Sleep(3 * time.Hour)
		says(t, chat.expect(t, "resolved INC-1")[0], word)
	})
	bubble(t, "when the incident is closed", func(t *testing.T) {
		chat := newInbox("chat", people)
		r, i := newRig(t, "", chat), restarted(outage(1, incident.P3))
		i.Close(time.Now(), "ana", "known")
		r.tell(i)
		says(t, chat.expect(t, "closed INC-1")[0], word)
	})
	bubble(t, "with its outcome if that comes soon, and otherwise once by itself", func(t *testing.T) {
		chat := newInbox("chat", people)
		r := newRig(t, "", chat)
		quick := r.tell(restarted(r.tell(outage(1, incident.P1))))
		time.Sleep(30 * time.Second)
		r.tell(resolved(quick))
		says(t, chat.expect(t, "opened INC-1, resolved INC-1")[1], word)

		slow := r.tell(outage(2, incident.P3))
		slow.Ack(time.Now(), "ana")
		r.tell(restarted(slow))
		time.Sleep(time.Hour)
		says(t, chat.expect(t, "opened INC-2, changed INC-2")[1], word)
	})
}

func TestARiseIsToldAgainAfterAPageWithALowerSeverity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chat := newInbox("chat", people)
		r := newRig(t, "", chat)
		i := r.tell(outage(1, incident.P1))
		i.Severity = incident.P2
		r.tell(i)
		time.Sleep(16 * time.Minute)
		i.Severity = incident.P1
		r.tell(i)
		says(t, chat.expect(t, "opened INC-1, reminder INC-1, changed INC-1")[1], "P2 web1")
	})
}

func TestANewDiagnosisIsSentOnceWithItsNextStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chat := newInbox("chat", people)
		r := newRig(t, "cooldown_minutes: 600", chat)
		i := r.tell(outage(1, incident.P1))
		i.Cause = incident.Cause{Kind: "remote_down", Culprit: "db1", Summary: "db1 does not answer."}
		r.tell(i)
		time.Sleep(time.Hour)
		says(t, chat.expect(t, "opened INC-1, changed INC-1")[1], "db1 does not answer")

		i.Cause = incident.Cause{Kind: "hung", Culprit: "shop.service", Summary: "shop is hung."}
		r.Observe(i)
		synctest.Wait()
		r.tell(requested(i, false))
		time.Sleep(time.Hour)
		says(t, chat.expect(t, "changed INC-1")[0], "shop is hung", "approve INC-1")
	})
}
