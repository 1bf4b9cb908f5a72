package fleet_test

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/history/fleet/fleettest"
	"hermes-sre/internal/host/hosttest"
)

func TestNotesKeepTheirOrderAndTheirAuthors(t *testing.T) {
	t.Parallel()
	f := fleettest.New(t)
	a, b := join(t, f, "a"), join(t, f, "b")
	a.presence.Addresses = []netip.Addr{netip.MustParseAddr("192.0.2.7")}
	a.start().awaitContact(true)
	b.start().awaitContact(true)
	read := func(query fleet.NoteQuery) *fleet.Notes {
		return hosttest.Must(b.member.ReadNotes(t.Context(), query))(t)
	}
	expect := func(want ...string) {
		t.Helper()
		var got []string
		for _, note := range read(fleet.NoteQuery{Topics: []string{"turn"}, SilentFor: time.Hour}).ByTopic["turn"] {
			got = append(got, fmt.Sprintf("%s %s %s", note.Author.Host, note.Body, note.Author.Interval))
		}
		if !slices.Equal(got, want) {
			t.Errorf("the notes are %q, want %q", got, want)
		}
	}

	succeed(t, b.member.PostNotes(t.Context(), "b", map[string]string{"turn": "1", "other": "2"}))
	succeed(t, a.member.PostNotes(t.Context(), "a", map[string]string{"turn": "3"}))
	succeed(t, b.member.PostNotes(t.Context(), "b", map[string]string{"turn": "4"}))
	expect("b 4 1s", "a 3 1s")
	if err := a.member.PostNotes(t.Context(), "b", map[string]string{"turn": "5"}); err == nil {
		t.Error("one host wrote another's note")
	}
	succeed(t, b.member.PostNotes(t.Context(), "b", nil))
	expect("a 3 1s")

	notes := read(fleet.NoteQuery{Hosts: []string{"a"}, SilentFor: time.Hour})
	if len(notes.Heartbeats) != 1 || !slices.Equal(notes.Heartbeats["a"].Addresses, a.presence.Addresses) {
		t.Errorf("the heartbeats are %+v", notes.Heartbeats)
	}
	if !notes.Server.IsLoopback() || !notes.Client.IsLoopback() {
		t.Errorf("the connection is from %s to %s", notes.Client, notes.Server)
	}
	a.stop()
	if silent := read(fleet.NoteQuery{}).Heartbeats; len(silent) != 1 || silent["b"].State != fleet.Running {
		t.Errorf("only a host that has not said it stopped can be silent, and got %+v", silent)
	}
}
