package mariadb

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/DataDog/go-sqllexer"

	"hermes-sre/internal/software/database"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	mariaDBProcesses = `SELECT id, user, host, db, command, time, state, left(info, 2000) info, tid, query_id FROM information_schema.processlist`
	// plainProcesses needs no temporary table, so it works on a full disk too.
	plainProcesses = "SHOW FULL PROCESSLIST"

	transactionsQuery = `SELECT trx_mysql_thread_id id, trx_rows_modified modified, trx_state state,
		unix_timestamp() - unix_timestamp(convert_tz(trx_started, 'SYSTEM', @@time_zone)) age FROM information_schema.innodb_trx`
	threadsQuery = `SELECT t.processlist_id id, t.thread_os_id tid, left(s.sql_text, 2000) statement FROM performance_schema.threads t
		LEFT JOIN performance_schema.events_statements_current s ON s.thread_id = t.thread_id WHERE t.processlist_id IS NOT NULL`
	programsQuery = `SELECT processlist_id id, attr_name name, attr_value value FROM performance_schema.session_connect_attrs
		WHERE attr_name IN ('program_name', '_pid')`
	accountsQuery = `SELECT user name, sum(max_user_connections) most FROM mysql.user GROUP BY user
		HAVING min(max_user_connections) > 0`
)

var (
	// dumpStatement is how the dump programs read a table.
	dumpStatement = lazyregexp.New(`^SELECT /\*!40001 SQL_NO_CACHE \*/`)
	// waitingState is the state of a statement that waits for any lock but a row's.
	waitingState = lazyregexp.New(`^Waiting for (.*lock|table flush)$`)
)

// session is the model's session, with what else the server says of it.
type session struct {
	database.Session
	// doing is the server's own word for its state.
	doing  string
	thread int
}

// Activity implements database.Conn.
func (c *conn) Activity() (database.Activity, error) {
	sessions, err := c.sessions()
	if err != nil {
		return database.Activity{}, err
	}
	return database.Activity{Source: "processlist", Sessions: modelOf(sessions), Limits: c.limits(sessions)}, nil
}

func modelOf(sessions []*session) []database.Session {
	model := make([]database.Session, len(sessions))
	for n, s := range sessions {
		model[n] = s.Session
	}
	return model
}

func (c *conn) sessions() ([]*session, error) {
	if err := c.listProcesses(); err != nil {
		return nil, err
	}
	// This query needs the PROCESS privilege, without which the list holds only the account's own sessions.
	transactions, err := c.query(transactionsQuery)
	if err != nil && !hasNumber(err, errsOfAFullDisk...) {
		return nil, err
	}
	var sessions []*session
	byID := map[int64]*session{}
	for _, process := range c.processes {
		if process["id"] != c.settings["id"] {
			s := c.sessionOf(process)
			sessions, byID[s.ID] = append(sessions, s), s
		}
	}
	rowWaits := false
	for _, transaction := range transactions {
		rowWaits = rowWaits || transaction["state"] == "LOCK WAIT"
		if transaction.number("id") == 0 && byID[0] == nil {
			byID[0] = detached(transaction)
			sessions = append(sessions, byID[0])
		}
		if s := byID[transaction.number("id")]; s != nil {
			s.addTransaction(transaction)
		}
	}
	c.addInstruments(byID)
	c.addThreads(sessions)
	if rowWaits {
		c.addRowWaits(byID)
	}
	c.addTableWaits(sessions)
	return sessions, nil
}

func (c *conn) listProcesses() (err error) {
	if c.isMariaDB() {
		c.processes, err = c.query(mariaDBProcesses)
	}
	if !c.isMariaDB() || hasNumber(err, errsOfAFullDisk...) {
		c.processes, err = c.query(plainProcesses)
	}
	return err
}

// process returns a session's row in the latest list, or nil.
func (c *conn) process(id int64) row {
	if at := slices.IndexFunc(c.processes, func(process row) bool { return process.number("id") == id }); at >= 0 {
		return c.processes[at]
	}
	return nil
}

func (c *conn) sessionOf(process row) *session {
	s := &session{doing: process["state"], thread: int(process.number("tid")), Session: database.Session{
		ID: process.number("id"), User: process["user"], Database: process["db"], Role: roleOf(process),
		State: database.Active, For: process.seconds("time"), Query: withoutLiterals(process["info"]), Address: addressOf(process["host"]),
	}}
	// A number is used again only after a restart.
	hash := fnv.New32a()
	fmt.Fprint(hash, process["user"], process["host"])
	if len(c.Processes) > 0 {
		fmt.Fprint(hash, c.Processes[0].StartTicks)
	}
	s.Mark = uint64(hash.Sum32())
	switch {
	case process["command"] == "Sleep":
		// Outside a transaction, it may hold table locks under which it has changed tables that cannot roll back.
		s.State, s.Wrote = database.Idle, true
	case s.doing == "Writing to net" || s.doing == "Sending to client":
		s.Awaits = "its client to read the result"
	case s.doing == "User sleep":
		s.Awaits = "SLEEP to end"
	case s.doing == "User lock":
		s.State, s.Lock = database.Waiting, database.VoluntaryLock
	case waitingState.MatchString(s.doing):
		s.State, s.Lock = database.Waiting, database.TableLock
	}
	return s
}

