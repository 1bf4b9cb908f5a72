package history_test

import (
	"slices"
	"testing"

	"hermes-sre/internal/history"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/incidenttest"
)

func TestABatchMayRepeatARecordOrAnID(t *testing.T) {
	arrival := func(uid string, revision int) history.Arrival {
		i := incidenttest.Ended(7, start())
		i.UID, i.Revision, i.Imported = uid, revision, &incident.Import{Format: incident.ArchiveFormat}
		return history.Arrival{Incident: i, Fingerprint: int64(revision)}
	}
	store := history.New(t.TempDir(), t.TempDir())
	defer store.Close()
	added, updated, err := store.Import(t.Context(), []history.Arrival{arrival("first", 2), arrival("second", 3), arrival("first", 4), arrival("first", 1)})
	if added != 2 || updated != 1 || err != nil {
		t.Fatalf("added %d and updated %d: %v", added, updated, err)
	}
	first, second := hosttest.Must(store.Get(t.Context(), "INC-7"))(t), hosttest.Must(store.Get(t.Context(), "INC-8"))(t)
	if first.UID != "first" || first.Revision != 4 || second.UID != "second" || second.Imported.FormerID != "INC-7" {
		t.Errorf("got %+v and %+v", first, second)
	}
	found := hosttest.Must(store.Search(t.Context(), history.Query{Text: "INC-7"}))(t)
	if !slices.ContainsFunc(found.Incidents, func(i *incident.Incident) bool { return i.UID == "first" }) || len(found.Incidents) != 2 {
		t.Errorf("a search finds %d", len(found.Incidents))
	}
}
