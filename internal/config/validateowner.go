package config

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/match"
)

const (
	longestCheck   = 10 * 60 // seconds
	longestRunbook = 6 * 60 * 60
	longestJobAge  = 2 * 366 * 24 // hours
	longestAbout   = 200          // characters
)

var (
	ownName     = lazyregexp.New(`^[\pL\pN_]([\pL\pM\pN_.@:+ -]{0,58}[\pL\pM\pN_.+-])?$`)
	accountName = lazyregexp.New(`^\w[\w.@$\\-]*$`)
)

// OwnName is the shape of the name of a check, a job or a runbook.
func OwnName(value string) string {
	switch {
	case value == "":
		return "is missing; each entry needs one, such as backup"
	case !ownName.MatchString(value):
		return fmt.Sprintf("must be at most 60 letters, digits, spaces, dots and dashes, not %s", Quoted(value))
	}
	return ""
}

func isAccount(value string) string {
	if value != "" && !accountName.MatchString(value) {
		return "must be the name or the number of one user, with no group, not " + Quoted(value)
	}
	return ""
}

// names checks the names of one list, and collects them.
type names struct {
	list string
	all  []string
}

// add returns the setting of the entry.
func (n *names) add(r *Report, name string) string {
	setting := Item(n.list, len(n.all))
	r.Check(setting+".name", name, OwnName)
	if first := slices.Index(n.all, name); first >= 0 && name != "" {
		r.Fail(setting+".name", "is %s, as on line %d; give each a name of its own", Quoted(name), r.lineOf(Item(n.list, first)+".name"))
	}
	n.all = append(n.all, name)
	return setting
}

func (s Schema) validateOwn(r *Report, c *Config) {
	checks, jobs, runbooks := names{list: "checks"}, names{list: "jobs"}, names{list: "runbooks"}
	for _, check := range c.Checks {
		check.validate(r, checks.add(r, check.Name))
	}
	for _, job := range c.Jobs {
		job.validate(r, jobs.add(r, job.Name))
	}
	for _, runbook := range c.Runbooks {
		setting := runbooks.add(r, runbook.Name)
		runbook.validate(r, setting)
		when := runbook.When
		for _, condition := range []struct {
			key, value string
			rule       Rule
		}{
			{"check", when.Check, refersTo("check", checks.all)},
			{"job", when.Job, refersTo("job", jobs.all)},
			{"probe", when.Probe, c.refersToProbe},
			{"cause", when.Cause, s.refersToCause},
			{"culprit", when.Culprit, Glob},
		} {
			name := setting + ".when." + condition.key
			if condition.value != "" {
				r.Check(name, condition.value, Glob, condition.rule)
			} else if r.lines[name] != 0 {
				r.Fail(name, "is empty, so the runbook would run for more than was meant; give it a value, or remove it")
			}
		}
	}
}

func (c Check) validate(r *Report, setting string) {
	c.Command.validate(r, setting+".command")
	r.Between(setting+".every_seconds", float64(c.Every), shortestWait, secondsPerDay)
	r.Between(setting+".timeout_seconds", float64(c.Timeout), shortestWait, longestCheck)
	r.Check(setting+".user", c.User, isAccount)
	r.Check(setting+".service", c.Service, OneName, notGlob)
}

func (j Job) validate(r *Report, setting string) {
	switch {
	case j.File != "" && j.Unit != "":
		r.Fail(setting+".unit", "and file are both given; keep one, or make two jobs to watch both")
	case j.User != "" && !j.IsReported():
		r.Fail(setting+".user", "says who may report with `hermes-sre job run`, which a job with a file or a unit does not use; remove it")
	case j.MinBytes != 0 && j.File == "":
		r.Fail(setting+".min_bytes", "needs a file to measure; add file, or remove it")
	case j.File != "":
		r.Check(setting+".file", j.File, Absolute, Glob, isPlainGlob)
	}
	r.Check(setting+".unit", j.Unit, OneName, notGlob, isService)
	r.Check(setting+".user", j.User, isAccount)
	r.Between(setting+".min_bytes", j.MinBytes, 0, 1<<60)
	if age := setting + ".max_age_hours"; j.MaxAgeHours == 0 {
		r.Fail(age, "is missing; say how long ago the job may last have succeeded, such as 26 for a daily one")
	} else {
		r.Between(age, j.MaxAgeHours, 0, longestJobAge)
	}
}

func (b Runbook) validate(r *Report, setting string) {
	b.Command.validate(r, setting+".command")
	r.Between(setting+".timeout_seconds", float64(b.Timeout), shortestWait, longestRunbook)
	r.Check(setting+".user", b.User, isAccount)
	if len([]rune(b.About)) > longestAbout {
		r.Fail(setting+".about", "is longer than %d characters; say in one sentence what the runbook does", longestAbout)
	}
}

