package postgres

import (
	"cmp"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/lazyregexp"
)

// A client that logs JSON puts a backslash before each quote.
const quotedName = `\\?"([^"\\]*)\\?"`

var (
	saysHBARefuses = lazyregexp.New(
		`(pg_hba\.conf rejects connection|no pg_hba\.conf entry) for host ` + quotedName + `, user ` + quotedName + `, database ` + quotedName +
			`(, (?:no encryption|SSL off))?`)
	saysWrongLogin = lazyregexp.New(`\b(password|Peer|Ident|LDAP|PAM|GSSAPI|RADIUS|certificate) ` +
		`authentication failed for user ` + quotedName + `|fe_sendauth: no password supplied`)
	saysNoAccount = lazyregexp.New(`\b(role|database) ` + quotedName +
		` (does not exist|is not permitted to log in|is not currently accepting connections)|permission denied for database`)

	// The server tells the client only that its login failed, and keeps the reason for the log.
	saysWhyNoLogin = lazyregexp.New(`(?:Role|User) "([^"]*)" (does not exist|has an expired password|has no password assigned)`)
	saysRuleUsed   = lazyregexp.New(`Connection matched (?:file "[^"]*"|pg_hba\.conf) line (\d+)`)
)

// explainRejection explains a client that may not log in.
func explainRejection(l *look) *diagnose.Fault {
	refusal, ok := l.refusal(lazyregexp.AnyOf(saysHBARefuses, saysWrongLogin, saysNoAccount))
	if !ok {
		return nil
	}
	text, opening := refusal.words[0], fmt.Sprintf("%s refuses the login of %s: ", l.Label, l.Client.Name())
	if words := saysHBARefuses.FindStringSubmatch(text); words != nil {
		from := attempt{host: words[2], user: words[3], database: words[4], plain: words[5] != ""}
		reason := "no line of pg_hba.conf allows " + from.String()
		if words[1] != "no pg_hba.conf entry" {
			reason = l.ruleThatRejects(from) + " rejects " + from.String()
		}
		return refusal.fault(cause.LoginRefused, opening+reason,
			"Put a line for that database, user and address into pg_hba.conf, above any that rejects it, and reload the server.")
	}
	if words := saysWrongLogin.FindStringSubmatch(text); words != nil {
		return refusal.fault(cause.LoginRefused, opening+quoted(text)+l.whyNoLogin(words[2]),
			"Make the client's user and password agree with the role (ALTER ROLE with PASSWORD or VALID UNTIL), and with its method in pg_hba.conf.")
	}
	return refusal.fault(cause.LoginRefused, opening+quoted(text),
		"Correct the user or the database in the client's settings. Or create them, with LOGIN for the role and CONNECT on the database.")
}

// whyNoLogin reads the lines that follow a user's last failed login in the log.
func (l *look) whyNoLogin(user string) (clause string) {
	lines := l.Log(lazyregexp.AnyOf(saysWrongLogin, saysWhyNoLogin, saysRuleUsed))
	for n, line := range slices.Backward(lines) {
		failed := saysWrongLogin.FindStringSubmatch(line.Text)
		if failed == nil || failed[2] != user {
			continue
		}
		details := line.Text
		for _, later := range lines[n+1 : min(n+3, len(lines))] {
			details += "\n" + later.Text
		}
		if why := saysWhyNoLogin.FindStringSubmatch(details); why != nil && why[1] == user {
			return ", because the role " + why[2]
		}
		if failed[1] == "password" {
			clause = ", so its password is wrong"
		}
		if rule := saysRuleUsed.FindStringSubmatch(details); rule != nil {
			clause += fmt.Sprintf(" (pg_hba.conf:%s applies)", rule[1])
		}
		break
	}
	return clause
}

// attempt is a login, as pg_hba.conf sees it.
type attempt struct {
	host, user, database string
	plain                bool // without TLS
}

func (a attempt) String() string {
	text := fmt.Sprintf("user %s from %s to database %s", a.user, a.host, a.database)
	if a.plain {
		text += " without TLS"
	}
	return text
}

// rule is a line of pg_hba.conf that rejects.
type rule struct {
	File             string
	Line             int
	Type             string
	Databases, Users []string
	// Mask is empty unless the address is in numbers.
	Address, Mask string
}

// The column file_name exists from version 16.
const rejectingRulesSQL = `
select coalesce(to_jsonb(r) ->> 'file_name', current_setting('hba_file')), line_number, type, database, user_name,
	coalesce(address, ''), coalesce(netmask, '')
from pg_hba_file_rules r where auth_method = 'reject'`

// ruleThatRejects names the first line that fits a login which is known to have been rejected.
func (l *look) ruleThatRejects(login attempt) string {
	if l.conn != nil {
		rules, _ := query[rule](l.conn, rejectingRulesSQL) // Only a superuser may read them.
		if at := slices.IndexFunc(rules, func(r rule) bool { return r.mayCover(login) }); at >= 0 {
			return fmt.Sprintf("%s:%d", rules[at].File, rules[at].Line)
		}
	}
	return cmp.Or(l.PlaceInConfig(lazyregexp.New(
		`^(local|host\w*)\s+\S*\b(all|`+regexp.QuoteMeta(login.database)+`)\b\S*\s+\S*\b(all|`+regexp.QuoteMeta(login.user)+`)\b[^#]*\sreject\b`)),
		"a line of pg_hba.conf")
}

// mayCover gives a group, a pattern or a host's name the benefit of the doubt.
func (r rule) mayCover(login attempt) bool {
	names := func(list []string, name string) bool {
		return slices.ContainsFunc(list, func(entry string) bool {
			return entry == name || entry == "all" || strings.HasPrefix(entry, "same") || strings.IndexAny(entry, "+/") == 0
		})
	}
	wrongType := (r.Type == "local") != (login.host == "[local]") || (r.Type == "hostssl" && login.plain)
	if wrongType || !names(r.Databases, login.database) || !names(r.Users, login.user) {
		return false
	}
	address, mask := net.ParseIP(r.Address), net.ParseIP(r.Mask)
	if address == nil || mask == nil {
		return true
	}
	if mask.To4() != nil {
		mask = mask.To4()
	}
	network := net.IPNet{IP: address, Mask: net.IPMask(mask)}
	return network.Contains(net.ParseIP(login.host))
}
