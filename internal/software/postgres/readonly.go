package postgres

import (
	"cmp"
	"fmt"

	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/lazyregexp"
)

var saysReadOnly = lazyregexp.New(
	`cannot execute [A-Za-z ()]+ (in a read-only transaction|during recovery)|cannot set transaction read-write mode`)

// Our own session overrides the setting, so it is looked up where others get it from.
const (
	readOnlyRolesSQL = `
select 'for ' || coalesce(nullif(concat_ws(' in ', 'role ' || rolname, 'database ' || datname), ''), 'all roles')
from pg_db_role_setting left join pg_roles on pg_roles.oid = setrole left join pg_database on pg_database.oid = setdatabase
where exists (select from unnest(setconfig) entry where entry ~* '^default_transaction_read_only=(on|t|y|1)') order by setrole`
	readOnlyFilesSQL = `
select 'in ' || sourcefile || ':' || sourceline from pg_file_settings
where lower(name) = 'default_transaction_read_only' and applied and setting ~* '^(on|t|y|1)'`
)

func explainReadOnly(l *look) *diagnose.Fault {
	refusal, ok := l.refusal(saysReadOnly)
	if !ok {
		return nil
	}
	refuses := fmt.Sprintf("so it refuses the writes of %s: %s", l.Client.Name(), quoted(refusal.words[0]))
	if primary, isReplica := l.primary(); isReplica {
		return refusal.fault(cause.ReadOnlyServer, fmt.Sprintf("%s is a read-only replica of %s, %s", l.Label, primary, refuses),
			"Point the client at the primary, as target_session_attrs=read-write does. "+
				"If this one is meant to take over, make sure that the old primary is down, and run pg_promote().")
	}
	if place := l.whereReadOnly(); place != "" {
		return refusal.fault(cause.ReadOnlyServer, fmt.Sprintf("%s has default_transaction_read_only on %s, %s", l.Label, place, refuses),
			"Once the reason for it is over, reset default_transaction_read_only there. Clients get a role's or a database's setting as they connect.")
	}
	return nil
}

// primary names the server that this one follows, if it is a replica.
func (l *look) primary() (name string, isReplica bool) {
	if l.conn == nil {
		_, isReplica = l.startupAmong(l.Processes)
		return "its primary", isReplica
	}
	state, isReplica, _ := l.conn.standby() // Its client's error is then shown without a reason.
	return cmp.Or(string(state.primary()), "its primary"), isReplica
}

var readOnlyLine = lazyregexp.New(`^default_transaction_read_only\s*=?\s*'?(on|t|y|1)`)

func (l *look) whereReadOnly() string {
	if l.conn != nil {
		for _, sql := range []string{readOnlyFilesSQL, readOnlyRolesSQL} {
			// Only a superuser may read the files.
			if places, _ := query[struct{ Place string }](l.conn, sql); len(places) > 0 {
				return places[0].Place
			}
		}
	} else if place := l.PlaceInConfig(readOnlyLine); place != "" {
		return "in " + place
	}
	return ""
}
