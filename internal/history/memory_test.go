package history_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"hermes-sre/internal/history"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/incident"
)

func TestAStoreInMemoryBehavesAsOneOnDisk(t *testing.T) {
	for name, store := range map[string]*history.Store{"disk": history.New(t.TempDir(), t.TempDir()), "memory": history.InMemory()} {
		ctx, now := t.Context(), time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)
		unlock := hosttest.Must(store.Lock(ctx))(t)
		for n := range 3 {
			i := incident.New(incident.Finding{Root: fmt.Sprint("unit:", n%2)}, "test", now)
			succeeds(t, errors.Join(store.Name(ctx, i), store.Save(ctx, i)))
			if n == 0 {
				i.Close(now, "test", "over")
				succeeds(t, store.Save(ctx, i))
			}
			i.Timeline[0].By = "a writer, after saving"
		}
		succeeds(t, store.SaveFact(ctx, history.Boots, []string{"boot-1"}))
		unlock()
		hosttest.Must(store.Get(ctx, "INC-1"))(t).Timeline[0].By = "a reader"

		var boots []string
		succeeds(t, store.LoadFact(ctx, history.Boots, &boots))
		release := hosttest.Must(store.Claim("fix"))(t)
		_, held := store.Claim("fix")
		release()
		hosttest.Must(store.Claim("fix"))(t)()
		_, missing := store.Get(ctx, "INC-4")
		first, active := hosttest.Must(store.Get(ctx, "INC-1"))(t), hosttest.Must(store.Active(ctx))(t)
		got := fmt.Sprintln(first.Status, first.Revision, first.Timeline[0].By, len(active), active[0].ID, len(hosttest.Must(store.WithRoot(ctx, "unit:0", 5))(t)),
			boots, errors.Is(held, history.ErrHeld), errors.Is(missing, history.ErrNotFound), store.Spooling())
		if want := "closed 2 test 2 INC-3 2 [boot-1] true true false\n"; got != want {
			t.Errorf("%s: got %swant %s", name, got, want)
		}
		succeeds(t, store.Close())
	}
}
