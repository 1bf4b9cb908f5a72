package history_test

import (
	"slices"
	"testing"
	"time"

	"hermes-sre/internal/history"
	"hermes-sre/internal/incident"
)

func TestPruneDeletesOnlyWhatEndedLongAgoAndIsUnchanged(t *testing.T) {
	ctx, store := t.Context(), history.New(t.TempDir(), t.TempDir())
	defer store.Close()
	cutoff := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	revisions := map[string]int{}
	add := func(status incident.Status, resolvedAt *time.Time) *incident.Incident {
		t.Helper()
		i := &incident.Incident{Status: status, OpenedAt: cutoff.AddDate(-1, 0, 0), ResolvedAt: resolvedAt}
		i.Title = "wombat"
		if err := store.Name(ctx, i); err != nil {
			t.Fatal(err)
		}
		if err := store.Save(ctx, i); err != nil {
			t.Fatal(err)
		}
		revisions[i.UID] = i.Revision
		return i
	}
	before := cutoff.Add(-time.Hour)
	add(incident.Escalated, nil)
	add(incident.Resolved, &cutoff)
	annotated := add(incident.Resolved, &before)
	add(incident.Resolved, &before)
	if found, total, err := store.EndedBefore(ctx, cutoff, 1); err != nil || total != 2 || len(found) != 1 || found[0].ID != "INC-3" {
		t.Fatalf("got %v of %d, %v; want INC-3 of 2", found, total, err)
	}
	if err := store.Save(ctx, annotated); err != nil {
		t.Fatal(err)
	}

	if deleted, err := store.Prune(ctx, cutoff, revisions); err != nil || !slices.Equal(deleted, []string{"INC-4"}) {
		t.Fatalf("deleted %v, %v; want INC-4 alone", deleted, err)
	}
	if found, err := search(ctx, store, "wombat", 10); err != nil || len(found) != 3 {
		t.Errorf("a search finds %d, %v; want 3", len(found), err)
	}
	if next := add(incident.Open, nil); next.ID != "INC-5" {
		t.Errorf("the next incident is %s, want INC-5", next.ID)
	}
}
