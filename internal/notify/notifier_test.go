package notify

import (
	"errors"
	"os"
	"testing"
	"time"

	"hermes-sre/internal/history"
	"hermes-sre/internal/incident"
)

func TestWhatIsNews(t *testing.T) {
	bubble(t, "each audience hears its own events", func(t *testing.T) {
		chat, pd, hermes := newInbox("chat", people), newInbox("pd", pager), newInbox("hermes", agent)
		r := newRig(t, "approve_in_chat: true", chat, pd, hermes)
		i := r.tell(outage(1, incident.P1))
		r.tell(i)
		says(t, chat.expect(t, "opened INC-1")[0], "P1 web1 INC-1", "SIGKILL", "No fix can cure this", "hermes-sre ack INC-1")
		r.tell(requested(i, false))
		says(t, chat.expect(t, "changed INC-1")[0], "hermes-sre approve INC-1", `"approve INC-1 on web1"`)
		i.Advice = incident.Advice{Model: "claude", At: time.Now(), Explanation: "Memory."}
		i.Ack(time.Now(), "ana")
		r.tell(i)
		says(t, chat.expect(t, "advised INC-1")[0], "A model's opinion (claude)")
		time.Sleep(3 * time.Hour)
		r.tell(resolved(i))
		says(t, chat.expect(t, "resolved INC-1")[0], "Resolved web1 INC-1", "It lasted 3 h")
		pd.expect(t, "opened INC-1, changed INC-1, acknowledged INC-1, resolved INC-1")
		hermes.expect(t, "opened INC-1, changed INC-1, resolved INC-1")
	})
	bubble(t, "a fault of Hermes goes round its gateway, and a blocked investigation is news", func(t *testing.T) {
		chat, hermes := newInbox("chat", people), newInbox("hermes", agent)
		r, i := newRig(t, "", chat, hermes), outage(1, incident.P2)
		i.Category = incident.Hermes
		r.tell(i)
		i.Inquiry.Investigation.Stage = incident.Blocked
		r.tell(i)
		r.tell(resolved(i))
		chat.expect(t, "opened INC-1, changed INC-1, resolved INC-1")
		hermes.expect(t, "")
	})
	bubble(t, "the first page waits a moment for the next step, and no longer", func(t *testing.T) {
		chat := newInbox("chat", people)
		r := newRig(t, "", chat)
		first, second := outage(1, incident.P1), outage(2, incident.P1)
		for _, i := range []*incident.Incident{first, second} {
			i.Status, i.Next = incident.Open, ""
			r.Observe(i)
		}
		chat.expect(t, "")
		r.Observe(requested(first, false))
		says(t, chat.expect(t, "opened INC-1")[0], "approve INC-1")
		time.Sleep(3 * time.Second)
		chat.expect(t, "opened INC-2")
	})
	bubble(t, "repeats back off to one a day, and a P3 is sent once", func(t *testing.T) {
		chat := newInbox("chat", people)
		r := newRig(t, "cooldown_minutes: 240", chat)
		r.tell(outage(1, incident.P0))
		r.tell(outage(2, incident.P3))
		chat.expect(t, "opened INC-1, opened INC-2")
		for _, hours := range []int{4, 8, 16, 24, 24} {
			time.Sleep(time.Duration(hours)*time.Hour - 2*time.Minute)
			chat.expect(t, "")
			time.Sleep(2*time.Minute + 15*time.Second)
			says(t, chat.expect(t, "reminder INC-1")[0], "going on for")
		}
	})
	bubble(t, "severity routes, and whoever heard of the start hears of the end", func(t *testing.T) {
		minor, pd, unused := newInbox("minor", people, "P2"), newInbox("pd", pager, "P0"), newInbox("unused", people, "P3")
		r := newRig(t, "", minor, pd, unused)
		i := r.tell(outage(1, incident.P2))
		pd.expect(t, "")
		i.Severity = incident.P0
		r.tell(i)
		i.Close(time.Now(), "ana", "a drill")
		r.tell(i)
		says(t, minor.expect(t, "opened INC-1, changed INC-1, closed INC-1")[2], "no proof of recovery", "a drill")
		if end := pd.expect(t, "opened INC-1, closed INC-1")[1]; len(end.Earlier) != 1 || end.Earlier[0] != incident.P2 {
			t.Errorf("earlier severities: %v", end.Earlier)
		}
		unused.expect(t, "")
	})
	bubble(t, "another process changes the incidents", func(t *testing.T) {
		chat := newInbox("chat", people)
		r := newRig(t, "", chat)
		i := r.write(outage(1, incident.P1))
		r.write(resolved(outage(2, incident.P1)))
		chat.expect(t, "opened INC-1, resolved INC-2")
		r.stop()
		r.write(resolved(i))
		time.Sleep(5 * time.Hour)
		r.start()
		chat.expect(t, "resolved INC-1")
		r.stop()
		r.start()
		chat.expect(t, "")
	})
	bubble(t, "Alertmanager is refreshed even while a person has the incident", func(t *testing.T) {
		am := newInbox("am", alerts)
		i := outage(1, incident.P3)
		i.Ack(time.Now(), "ana")
		newRig(t, "", am).tell(i)
		time.Sleep(150 * time.Second)
		am.expect(t, "opened INC-1, refresh INC-1, refresh INC-1")
	})
	bubble(t, "an incident that is gone from the history leaves no pager ringing", func(t *testing.T) {
		pd := newInbox("pd", pager)
		r := newRig(t, "", pd)
		r.tell(outage(1, incident.P0))
		r.stop()
		r.start()
		pd.expect(t, "opened INC-1, closed INC-1")
		r.write(outage(2, incident.P0))
		time.Sleep(time.Minute)
		must(t, errors.Join(r.store.Close(), os.RemoveAll(r.stateDir)))
		time.Sleep(time.Minute)
		pd.expect(t, "opened INC-2, closed INC-2")
	})
}

