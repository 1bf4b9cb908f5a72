package mariadb

import (
	"fmt"
	"slices"

	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/database"
	"hermes-sre/internal/text/lazyregexp"
)

// nameHolders is the advice for a lock whose holder had to be guessed.
const nameHolders = "The holder is a guess, so look before you end it. With the plugin metadata_lock_info, MariaDB says who holds a lock."

var saysFull = lazyregexp.New(`Too many connections|\(1040, '`)

// look is one visit to a running server, over one connection.
type look struct {
	*diagnose.Server
	// conn is nil without a login, and err then says why.
	conn     *conn
	err      error
	activity database.Activity
	// sessions is nil if they could be read neither from inside nor from outside.
	sessions *database.Look
}

func begin(server *diagnose.Server) *look {
	l, access := &look{Server: server}, Dialect.AccessTo(server)
	l.conn, l.err = connect(access, diagnose.Memory[logins](server))
	if l.err == nil {
		l.activity, l.err = l.conn.Activity()
	}
	if l.err != nil {
		l.close()
		l.conn = nil
		if !hasNumber(l.err, errTooManyConnections) && !server.ClientLogs(saysFull) {
			return l
		}
		l.activity = access.FullActivity("max_connections")
	}
	l.sessions = database.NewLook(server, Dialect, l.activity)
	return l
}

func (l *look) close() {
	if l.conn != nil {
		l.conn.Close()
	}
}

// noteAccess lists the server among the sources that could not be read, if that is so.
func (l *look) noteAccess() { l.Saw("the sessions of "+l.Label, l.err) }

func explain(server *diagnose.Server) *diagnose.Fault {
	l := begin(server)
	defer l.close()
	if fault := l.explainRecovery(); fault != nil {
		return fault
	}
	l.noteAccess()
	if fault := l.explainComplaint(); fault != nil {
		return fault
	}
	if l.conn != nil {
		l.sessions.CatchQueue(l.conn)
	}
	if l.sessions != nil {
		if fault := l.sessions.Explain(); fault != nil {
			if fault.Kind == database.LockQueue && len(l.sessions.Where(func(s database.Session) bool { return s.Suspects })) > 0 {
				fault.Remedy += " " + nameHolders
			}
			return fault
		}
	}
	if fault := l.explainLog(); fault != nil || l.sessions == nil || l.waitsForSpace() {
		return fault
	}
	return l.sessions.ExplainWait()
}

func explainLoad(server *diagnose.Server) *diagnose.Fault {
	l := begin(server)
	defer l.close()
	l.noteAccess()
	if l.conn == nil {
		return nil
	}
	return l.sessions.ExplainLoad(server.Busy)
}

func health(server *diagnose.Server) (troubles []diagnose.Trouble, err error) {
	l := begin(server)
	defer l.close()
	if l.sessions != nil {
		troubles = l.sessions.Troubles()
	}
	if known := diagnose.Memory[logins](server); known.worked == "" && known.refusal != nil {
		return troubles, fmt.Errorf("%w: %w", detect.ErrFromOutside, l.err)
	}
	if l.conn == nil {
		return troubles, l.err
	}
	l.measureBinaryLogs()
	replicas, err := l.conn.replicas()
	for _, r := range replicas {
		if trouble, ok := r.trouble(server); ok {
			troubles = append(troubles, trouble)
		}
	}
	return troubles, err
}

func inspect(server *diagnose.Server) (lines []string) {
	l := begin(server)
	defer l.close()
	l.noteAccess()
	if fault := l.explainRecovery(); fault != nil {
		lines = append(lines, fault.Summary)
	}
	if l.sessions != nil {
		lines = append(lines, l.sessions.Lines()...)
	}
	if l.conn == nil {
		return lines
	}
	state := "version " + l.conn.settings["version"]
	if l.conn.isOn("read_only") {
		state += ", read-only"
	}
	if l.conn.settings["log_bin_index"] != "" {
		state += fmt.Sprintf(", with binary logs (%s)", l.conn.expiry())
	}
	replicas, err := l.conn.replicas()
	l.Saw("the replication of "+l.Label, err)
	for _, r := range replicas {
		lines = append(lines, r.describe(l.Label))
	}
	for _, r := range l.conn.optional(setAtRunTime) {
		lines = append(lines, fmt.Sprintf("Set by SET GLOBAL, in no file: %s = %s", r["name"], r["value"]))
	}
	return slices.Insert(lines, 0, state)
}

// setAtRunTime leaves out free text, which may hold a secret. MySQL has no such table.
const setAtRunTime = `select lower(variable_name) as name, global_value as value from information_schema.system_variables
where global_value_origin = 'SQL' and variable_type <> 'VARCHAR' order by 1 limit 20`
