package postgres_test

import (
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"

	"hermes-sre/internal/config"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/software"
	"hermes-sre/internal/software/postgres"
)

// slotServer is a server with one slot.
type slotServer struct {
	mu              sync.Mutex
	active, dropped bool
	position        int
}

func (s *slotServer) set(active bool, position int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.active, s.position = active, position
}

func (s *slotServer) answer(backend *pgproto3.Backend, sql string, parameters [][]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	position := strconv.Itoa(s.position)
	switch {
	case strings.Contains(sql, "pg_drop_replication_slot"):
		s.dropped = !s.active && string(parameters[1]) == position
	case strings.Contains(sql, "pg_replication_slots") && !s.dropped:
		sendRow(backend, []uint32{text, text, truth, number, number, truth, text, text, number},
			"retired", "physical", strconv.FormatBool(s.active)[:1], position, "4096", "f", "", "", "1024")
	}
}

func TestASlotIsDroppedOnlyAsItWasExamined(t *testing.T) {
	const examinedAt = 100
	for _, each := range []struct {
		active   bool
		position int
		// late is set if the slot changes only after the fix has been prepared.
		late    bool
		says    string
		dropped bool
	}{
		{position: examinedAt, says: "dropped the replication slot retired", dropped: true},
		{active: true, position: examinedAt, says: "is in use"},
		{position: examinedAt + 1, says: "has moved since it was examined"},
		{position: examinedAt + 1, late: true, says: "has been used since it was examined"},
	} {
		site, _ := newSite(t)
		server, known := &slotServer{position: examinedAt}, software.List{postgres.Program}
		site.Server.Main().Serve(socket, answers(server.answer).serve)
		site.Config.Allowlist = config.Allowlist{"drop_replication_slots": {"postgresql/retired"}}
		env := remediate.Env{Machine: site.Machine, Clock: site.Machine, Config: &site.Config, Actions: known.Actions(), Programs: known.Facts()}
		planned := remediate.Resolve(t.Context(), env, incident.Step{Action: postgres.DropSlot.Name, Target: "postgresql/retired"})
		if !each.late {
			server.set(each.active, each.position)
		}
		prepared := remediate.Prepare(t.Context(), env, planned)
		server.set(each.active, each.position)
		detail, worked := prepared.Run(t.Context())
		if worked != each.dropped || server.dropped != each.dropped || !strings.Contains(detail, each.says) {
			t.Errorf("%+v: got %q, and dropped is %t", each, detail, server.dropped)
		}
	}
}
