package notify

import (
	"testing"
	"testing/synctest"
	"time"

	"hermes-sre/internal/incident"
)

// Every bubble starts at the same moment, so a second one on the same files is a restart with the clock set back.
func TestPagesGoOutAfterTheClockIsSetBack(t *testing.T) {
	stateDir, runtimeDir := t.TempDir()+"/state", t.TempDir()+"/run"
	life := func(startsAfter time.Duration, test func(*testing.T, *rig, *inbox)) {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(startsAfter)
			chat := newInbox("chat", people)
			r := &rig{t: t, stateDir: stateDir, runtimeDir: runtimeDir, inboxes: []*inbox{chat}}
			r.start()
			defer r.stop()
			test(t, r, chat)
		})
	}
	life(400*day, func(t *testing.T, r *rig, chat *inbox) {
		chat.failWith(errDown)
		r.write(outage(1, incident.P0))
	})
	life(0, func(t *testing.T, r *rig, chat *inbox) {
		r.write(resolved(outage(2, incident.P1)))
		time.Sleep(20 * time.Minute)
		chat.mu.Lock()
		defer chat.mu.Unlock()
		events := map[Event]int{}
		for _, m := range chat.messages {
			events[m.Event]++
		}
		if events[Opened] != 1 || events[Resolved] != 1 || events[Reminder] == 0 {
			t.Errorf("want the page that waited, the new incident and a reminder; got %v", events)
		}
	})
}