func TestWhatIsHeldBack(t *testing.T) {
	const night = `quiet_hours: [{start: "23:00", end: "02:00", days: [fri], timezone: UTC}]`
	bubble(t, "quiet hours", func(t *testing.T) {
		chat := newInbox("chat", people)
		r := newRig(t, night, chat)
		r.tell(outage(1, incident.P1))
		r.tell(resolved(r.tell(outage(2, incident.P1))))
		r.tell(resolved(r.tell(outage(3, incident.P0))))
		chat.expect(t, "opened INC-3, resolved INC-3")
		time.Sleep(119 * time.Minute)
		chat.expect(t, "")
		time.Sleep(time.Minute)
		says(t, chat.expect(t, "opened INC-1")[0], "since 00:")
	})
	bubble(t, "a setting holds P0 too", func(t *testing.T) {
		chat := newInbox("chat", people)
		r := newRig(t, night+"\nquiet_hours_hold_p0: true", chat)
		if r.Reaches(r.tell(outage(1, incident.P0))) {
			t.Error("a notice is said to reach somebody")
		}
		chat.expect(t, "")
	})
	bubble(t, "an end in quiet hours reaches the pager at once, and people afterwards", func(t *testing.T) {
		chat, pd := newInbox("chat", people), newInbox("pd", pager)
		r := newRig(t, `quiet_hours: [{start: "00:05", end: "04:00", timezone: UTC}]`, chat, pd)
		i := r.tell(outage(1, incident.P1))
		time.Sleep(time.Hour)
		r.tell(resolved(i))
		pd.expect(t, "opened INC-1, resolved INC-1")
		chat.expect(t, "opened INC-1")
		time.Sleep(3*time.Hour + time.Minute)
		chat.expect(t, "resolved INC-1")
	})
	bubble(t, "a silence", func(t *testing.T) {
		chat := newInbox("chat", people)
		r := newRig(t, "", chat)
		must(t, r.store.SaveFact(t.Context(), history.Silences, []incident.Silence{{Subject: "shop", Until: time.Now().Add(5 * time.Minute)}}))
		r.tell(outage(1, incident.P0))
		chat.expect(t, "")
		time.Sleep(6 * time.Minute)
		chat.expect(t, "opened INC-1")
	})
	bubble(t, "flapping limits repeats, and hides nothing new or lasting", func(t *testing.T) {
		chat := newInbox("chat", people)
		r := newRig(t, "", chat)
		flap := func(count int, severity incident.Severity, root string) *incident.Incident {
			i := outage(int64(count), severity)
			i.Root, i.Flapping = root, incident.Flapping{Count: count, Suggestion: "cpu_threshold: 95"}
			return r.tell(i)
		}
		r.tell(resolved(flap(3, incident.P2, "cpu")))
		says(t, chat.expect(t, "opened INC-3, resolved INC-3")[0], "flapping, with 3", "cpu_threshold: 95")
		r.tell(resolved(flap(4, incident.P2, "cpu")))
		chat.expect(t, "")
		r.tell(resolved(flap(5, incident.P2, "something else")))
		r.tell(resolved(flap(6, incident.P1, "cpu")))
		chat.expect(t, "opened INC-5, resolved INC-5, opened INC-6, resolved INC-6")
		flap(7, incident.P2, "cpu")
		chat.expect(t, "")
		time.Sleep(16 * time.Minute)
		chat.expect(t, "opened INC-7")
	})
}
