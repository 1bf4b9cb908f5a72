package postgres

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

// late is the default of max_standby_streaming_delay, for which a query on a replica may hold up its replay.
const late = 30 * time.Second

// standby is a replica, as it sees itself.
type standby struct {
	// Streams is set if it is meant to be connected to a primary, and Connected if it is.
	Streams, Connected, Paused bool
	Host                       string
	Port                       int
	Received, Replayed         int64
	// Behind is the age of the last transaction that it has replayed, less the delay that it is meant to keep.
	Behind time.Duration
}

// primary_conninfo may hold a password, so only the address is taken from it.
const standbySQL = `
select conninfo <> '', exists (select from pg_stat_wal_receiver where status = 'streaming'), pg_is_wal_replay_paused(),
	coalesce(substring(conninfo from '(?:^|\s)host=''?([^\s'',]+)'), ''), coalesce(substring(conninfo from '(?:^|\s)port=''?(\d{1,5})')::int, 5432),
	coalesce(pg_last_wal_receive_lsn() - '0/0', 0)::int8, coalesce(pg_last_wal_replay_lsn() - '0/0', 0)::int8,
	now() - coalesce(pg_last_xact_replay_timestamp(), pg_postmaster_start_time())
		- coalesce((select setting::int8 from pg_settings where name = 'recovery_min_apply_delay'), 0) * interval '1 ms'
from coalesce(current_setting('primary_conninfo', true), '') conninfo where pg_is_in_recovery()`

func (c *conn) standby() (state standby, isReplica bool, err error) {
	return queryOne[standby](c, standbySQL)
}

// primary is empty if the address is not known.
func (s standby) primary() survey.Endpoint {
	switch {
	case s.Host == "":
		return ""
	case strings.HasPrefix(s.Host, "/"):
		return survey.Unix(fmt.Sprintf("%s/.s.PGSQL.%d", s.Host, s.Port))
	}
	return survey.TCP(s.Host, uint16(s.Port))
}

const troubleReplication = "replication"

var (
	saysWhyNoStream = lazyregexp.New(`(could not connect to the primary server|could not (receive data from|start) WAL stream|` +
		`highest timeline \d+ of the primary|database system identifier differs|terminating walreceiver due to timeout).*`)
	saysNoPrimary = lazyregexp.New(`Connection refused|No route|timed out|timeout|No such file|unreachable`)
)

// checkStandby compares a replica with the look before, since one that makes headway is neither broken nor stuck.
func checkStandby(l *look) ([]diagnose.Trouble, error) {
	now, isReplica, err := l.conn.standby()
	if !isReplica {
		return nil, err
	}
	past := diagnose.Memory[standby](l.Server)
	before := *past
	*past = now
	seen, pending := before.Replayed > 0, now.Received-now.Replayed
	trouble := diagnose.Trouble{Name: troubleReplication, Cause: cause.ReplicaBehind}
	switch {
	case now.Paused && pending > 0:
		trouble.Text = fmt.Sprintf("the replica %s is late, because its replay is paused: %s of WAL waits", l.Label, human.Bytes(pending))
		trouble.Remedy = "Run pg_wal_replay_resume() once the reason for the pause is over."
	case now.Streams && !now.Connected && (!seen || now.Replayed == before.Replayed):
		l.describeBrokenStream(&trouble, now)
	case pending > 0 && now.Behind > late && (!seen || now.Replayed < before.Received):
		trouble.Text = fmt.Sprintf("the replica %s is %s late: %s of WAL waits to be replayed",
			l.Label, human.Duration(now.Behind), human.Bytes(pending))
		trouble.Remedy = "Look for a long query on it, which holds up replay for as long as max_standby_streaming_delay allows, or for a slow disk."
	default:
		return nil, nil
	}
	return []diagnose.Trouble{trouble}, nil
}

