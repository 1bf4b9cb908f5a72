package mariadb

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

// The faults that only these servers have.
var (
	BlockedHost = cause.Kind{
		Name:    "host_blocked",
		Meaning: "MariaDB or MySQL has blocked a client's host, after too many connections that broke off before the login.",
		Never:   "A restart",
		Tell:    "One client's address is refused with error 1129, whatever its account. Too many connections refuses everybody.",
		Call:    cause.GetLogs,
	}
	CrashedTable = cause.Kind{
		Name:    "table_crashed",
		Meaning: "A table of MariaDB or MySQL is marked as crashed, or is corrupt. The table is named.",
		Never:   "A restart; a repair, which may drop rows",
		Tell:    "Only the statements on one table fail, and the server's log names it.",
		Call:    cause.GetLogs,
	}
)

// refusal is an error that the server gives its clients, and may log too.
type refusal struct {
	says *lazyregexp.Regexp
	kind cause.Kind
	// summary follows the server's name. It is a template for the groups of says.
	summary string
	// detail adds what the server says when it is asked. It returns false if the refusal is over.
	detail func(c *conn, groups []string) (clause string, holds bool)
	remedy string
}

// quote matches a quotation mark, which a client's log may have escaped.
const quote = `\\?'`

// name matches a quoted name that is safe to put in a statement.
const name = quote + `([\w.%:/@$ -]*)` + quote

// hostName leaves out the start of an error that comes before the login, since PyMySQL cuts its first six characters off.
const hostName = `([\w.:-]+)` + quote

var refusals = []refusal{{
	says: lazyregexp.New(`Access denied for user ` + name + `@` + name + ` to database ` + name), kind: cause.LoginRefused,
	summary: "denies the account '$1'@'$2' access to database $3",
	remedy:  "GRANT the account its rights on that database again, or correct the name of the database in the client's settings.",
}, {
	says: lazyregexp.New(`Access denied for user ` + name + `@` + name), kind: cause.LoginRefused,
	summary: "refuses the login of '$1'@'$2' (access denied)", detail: (*conn).whyDenied,
	remedy: "Make the client's settings agree with the account, or set the account right with ALTER USER or CREATE USER.",
}, {
	says: lazyregexp.New(`this account is locked`), kind: cause.LoginRefused,
	summary: "refuses its client's login, since the account is locked",
	remedy:  "If the lock was not meant, run ALTER USER … ACCOUNT UNLOCK.",
}, {
	says: lazyregexp.New(`Your password has expired|You must (?:SET PASSWORD|reset your password)`), kind: cause.LoginRefused,
	summary: "refuses its client, since the account's password has expired",
	remedy:  "Set a new password with ALTER USER, and exempt a service's account from default_password_lifetime: PASSWORD EXPIRE NEVER.",
}, {
	says: lazyregexp.New(`Unknown database ` + name), kind: cause.LoginRefused,
	summary: "refuses its client's login, since it has no database $1",
	remedy:  "Correct the name of the database in the client's settings, or restore the database.",
}, {
	says: lazyregexp.New(hostName + ` is not allowed to connect to this (?:MariaDB|MySQL)`), kind: cause.LoginRefused,
	summary: "refuses every login from $1, since no account is for that host",
	remedy:  "Create the account for the client's address with CREATE USER. With skip_name_resolve, a host name in an account matches nothing.",
}, {
	says: lazyregexp.New(hostName + ` is blocked because of many connection errors`), kind: BlockedHost,
	summary: "has blocked the host $1, after too many connections from there broke off before the login",
	detail: func(c *conn, _ []string) (string, bool) {
		return "max_connect_errors = " + c.settings["max_connect_errors"], true
	},
	remedy: "Run `mysqladmin flush-hosts`. Then make the port check on that host log in, or raise max_connect_errors.",
}, {
	says: lazyregexp.New(`running with the --(?:super-)?read-only`), kind: cause.ReadOnlyServer,
	summary: "is read-only, so it refuses its client's writes", detail: (*conn).whyReadOnly,
	remedy: "If it is a replica, point the client at the primary. Otherwise run SET GLOBAL read_only = OFF, and take read_only out of its config.",
}, {
	says: lazyregexp.New(`(?:Table|Index for table) ` + name + ` is (?:marked as crashed|corrupt)|Incorrect key file for table ` + name),
	kind: CrashedTable, summary: "cannot use the table $1$2, which has crashed or is corrupt",
	remedy: "Copy the table's files, and then run REPAIR TABLE. Set myisam_recover_options = BACKUP,FORCE, " +
		"or move the table to InnoDB, which survives a crash.",
}}

