package fleet_test

import (
	"testing"
	"time"

	"hermes-sre/internal/history"
	"hermes-sre/internal/history/fleet/fleettest"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/incident/incidenttest"
)

func TestSearchFindsTheNewestOfAWordThatWasCommonLongAgo(t *testing.T) {
	t.Parallel()
	f := fleettest.New(t)
	old, recent := incidenttest.Ended(1, noon.Add(-24*time.Hour)), incidenttest.Ended(2, noon)
	old.Title = "the gizmo is down"
	f.Put("web1", old, recent)
	// Each copy is a second older than the last, and takes a short record, which keeps this quick.
	hosttest.Must(execute(t, f.Admin, `INSERT INTO hermes_sre.incidents (host, uid, opened_at, tokens, words, record,
			severity, imported, revision, stamp, id, status, category, title, subjects, root, cause, cause_uid, ending, cure, origin)
		SELECT host, uid || n, opened_at - n * interval '1 s', to_tsvector('simple', title), words, '{}', severity, imported, revision,
			'', '', '', '', '', '', '', '', '', '', '', host
		FROM hermes_sre.incidents, generate_series(1, CASE uid WHEN $1 THEN 21000 ELSE 2100 END) n`, old.UID))(t)

	found := hosttest.Must(f.Admin.Search(t.Context(), history.Query{Text: "gizmo", Limit: 1}))(t)
	if len(found.Incidents) != 1 || found.Incidents[0].UID != old.UID || !found.Capped {
		t.Errorf("found %+v, want the newest match, and word of older ones", found)
	}
}