func withoutLiterals(statement string) string {
	const longest = 2000
	return database.WithoutLiterals(statement[:min(len(statement), longest)], sqllexer.DBMSMySQL)
}

func roleOf(process row) database.Role {
	command, user := process["command"], process["user"]
	switch {
	case strings.HasPrefix(command, "Binlog Dump") || strings.HasPrefix(command, "Slave_") || user == "system user" && command != "Daemon":
		return database.Replication
	case command == "Daemon" || user == "event_scheduler":
		return database.Background
	case dumpStatement.MatchString(process["info"]):
		return database.Backup
	}
	return ""
}

// addressOf reads "host:port". Unless skip_name_resolve is set the host is a name, and only the port is kept.
func addressOf(host string) netip.AddrPort {
	at := strings.LastIndexByte(host, ':')
	if at < 0 {
		return netip.AddrPort{}
	}
	name, port := strings.Trim(host[:at], "[]"), host[at+1:]
	if _, err := netip.ParseAddr(name); err != nil {
		name = "0.0.0.0"
	}
	address, _ := netip.ParseAddrPort(net.JoinHostPort(name, port))
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}

// detached stands for the transactions that have no connection: prepared ones, and those that recovery rolls back.
func detached(transaction row) *session {
	if transaction["state"] == "ROLLING BACK" {
		return &session{Session: database.Session{Role: database.Background, State: database.Active}}
	}
	return &session{Session: database.Session{Role: database.Prepared, State: database.Idle, For: transaction.seconds("age")}}
}

func (s *session) addTransaction(transaction row) {
	// An age of zero would mean that there is no transaction.
	s.TransactionAge = max(transaction.seconds("age"), s.For, 1)
	s.Wrote = transaction.number("modified") > 0
	switch {
	case s.State == database.Idle:
		s.State = database.IdleInTransaction
	case transaction["state"] == "LOCK WAIT":
		s.State, s.Lock = database.Waiting, database.RowLock
	}
}

// addInstruments adds what only performance_schema knows. MySQL has it on by default, and MariaDB off.
func (c *conn) addInstruments(byID map[int64]*session) {
	if !c.isOn("performance_schema") {
		return
	}
	for _, thread := range c.optional(threadsQuery) {
		if s := byID[thread.number("id")]; s != nil {
			s.thread = cmp.Or(s.thread, int(thread.number("tid")))
			if s.Query == "" {
				s.Query = withoutLiterals(thread["statement"])
			}
		}
	}
	for _, attribute := range c.optional(programsQuery) {
		switch s := byID[attribute.number("id")]; {
		case s == nil:
		case attribute["name"] == "_pid":
			s.ClaimedPID = int(attribute.number("value"))
		default:
			s.setApplication(attribute["value"])
		}
	}
}

func (s *session) setApplication(name string) {
	s.Application = name
	if s.Role == "" && slices.Contains(backups, name) {
		s.Role = database.Backup
	}
}

// limits lists the bound on all connections, and those on the accounts that are in use.
func (c *conn) limits(sessions []*session) []database.Limit {
	limits := []database.Limit{{Setting: "max_connections = " + c.settings["max_connections"], Max: int(c.settings.number("max_connections"))}}
	own := map[string]int64{}
	for _, account := range c.optional(accountsQuery) {
		own[account["name"]] = account.number("most")
	}
	for _, s := range sessions {
		most := cmp.Or(own[s.User], c.settings.number("max_user_connections"))
		listed := slices.ContainsFunc(limits, func(l database.Limit) bool { return l.User == s.User })
		if most > 0 && !listed && s.User != "root" && s.User != "unauthenticated user" && s.Role == "" {
			limits = append(limits, database.Limit{Setting: fmt.Sprintf("max_user_connections = %d", most), Max: int(most), User: s.User})
		}
	}
	return limits
}

// Cancel implements database.Conn. MariaDB can name the very statement, so that one which began meanwhile is spared.
func (c *conn) Cancel(s database.Session) error {
	statement := fmt.Sprintf("KILL QUERY %d", s.ID)
	if id := c.process(s.ID).number("query_id"); id != 0 {
		statement = fmt.Sprintf("KILL QUERY ID %d", id)
	}
	_, err := c.query(statement)
	return err
}

// End implements database.Conn.
func (c *conn) End(s database.Session) error {
	_, err := c.query(fmt.Sprintf("KILL CONNECTION %d", s.ID))
	return err
}