// anyRefusal matches each of those, and the refusals that the sessions explain.
var anyRefusal = func() *lazyregexp.Regexp {
	patterns := []*lazyregexp.Regexp{saysFull, lazyregexp.New(`'max_user_connections|Lock wait timeout exceeded`)}
	for _, r := range refusals {
		patterns = append(patterns, r.says)
	}
	return lazyregexp.AnyOf(patterns...)
}()

// explainComplaint explains the error that the client has logged.
func (l *look) explainComplaint() *diagnose.Fault {
	if l.Trouble != "" {
		return nil
	}
	return l.explainRefusal(diagnose.Evidence{Source: "its client", Text: l.Client.Complaint})
}

// explainLog is for a client that fails and logs no reason, as WordPress does. The server must go on logging the same refusal.
func (l *look) explainLog() *diagnose.Fault {
	const lately, leastRepeats = time.Minute, 2
	if l.Trouble != "" || l.Client.Waits {
		return nil
	}
	lines := slices.DeleteFunc(l.LoggedWithin(lately, anyRefusal), func(line survey.Line) bool { return ownLogin.MatchString(line.Text) })
	if len(lines) < leastRepeats {
		return nil
	}
	last, said := lines[len(lines)-1], anyRefusal.FindString(lines[len(lines)-1].Text)
	if !slices.ContainsFunc(lines[:len(lines)-1], func(line survey.Line) bool { return strings.Contains(line.Text, said) }) {
		return nil
	}
	fault := l.explainRefusal(diagnose.EvidenceOf(last))
	if fault == nil {
		return nil
	}
	fault.Confidence = incident.Medium
	if fault.Kind == cause.LoginRefused && l.conn != nil {
		// Somebody else may be guessing passwords, so the failing request itself must be seen to be refused.
		before := l.conn.failedLogins()
		l.Repeat()
		if l.conn.failedLogins() <= before {
			return nil
		}
		fault.Confidence = incident.High
	}
	return fault
}

// ownLogin matches the accounts that a greeting and a look try.
var ownLogin = lazyregexp.New(`for user '(hermes-sre'|(root|mysql)'@'localhost')`)

func (l *look) explainRefusal(line diagnose.Evidence) *diagnose.Fault {
	for _, r := range refusals {
		found := r.says.FindStringSubmatchIndex(line.Text)
		if found == nil {
			continue
		}
		summary := l.Label + " " + string(r.says.ExpandString(nil, r.summary, line.Text, found))
		if r.detail != nil && l.conn != nil {
			clause, holds := r.detail(l.conn, r.says.FindStringSubmatch(line.Text))
			if !holds {
				return nil
			}
			if clause != "" {
				summary += ": " + clause
			}
		}
		return &diagnose.Fault{Kind: r.kind, Confidence: incident.High, Summary: summary, Remedy: r.remedy, Evidence: []diagnose.Evidence{line}}
	}
	return nil
}

// failedLogins counts the logins that were refused for their password, or for their database.
func (c *conn) failedLogins() (count int64) {
	for _, counter := range c.optional("SHOW GLOBAL STATUS WHERE variable_name IN ('Aborted_connects', 'Access_denied_errors')") {
		count += counter.number("value")
	}
	return count
}

func (c *conn) whyDenied(groups []string) (string, bool) {
	user, from := groups[1], groups[2]
	accounts, err := c.query(fmt.Sprintf("SELECT host, '%s' LIKE host matches FROM mysql.user WHERE user = '%s'", from, user))
	var hosts []string
	for _, account := range accounts {
		// A name may stand for an address, and a netmask is no pattern.
		if account.number("matches") == 1 || strings.Contains(account["host"], "/") || from == "localhost" && account["host"] == "127.0.0.1" {
			return "the account exists, so the password is wrong, or the account is locked or requires TLS", true
		}
		hosts = append(hosts, account["host"])
	}
	switch {
	case err != nil:
		return "", true
	case len(hosts) == 0:
		return "there is no account of that name", true
	}
	return "the account is only for " + human.List(hosts, 3), true
}

func (c *conn) whyReadOnly([]string) (string, bool) {
	if replicas, _ := c.replicas(); len(replicas) > 0 {
		return "it is a replica of " + replicas[0].primary(), c.isOn("read_only")
	}
	return "read_only is ON, and it follows no primary", c.isOn("read_only")
}