func notGlob(value string) string {
	if match.IsGlob(value) {
		return "must be one exact name, not the glob " + Quoted(value)
	}
	return ""
}

func isService(value string) string {
	if value != "" && path.Ext(host.UnitName(value)) != ".service" {
		return "must be a service or its timer, not " + Quoted(value)
	}
	return ""
}

// isPlainGlob refuses what only a shell would expand, since it would silently match no file or too few.
func isPlainGlob(value string) string {
	if strings.Contains(value, "**") || strings.ContainsAny(value, "{$`") {
		return fmt.Sprintf("has **, braces or a variable in %s, which are not expanded; write * for the part of a name that changes", Quoted(value))
	}
	return ""
}

// refersTo requires a name among the choices, or a glob that matches one.
func refersTo(kind string, choices []string) Rule {
	return func(value string) string {
		switch {
		case slices.ContainsFunc(choices, func(choice string) bool { return choice == value || match.Name(value, choice) }):
			return ""
		case len(choices) == 0:
			return fmt.Sprintf("has %s, but there is no %s; add one under %[2]ss, or remove this", Quoted(value), kind)
		}
		return Among(kind, choices)(value)
	}
}

func (s Schema) refersToCause(value string) string {
	complaint := refersTo("cause", s.Causes)(value)
	if complaint != "" && nearest(value, s.Causes) == "" {
		return fmt.Sprintf("has the unknown cause %s; write the cause.kind of an incident, as docs/faults.md lists them", Quoted(value))
	}
	return complaint
}

// refersToProbe cannot judge probes that are discovered. It shows no URL, which may hold a token.
func (c *Config) refersToProbe(value string) string {
	if c.Probes == nil || slices.ContainsFunc(c.Probes, func(probe Probe) bool { return probe.IsCalled(value) }) {
		return ""
	}
	return fmt.Sprintf("has %s, which matches no probe; write the name or the url of one", Quoted(value))
}

// IsCalled reports whether an entry is the probe's name or its URL, or a glob of those.
func (p Probe) IsCalled(entry string) bool {
	return strings.TrimSuffix(entry, "/") == strings.TrimSuffix(p.URL, "/") || match.Name(entry, p.URL) || (p.Name != "" && match.Name(entry, p.Name))
}

// normaliseOwn takes a job's timer for the service that it starts.
func (c *Config) normaliseOwn() {
	for n, job := range c.Jobs {
		if job.Unit != "" {
			c.Jobs[n].Unit = host.UnitName(strings.TrimSuffix(job.Unit, ".timer"))
		}
	}
	for n, runbook := range c.Runbooks {
		c.Runbooks[n].When.Cause = strings.ToLower(runbook.When.Cause)
		c.Runbooks[n].About = strings.Join(strings.Fields(runbook.About), " ")
	}
}

// warnOfOwn finds the checks, jobs and runbooks that cannot work on a machine.
func (c *Config) warnOfOwn(ctx context.Context, r *Report, machine host.Observer) {
	hasUser := func(setting, user string) bool {
		_, err := machine.UserID(user)
		if err != nil {
			r.Warn(setting+".user", "cannot be used: %v", err)
		}
		return err == nil
	}
	warnOfCommand := func(setting string, command host.Command) {
		if !hasUser(setting, command.User) {
			return
		}
		// A user who validates the file need not have the rights of the watchdog.
		if err := machine.Executable(command); err != nil && !errors.Is(err, fs.ErrPermission) {
			r.Warn(setting+".command", "cannot be run: %v", err)
		}
	}
	warnOfUnit := func(setting, unit string) {
		if complaint := unitExists(ctx, machine)(unit); complaint != "" {
			r.Warn(setting, "%s", complaint)
		}
	}
	for n, check := range c.Checks {
		warnOfCommand(Item("checks", n), check.Request())
		if check.Service != "" && !MatchAny(c.WatchedContainers, check.Service) {
			warnOfUnit(Item("checks", n)+".service", check.Service)
		}
	}
	for n, runbook := range c.Runbooks {
		warnOfCommand(Item("runbooks", n), runbook.Request())
	}
	for n, job := range c.Jobs {
		switch setting := Item("jobs", n); {
		case job.IsReported():
			hasUser(setting, job.Reporter())
		case job.Unit != "":
			warnOfUnit(setting+".unit", job.Unit)
		case pathExists(ctx, machine, host.Directory)(path.Dir(job.File)) != "":
			r.Warn(setting+".file", "lies in %s, which matches no directory on this host; check the path", Quoted(path.Dir(job.File)))
		}
	}
}