func (l *look) describeBrokenStream(trouble *diagnose.Trouble, state standby) {
	trouble.Text = fmt.Sprintf("the replica %s receives no WAL from %s", l.Label, cmp.Or(string(state.primary()), "its primary"))
	trouble.Remedy = "Bring the primary back, or correct primary_conninfo and primary_slot_name. Until then the replica serves old data."
	trouble.Lasting = brief
	lines := l.LoggedWithin(2*late, saysWhyNoStream)
	if len(lines) == 0 {
		return
	}
	// It tries again every few seconds, so the first of its recent failures shows that the trouble has lasted.
	trouble.Since = lines[0].At
	reason := saysWhyNoStream.FindString(lines[len(lines)-1].Text)
	if at := strings.LastIndex(reason, "FATAL: "); at >= 0 {
		reason = strings.TrimSpace(reason[at+len("FATAL: "):])
	}
	trouble.Text += ": " + quoted(reason)
	switch {
	case strings.Contains(reason, "has already been removed"):
		trouble.Remedy = "Rebuild the replica from a new base backup. A replication slot or wal_keep_size makes the primary keep what it needs."
	case saysNoPrimary.MatchString(reason) && len(l.Processes) > 0:
		trouble.Behind = state.primary()
	}
}

// follower is a replica, as its primary sees it.
type follower struct {
	Name, Address, State string
	// Pending is the WAL that it has not replayed.
	Pending int64
	// Silent is the time since its last word, and the lags are how long it takes to store and to replay what is written.
	Silent, FlushLag, ReplayLag time.Duration
}

// A backup's stream reports no replay. The column reply_time exists from version 12.
const followersSQL = `
select application_name, coalesce(host(client_addr), ''), state, greatest(` + endOfLog + ` - replay_lsn, 0)::int8,
	coalesce(now() - (to_jsonb(r) ->> 'reply_time')::timestamptz, '0'), coalesce(flush_lag, '0'), coalesce(replay_lag, '0')
from pg_stat_replication r where replay_lsn is not null order by 1, 2`

func (f follower) String() string {
	return fmt.Sprintf("%s at %s", f.Name, cmp.Or(f.Address, "a local socket"))
}

func checkFollowers(l *look) (troubles []diagnose.Trouble, err error) {
	followers, err := query[follower](l.conn, followersSQL)
	for _, f := range followers {
		behind := max(f.Silent, f.FlushLag, f.ReplayLag)
		if f.Pending == 0 || behind <= late || (f.Silent <= late && l.speaksForItself(f.Address)) {
			continue
		}
		trouble := diagnose.Trouble{
			Name: "replica " + f.String(), Cause: cause.ReplicaBehind,
			Text: fmt.Sprintf("the replica %s is %s behind %s, with %s of WAL to replay",
				f, human.Duration(behind), l.Label, human.Bytes(f.Pending)),
			Remedy: "Look at the replica's disk, network and long queries (max_standby_streaming_delay), and whether its replay is paused.",
		}
		// One that stores all it gets loses nothing, and may be late on purpose.
		if max(f.Silent, f.FlushLag) <= late {
			trouble.Severity = incident.P3
		}
		troubles = append(troubles, trouble)
	}
	return troubles, err
}

// speaksForItself reports whether the replica at an address is watched here too. Its own report says more, and one is enough.
func (l *look) speaksForItself(address string) bool {
	from, err := netip.ParseAddr(address)
	machine := l.Survey()
	_, inContainer := machine.ContainerAt(from)
	if err == nil && !machine.IsOwn(from) && !inContainer {
		return false
	}
	return slices.ContainsFunc(l.Siblings(), func(other program.Instance) bool {
		_, isReplica := l.startupAmong(other.Processes)
		return isReplica
	})
}

func reportReplication(l *look) (lines []string) {
	state, isReplica, err := l.conn.standby()
	l.Saw("the replication of "+l.Label, err)
	if isReplica {
		lines = append(lines, fmt.Sprintf("A replica of %s: streaming %t, paused %t, %s of WAL waits to be replayed",
			cmp.Or(string(state.primary()), "an archive"), state.Connected, state.Paused, human.Bytes(state.Received-state.Replayed)))
	}
	followers, err := query[follower](l.conn, followersSQL)
	l.Saw("the replication of "+l.Label, err)
	for _, f := range followers[:min(len(followers), linesOfAKind)] {
		lines = append(lines, fmt.Sprintf("Replica %s: %s, %s and %s behind", f, f.State, human.Bytes(f.Pending), human.Duration(f.ReplayLag)))
	}
	return lines
}
