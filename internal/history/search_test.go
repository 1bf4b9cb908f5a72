package history_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"hermes-sre/internal/history"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/incident"
)

func search(ctx context.Context, store *history.Store, text string, limit int) ([]*incident.Incident, error) {
	found, err := store.Search(ctx, history.Query{Text: text, Limit: limit})
	return found.Incidents, err
}

// inBothPlaces runs a test on the database, and on a spool that stands in for it.
func inBothPlaces(t *testing.T, test func(*testing.T, *history.Store)) {
	inSpool := newPlace(t)
	obstruct(t, inSpool.state())
	for name, p := range map[string]place{"database": newPlace(t), "spool": inSpool} {
		t.Run(name, func(t *testing.T) { test(t, p.open(t)) })
	}
}

func TestWhateverIsTypedIsAQuery(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, store *history.Store) {
		for _, title := range []string{
			`web-01 fills /var/log/shop; Диск переполнен`, `web-02 says "can't fork" at 100%: ValueError in nginx.service`, `db on 10.0.0.5:5432, Ünïcode 重启redis磁盘已满`,
		} {
			add(t, store, title)
		}
		for query, want := range map[string]string{
			"web-01": "INC-1", "WEB-01": "INC-1", "/var/log": "INC-1", "web-01 /var/log": "INC-1", "web-02 /var/log": "", "var-log": "",
			`"can't fork"`: "INC-2", `"fork can't"`: "", `"fork`: "INC-2", `"`: "INC-2", "'": "INC-2", "100%": "INC-2", "%": "INC-2", "_": "",
			"nginx.service,": "INC-2", "error": "INC-2", "db": "INC-3", "DB 5432": "INC-3", "10.0.0.5:5432": "INC-3", "ünï": "INC-3", "inc-3": "INC-3",
			"磁盘": "INC-3", "redis": "INC-3", "redis 磁盘": "INC-3", "redis磁盘": "INC-3", "盘磁": "", "ДИСК": "INC-1", "переполн": "INC-1",
			"web-01 OR db": "", "NEAR(web db)": "", "words:web": "", "we*": "INC-2 INC-1", "^web": "", "'; DROP TABLE incidents; --": "", "\xff\xfe\xfd": "",
			"fork\x00": "INC-2", "": "INC-3 INC-2 INC-1", "P1": "INC-3 INC-2 INC-1",
		} {
			t.Run(query, func(t *testing.T) { ids(search(t.Context(), store, query, 10))(t, want) })
		}
		ids(search(t.Context(), store, "P1", 1))(t, "INC-3")
		rapid.Check(t, func(r *rapid.T) {
			text := rapid.OneOf(rapid.String(), rapid.StringMatching(`([-"'*^:(){}+\\% _]|web|AND|NOT|Ж|磁){1,8}`)).Draw(r, "text")
			if _, err := search(t.Context(), store, text, 10); err != nil {
				r.Fatal(err)
			}
		})
	})
}

func TestSearchRanksFiltersAndMarks(t *testing.T) {
	inBothPlaces(t, func(t *testing.T, store *history.Store) {
		for n, texts := range [][2]string{
			{"redis is down", "redis: killed"}, {"redis is slow", ""}, {"the shop is down", strings.Repeat("very ", 50) + "long «line» about Redis " + strings.Repeat("я", 200)},
		} {
			i := incident.New(finding(texts[0]), "test", start().Add(time.Duration(n)*time.Hour))
			i.Cause.Evidence, i.Subject, i.Severity = []incident.Evidence{{Text: texts[1]}}, fmt.Sprint("Unit-", n), incident.Severities()[n]
			succeeds(t, record(t.Context(), store, i))
			if n == 1 {
				i.Close(start(), "root", "planned")
				i.Category = incident.Disk
				succeeds(t, store.Save(t.Context(), i))
			}
		}
		found := hosttest.Must(store.Search(t.Context(), history.Query{Text: "redis"}))(t)
		ids(found.Incidents, nil)(t, "INC-1 INC-2 INC-3")
		if got := found.Snippets[found.Incidents[2].UID]; !strings.HasPrefix(got, "…very ") || !strings.Contains(got, `long "line" about «Redis» я`) || !strings.HasSuffix(got, "я…") {
			t.Errorf("snippet = %q", got)
		}
		for want, filter := range map[string]incident.Filter{
			"INC-1":       {Until: start().Add(time.Hour)},
			"INC-3":       {Since: start().Add(time.Hour), Statuses: []incident.Status{incident.Open}},
			"INC-2":       {Categories: []incident.Category{incident.Disk}, Statuses: []incident.Status{incident.Closed}, Subject: "unit-1"},
			"INC-3 INC-2": {Severities: []incident.Severity{incident.P1, incident.P2}},
			"":            {Subject: "%"},
		} {
			for _, text := range []string{"", "inc", "-"} {
				found, err := store.Search(t.Context(), history.Query{Text: text, Filter: filter})
				ids(found.Incidents, err)(t, want)
			}
		}
	})
}

func TestSearchFollowsAChange(t *testing.T) {
	store := newPlace(t).open(t)
	i := add(t, store, "nginx")
	i.Title, i.Notes.Analysis = "gateway", "a bad deploy"
	succeeds(t, store.Save(t.Context(), i))
	ids(search(t.Context(), store, "deploy", 5))(t, "INC-1")
	ids(search(t.Context(), store, "nginx", 5))(t, "")
}

func TestALongHistoryRanksTheNewestAndSaysSo(t *testing.T) {
	store := newPlace(t).open(t)
	add(t, store, "common")
	old := make([]history.Arrival, history.Ranked+1)
	for n := range old {
		old[n].Incident = &incident.Incident{
			UID: fmt.Sprint("old", n), Status: incident.Closed, Finding: finding("common"), OpenedAt: start().AddDate(0, 0, -1-n), Imported: &incident.Import{},
		}
	}
	old[history.Ranked].Incident.Title = "ancient 磁盘"
	_, _, err := store.Import(t.Context(), old)
	succeeds(t, err)
	for text, want := range map[string]string{
		"common": "INC-1 capped", "ancient": "INC-2002", "磁盘": "INC-2002", "anc*": "INC-2002", "anc": "shallow", "ommo": "INC-1 shallow",
	} {
		found := hosttest.Must(store.Search(t.Context(), history.Query{Text: text, Limit: 1}))(t)
		var got []string
		for _, i := range found.Incidents {
			got = append(got, i.ID)
		}
		got = append(got, map[bool]string{true: "capped"}[found.Capped]+map[bool]string{true: "shallow"}[found.Shallow])
		if strings.TrimSpace(strings.Join(got, " ")) != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
