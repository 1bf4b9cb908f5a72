package simfleet_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/incident"
	"hermes-sre/test/simfleet"
)

const beat, deadAfter = 15 * time.Second, 90 * time.Second

// database does in memory what the fleet's database does with notes and heartbeats.
type database struct {
	mu      sync.Mutex
	notes   []storedNote // oldest first
	members map[string]*member
	// address is where the members reach it. With routed, it sees each come from its own address.
	address            netip.Addr
	routed, down, hung bool
	// headStart is how old a new note is, as if its author had been too busy to act on it.
	headStart time.Duration
}

type storedNote struct {
	host, topic, body string
	since             time.Time
}

// member is one host's connection.
type member struct {
	*database
	name, state string
	own         netip.Addr
	beatAt      time.Time
	cutOff      bool
}

func (d *database) set(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

func (m *member) do(ctx context.Context, work func()) (err error) {
	hung := false
	m.set(func() {
		switch {
		case m.down || m.cutOff:
			err = fleet.ErrUnavailable
		case m.hung:
			hung = true
		default:
			work()
		}
	})
	if hung {
		<-ctx.Done()
		return ctx.Err()
	}
	return err
}

func (m *member) keepBeating(ctx context.Context) {
	for ctx.Err() == nil {
		m.set(func() {
			if !m.down && !m.hung && !m.cutOff {
				m.beatAt = time.Now()
			}
		})
		select {
		case <-ctx.Done():
		case <-time.After(beat):
		}
	}
}

func (m *member) heartbeat() fleet.Heartbeat {
	return fleet.Heartbeat{
		Host: m.name, State: m.state, Age: time.Since(m.beatAt), Interval: beat, DeadAfter: deadAfter, Addresses: []netip.Addr{m.own},
	}
}

func (m *member) PostNotes(ctx context.Context, host string, notes map[string]string) error {
	return m.do(ctx, func() {
		m.notes = slices.DeleteFunc(m.notes, func(n storedNote) bool { return n.host == host && notes[n.topic] == "" })
		for _, topic := range slices.Sorted(maps.Keys(notes)) {
			if at := slices.IndexFunc(m.notes, func(n storedNote) bool { return n.host == host && n.topic == topic }); at >= 0 {
				m.notes[at].body = notes[topic]
			} else {
				m.notes = append(m.notes, storedNote{host, topic, notes[topic], time.Now().Add(-m.headStart)})
			}
		}
	})
}

func (m *member) ReadNotes(ctx context.Context, query fleet.NoteQuery) (*fleet.Notes, error) {
	notes := &fleet.Notes{ByTopic: map[string][]fleet.Note{}, Heartbeats: map[string]fleet.Heartbeat{}}
	return notes, m.do(ctx, func() {
		notes.Server = m.address
		if m.routed {
			notes.Client = m.own
		}
		for _, n := range m.notes {
			if author := m.members[n.host]; author != nil && slices.Contains(query.Topics, n.topic) {
				note := fleet.Note{Author: author.heartbeat(), Age: time.Since(n.since), Body: json.RawMessage(n.body)}
				notes.ByTopic[n.topic] = append(notes.ByTopic[n.topic], note)
			}
		}
		for name, other := range m.members {
			if slices.Contains(query.Hosts, name) || (other.state == fleet.Running && time.Since(other.beatAt) > query.SilentFor) {
				notes.Heartbeats[name] = other.heartbeat()
			}
		}
	})
}

// rig is a fleet in a bubble, at default timings.
type rig struct {
	*testing.T
	db    *database
	pager *simfleet.Pager
	stops map[string]func()
}

// transport hands each request to the pager, since a bubble has no network.
type transport struct{ http.Handler }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	t.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

func inFleet(t *testing.T, name string, test func(*rig)) {
	t.Run(name, func(t *testing.T) {
		pager, usual := &simfleet.Pager{}, http.DefaultTransport
		http.DefaultTransport = transport{pager}
		defer func() { http.DefaultTransport = usual }()
		t.Setenv("GENERIC_WEBHOOK_URL", "http://pager.invalid/")
		synctest.Test(t, func(t *testing.T) {
			db := &database{members: map[string]*member{}, address: netip.MustParseAddr("10.9.9.9")}
			test(&rig{T: t, db: db, pager: pager, stops: map[string]func(){}})
		})
	})
}

// join gives a host its heartbeat, and no watchdog.
func (r *rig) join(h *simfleet.Host) (m *member, stop func()) {
	m = &member{database: r.db, name: h.Name, state: fleet.Running, own: h.Address}
	r.db.set(func() { r.db.members[h.Name] = m })
	ctx, stop := context.WithCancel(r.Context())
	go m.keepBeating(ctx)
	synctest.Wait()
	return m, stop
}

// watch lets a second pass, so that no two hosts poll at the same moment.
func (r *rig) watch(h *simfleet.Host, settings string) {
	m, stopBeating := r.join(h)
	stopWatching := h.Watch(r, m, settings)
	r.stops[h.Name] = func() { stopBeating(); stopWatching() }
	time.Sleep(time.Second)
}

// stack has been well for two minutes.
func (r *rig) stack(apps int, dbSettings string) *simfleet.Stack {
	s := simfleet.NewStack(apps)
	r.watchStack(s, dbSettings)
	return s
}

func (r *rig) watchStack(s *simfleet.Stack, dbSettings string) {
	r.watch(s.DB, dbSettings)
	for _, app := range s.Apps {
		r.watch(app, simfleet.AppSettings)
	}
	r.expect(2*time.Minute, "")
}

// stop ends a watchdog, whose last heartbeat has that state. One that dies leaves fleet.Running.
func (r *rig) stop(name, state string) {
	r.db.set(func() { r.db.members[name].state, r.db.members[name].cutOff = state, true })
	r.stops[name]()
}

// expect lets time pass, and compares what was sent meanwhile, in any order, with such as "opened db1 P1, resolved db1 P1".
// In place of a host, app* stands for any whose name begins so.
func (r *rig) expect(d time.Duration, want string) []simfleet.Page {
	r.Helper()
	time.Sleep(d)
	synctest.Wait()
	pages := r.pager.Take()
	var got []string
	for _, page := range pages {
		name := page.Host
		if strings.Contains(want, "app*") && strings.HasPrefix(name, "app") {
			name = "app*"
		}
		got = append(got, fmt.Sprint(page.Event, " ", name, " ", page.Severity))
	}
	wanted := strings.FieldsFunc(strings.ReplaceAll(want, ", ", ","), func(r rune) bool { return r == ',' })
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(wanted))) {
		r.Fatalf("got %q, want %q:\n%+v", got, want, pages)
	}
	return pages
}

func (r *rig) says(text string, parts ...string) {
	r.Helper()
	if slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
		r.Errorf("expected %q in: %s", parts, text)
	}
}

// only returns a host's one incident.
func (r *rig) only(h *simfleet.Host) *incident.Incident {
	r.Helper()
	list := hosttest.Must(h.Engine.Incidents(r.Context(), api.IncidentQuery{}))(r.T).Incidents
	if len(list) != 1 {
		r.Fatalf("%s has %d incidents: %+v", h.Name, len(list), list)
	}
	return hosttest.Must(h.Engine.Incident(r.Context(), api.IncidentRef{ID: list[0].ID}))(r.T)
}

func (r *rig) allResolved(hosts ...*simfleet.Host) {
	r.Helper()
	for _, h := range hosts {
		if i := r.only(h); i.Status != incident.Resolved {
			r.Errorf("%s's incident is %s: %s", h.Name, i.Status, i.Next)
		}
	}
}
