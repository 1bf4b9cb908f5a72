package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/lazyregexp"
)

// mistake is a line of a config file that does not load.
type mistake struct {
	File    string
	Line    int
	Setting string
	Error   string
}

// Only a superuser may read these views, and each reading parses the files afresh.
const (
	isSuperuserSQL = `select current_setting('is_superuser')::bool`
	mistakesSQL    = `
select sourcefile, sourceline, coalesce(name, ''), error from pg_file_settings where error is not null and sourcefile is not null
union all select coalesce(to_jsonb(r) ->> 'file_name', current_setting('hba_file')), coalesce(line_number, 0), '', error
	from pg_hba_file_rules r where error is not null`
	// Reading pg_file_settings marks these for our session, whether or not the server has been reloaded.
	awaitRestartSQL = `select name from pg_settings where pending_restart`
)

// mistakes leaves out a valid value that only takes a restart, which the server reports in the same way.
func (c *conn) mistakes() ([]mistake, error) {
	role, _, err := queryOne[struct{ IsSuperuser bool }](c, isSuperuserSQL)
	if err != nil || !role.IsSuperuser {
		return nil, err
	}
	mistakes, err := query[mistake](c, mistakesSQL)
	if len(mistakes) == 0 {
		return nil, err
	}
	pending, err := query[struct{ Name string }](c, awaitRestartSQL)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(mistakes, func(m mistake) bool {
		return slices.ContainsFunc(pending, func(setting struct{ Name string }) bool { return strings.EqualFold(setting.Name, m.Setting) })
	}), nil
}

func (m mistake) String() string {
	if m.Setting != "" {
		return fmt.Sprintf("%s:%d (%s): %s", m.File, m.Line, m.Setting, quoted(m.Error))
	}
	return fmt.Sprintf("%s:%d: %s", m.File, m.Line, quoted(m.Error))
}

const (
	troubleConfig = "config"
	configRemedy  = "Correct that line. The views pg_file_settings and pg_hba_file_rules show such mistakes before a reload or a restart does."
)

var (
	saysReloading   = lazyregexp.New(`received SIGHUP, reloading`)
	saysNotReloaded = lazyregexp.New(`\.conf was not reloaded|contains errors; (no|unaffected) changes were applied`)
)

// checkConfig reports a reload that failed. A mistake that nobody has tried to load may be an edit that is still under way.
func checkConfig(l *look) ([]diagnose.Trouble, error) {
	mistakes, err := l.conn.mistakes()
	if len(mistakes) == 0 {
		return nil, err
	}
	reload, logged := l.LastLogged(lazyregexp.AnyOf(saysReloading, saysNotReloaded))
	failed := logged && saysNotReloaded.MatchString(reload.Text)
	if !failed && !l.IsOpen(troubleConfig) {
		return nil, nil
	}
	first := mistakes[0]
	if line, logged := l.LastLogged(saysBadValue); logged && first.Setting != "" {
		if words := saysBadValue.FindStringSubmatch(line.Text); words[1] == first.Setting {
			first.Error = words[0]
		}
	}
	return []diagnose.Trouble{{
		Name: troubleConfig, Cause: cause.BadConfig, Remedy: configRemedy,
		Text: fmt.Sprintf("%s could not reload its config, and would not start again: there is a mistake in %s", l.Label, first),
	}}, nil
}

func reportConfig(l *look) (lines []string) {
	mistakes, err := l.conn.mistakes()
	l.Saw("the config of "+l.Label, err)
	for _, m := range mistakes[:min(len(mistakes), linesOfAKind)] {
		lines = append(lines, "Does not load: "+m.String())
	}
	return lines
}

// An application may keep a secret in a setting of its own, whose name has a dot.
const overridesQuery = `
select min(concat_ws(' in ', 'role ' || r.rolname, 'database ' || d.datname)), count(*) - 1, setting
from pg_db_role_setting s cross join unnest(s.setconfig) setting
left join pg_roles r on r.oid = s.setrole left join pg_database d on d.oid = s.setdatabase
where split_part(setting, '=', 1) not like '%.%' group by setting order by 2, 1, 3 limit $1`

// reportOverrides lists what ALTER ROLE and ALTER DATABASE have set, which no file shows.
func reportOverrides(l *look) (lines []string) {
	type override struct {
		Scope   string
		Others  int
		Setting string
	}
	overrides, err := query[override](l.conn, overridesQuery, 4*linesOfAKind)
	l.Saw("the settings of the roles of "+l.Label, err)
	for _, each := range overrides {
		scope := cmp.Or(each.Scope, "every role")
		if each.Others > 0 {
			scope += fmt.Sprintf(" and %d more", each.Others)
		}
		lines = append(lines, fmt.Sprintf("Set for %s, in no file: %s", scope, each.Setting))
	}
	return lines
}
