package fleet

import (
	"context"
	"encoding/json"
	"maps"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// Note is what one host says on one topic. A host writes only its own notes, and any host reads them.
type Note struct {
	Author Heartbeat
	// Age is the time since the author first wrote on the topic, by the database's clock.
	Age  time.Duration
	Body json.RawMessage
}

// Heartbeat is the last word from a host. Age is by the database's clock; Interval and DeadAfter are that host's settings.
type Heartbeat struct {
	Host, State              string
	Age, Interval, DeadAfter time.Duration
	// Addresses is left out for the author of a note.
	Addresses []netip.Addr
}

// NoteQuery asks for the notes on some topics, and for the heartbeats of some hosts.
type NoteQuery struct {
	Topics, Hosts []string
	// SilentFor adds the last MaxSilent hosts whose heartbeats ended at least so long ago, with no word of a stop.
	SilentFor time.Duration
}

// MaxSilent bounds the pages that the loss of a whole site can cause.
const MaxSilent = 20

// Notes answers a NoteQuery.
type Notes struct {
	// ByTopic holds the oldest note first.
	ByTopic    map[string][]Note
	Heartbeats map[string]Heartbeat
	// Server is the address at which this host reaches the database, and Client the one that the database sees it come from.
	// Both are invalid on a Unix socket.
	Server, Client netip.Addr
}

const (
	// A new note is stamped under its topic's lock. So whoever reads after posting sees every note that is older than its own.
	lockNewTopics = `SELECT pg_advisory_xact_lock(hashtextextended('hermes_sre ' || topic, 0))
		FROM (SELECT unnest($2::text[]) AS topic EXCEPT SELECT topic FROM hermes_sre.notes WHERE host = $1 ORDER BY 1) AS new`
	dropOtherNotes = `DELETE FROM hermes_sre.notes WHERE host = $1 AND topic <> ALL ($2::text[])`
	putNotes       = `INSERT INTO hermes_sre.notes AS old (host, topic, body)
		SELECT $1, topic, body::json FROM unnest($2::text[], $3::text[]) AS posted (topic, body)
		ON CONFLICT (host, topic) DO UPDATE SET body = excluded.body WHERE old.body::text <> excluded.body::text`

	heartbeatColumns = `h.host, h.state, clock_timestamp() - h.written_at, h.beat, h.dead_after`
	selectNotes      = `SELECT n.topic, clock_timestamp() - n.since, n.body::text, ` + heartbeatColumns + `
		FROM hermes_sre.notes n JOIN hermes_sre.heartbeats h USING (host) WHERE n.topic = ANY ($1::text[]) ORDER BY n.since, n.host`
	selectHeartbeats = `SELECT ` + heartbeatColumns + `, ARRAY(SELECT host(a)::inet FROM unnest(h.addresses) AS a)
		FROM hermes_sre.heartbeats h WHERE h.host = ANY ($1::text[] || ARRAY(
			SELECT host FROM hermes_sre.heartbeats WHERE state = 'running' AND written_at < now() - $2::interval
			ORDER BY written_at DESC LIMIT $3))`
)

// PostNotes replaces all of a host's notes. A note on a topic that it had before keeps its age.
func (m *Member) PostNotes(ctx context.Context, host string, notes map[string]string) error {
	topics, bodies := append([]string{}, slices.Collect(maps.Keys(notes))...), []string{}
	for _, topic := range topics {
		bodies = append(bodies, notes[topic])
	}
	var batch pgx.Batch // a batch is one transaction
	// Hosts would queue at a topic's lock for each other's disk writes. After a crash they post their notes again anyway.
	batch.Queue(`SELECT set_config('synchronous_commit', 'off', true)`)
	batch.Queue(lockNewTopics, host, topics)
	batch.Queue(dropOtherNotes, host, topics)
	batch.Queue(putNotes, host, topics, bodies)
	return m.Do(ctx, func(ctx context.Context, conn *pgx.Conn) error { return conn.SendBatch(ctx, &batch).Close() })
}

// ReadNotes takes one round trip. The bodies are as their authors wrote them.
func (m *Member) ReadNotes(ctx context.Context, query NoteQuery) (*Notes, error) {
	notes := &Notes{ByTopic: map[string][]Note{}, Heartbeats: map[string]Heartbeat{}}
	var batch pgx.Batch
	batch.Queue(selectNotes, query.Topics).Query(func(rows pgx.Rows) error {
		var topic, body string
		var note Note
		_, err := pgx.ForEachRow(rows, append([]any{&topic, &note.Age, &body}, note.Author.columns()...), func() error {
			note.Body = json.RawMessage(body)
			notes.ByTopic[topic] = append(notes.ByTopic[topic], note)
			return nil
		})
		return err
	})
	batch.Queue(selectHeartbeats, query.Hosts, query.SilentFor, MaxSilent).Query(func(rows pgx.Rows) error {
		var beat Heartbeat
		_, err := pgx.ForEachRow(rows, append(beat.columns(), &beat.Addresses), func() error {
			notes.Heartbeats[beat.Host] = beat
			beat.Addresses = nil
			return nil
		})
		return err
	})
	batch.Queue(`SELECT inet_client_addr()`).QueryRow(func(row pgx.Row) error { return row.Scan(&notes.Client) })
	return notes, m.Do(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		if server, ok := conn.PgConn().Conn().RemoteAddr().(*net.TCPAddr); ok {
			notes.Server = server.AddrPort().Addr().Unmap()
		}
		return conn.SendBatch(ctx, &batch).Close()
	})
}

func (h *Heartbeat) columns() []any {
	return []any{&h.Host, &h.State, &h.Age, &h.Interval, &h.DeadAfter}
}
