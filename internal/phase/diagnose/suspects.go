package diagnose

import (
	"path"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/knowngood"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/lazyregexp"
)

// This file picks, among all that differs from what ran well, the changes that bear on a fault. blame.go words them,
// and goback.go plans the way back.

// onsetSlack allows for the time that a poll takes, since a symptom is dated by the start of its poll.
const onsetSlack = 2 * time.Second

// bearing is how closely a change is tied to a fault.
type bearing int

const (
	unrelated  bearing = iota
	coincident         // it came just before a fault that has other common causes
	implicated         // the evidence names it, or the fault is of a kind that changes bring about
)

// suspect is a change that came just before a fault.
type suspect struct {
	knowngood.Difference
	bearing bearing
	// load is when the service took it up. It is zero if that was not seen.
	load knowngood.Load
	// earlier is the reversal of the very same edit, if there was one lately.
	earlier *knowngood.Reversal
}

// lead holds the suspects of one unit or container.
type lead struct {
	owner node
	// runner is the program on the fault's path that the owner supervises, or else the owner.
	runner   node
	record   *knowngood.Record
	good     *knowngood.Version
	suspects []suspect
}

func (l lead) bearing() bearing { return l.suspects[0].bearing }

// fault is a finding as far as it is known before changes are weighed.
type fault struct {
	explained
	symptoms []incident.Symptom
	onset    time.Time
	blame    *blame
}

func (s *scene) faultOf(best explained, symptoms []incident.Symptom) fault {
	f := fault{best, symptoms, s.onsetOf(best.symptom), new(blame)}
	for _, symptom := range symptoms {
		// A new process dates a symptom by its own first poll, and only the incident knows better.
		for _, i := range s.Open {
			if at := slices.IndexFunc(i.Symptoms, func(known incident.Symptom) bool { return known.Key() == symptom.Key() }); at >= 0 {
				symptom = i.Symptoms[at]
			}
		}
		if symptom.Since.Before(f.onset) && (symptom.Kind != incident.ServerTrouble || len(symptoms) == 1) {
			f.onset = symptom.Since
		}
	}
	return f
}

func (f fault) probe() (incident.Symptom, bool) {
	at := slices.IndexFunc(f.symptoms, func(symptom incident.Symptom) bool { return symptom.Kind.Spec().Start == incident.AtProbe })
	if at < 0 {
		return incident.Symptom{}, false
	}
	return f.symptoms[at], true
}

// leads lists the services on a fault's path that have suspects, the most implicated and then the deepest first.
func (s *scene) leads(f fault) []lead {
	var leads []lead
	for _, owner := range slices.Backward(s.servicesOn(f)) {
		if found := s.leadAt(owner, f); len(found.suspects) > 0 {
			leads = append(leads, found)
		}
	}
	slices.SortStableFunc(leads, func(a, b lead) int { return int(b.bearing() - a.bearing()) })
	return leads
}

func (s *scene) servicesOn(f fault) (owners []node) {
	for _, n := range append(slices.Clone(f.path), f.root) {
		n = s.ownerOf(n)
		if (n.kind == unitNode || n.kind == containerNode) && !slices.Contains(owners, n) {
			owners = append(owners, n)
		}
	}
	return owners
}

func (s *scene) leadAt(owner node, f fault) lead {
	subject := owner.id
	if owner.kind == containerNode {
		subject = knowngood.OfContainer(owner.id)
	}
	found := lead{owner: owner, runner: owner, record: s.Archive.Record(subject)}
	for _, n := range f.path {
		if n.kind == childNode && s.ownerOf(n) == owner {
			found.runner = n
		}
	}
	found.good = found.record.Latest()
	if found.good == nil {
		return found
	}
	differences := s.versions.Since(found.record, found.good)
	// With no probe to vouch for it, a version that has only just been recorded may be the very cause.
	_, probed := f.probe()
	unproven := found.good.Since.After(f.onset) || !probed && f.onset.Sub(found.good.LoadedAt) < provingTime
	if count := len(found.record.Versions); len(differences) == 0 && unproven && count > 1 {
		found.good = &found.record.Versions[count-2]
		differences = s.versions.Since(found.record, found.good)
	}
	for _, d := range differences {
		each := suspect{Difference: f.withNamedLineFirst(d)}
		if found.runner != owner && d.Kind() != knowngood.Image && !s.isOfChild(found.runner, d) {
			continue
		}
		each.load, _ = s.versions.LoadOf(found.runner.id, d)
		if earlier := s.Archive.Earlier(d); earlier != nil && d.At.After(earlier.At) && d.At.Sub(earlier.At) < sameEditReturns {
			each.earlier = earlier
		}
		if !d.Cosmetic() && s.cameJustBefore(found.runner, each, f) {
			each.bearing = s.bearingOf(owner, each, f)
		}
		if each.bearing != unrelated {
			found.suspects = append(found.suspects, each)
		}
	}
	slices.SortStableFunc(found.suspects, func(a, b suspect) int { return a.rank(f) - b.rank(f) })
	return found
}

// isOfChild reports whether a change to what a supervisor runs with is about one of its programs, and not about another.
func (s *scene) isOfChild(runner node, d knowngood.Difference) bool {
	c := s.children[runner]
	if d.Kind() == knowngood.Release || d.Kind() == knowngood.Place {
		return slices.ContainsFunc(append([]string{c.Directory}, c.Command...), func(name string) bool {
			return path.IsAbs(name) && s.versions.LeadsThrough(name, d.Path())
		})
	}
	for where, line := range s.ConfigLines(s.ownerOf(runner).id) {
		if fileOf(where) == d.Path() && strings.Contains(line, c.Name) {
			return true
		}
	}
	return false
}

// rank puts first the suspect that a summary should name.
func (c suspect) rank(f fault) int {
	switch {
	case c.bearing != implicated:
		return 3
	case c.Kind() == knowngood.Release:
		return 0
	case f.names(c.Difference):
		return 1
	}
	return 2
}

func (c suspect) tookEffect() time.Time {
	if c.load.At.IsZero() {
		return c.At
	}
	return c.load.At
}

// cameJustBefore reports whether a change took effect between the last time that all was well and the fault.
func (s *scene) cameJustBefore(owner node, c suspect, f fault) bool {
	effect, deadline := c.tookEffect(), s.deadlineFor(owner, f.onset)
	if f.onset.Sub(effect) > justBefore {
		return false
	}
	if c.earlier != nil {
		return true
	}
	// A unit that died of something else may still be kept down by an edit that it had not loaded until then.
	if c.At.After(deadline) || effect.After(deadline) && s.deathAt(owner) == nil {
		return false
	}
	symptom, proof := f.symptom, provingTime
	if probe, probed := f.probe(); probed {
		symptom, proof = probe, startUp
	}
	symptom.Since = f.onset
	return s.lastSeenWell(symptom).Sub(effect) < max(proof, s.Config.Verify.Duration()) || c.load.At.IsZero() && f.names(c.Difference)
}

// deadlineFor is the latest time at which a change can have caused a fault. Where a unit was stopped to be changed,
// the fault began with the stop, and the change came before the next start.
func (s *scene) deadlineFor(owner node, onset time.Time) time.Time {
	deadline := onset.Add(onsetSlack)
	if owner.kind == containerNode {
		return deadline.Add(provingTime) // the old container is removed before the new one is made
	}
	stopped := false
	for _, entry := range s.Journal(owner.id) {
		switch {
		case entry.Event == host.UnitStopping || entry.Event == host.UnitStopped:
			stopped = stopped || entry.At.Before(deadline) && onset.Sub(entry.At) < 2*s.Config.PollInterval.Duration()+onsetSlack
		case isStart(entry) && stopped && entry.At.After(deadline):
			return entry.At.Add(onsetSlack)
		case isStart(entry):
			stopped = false
		}
	}
	return deadline
}

func (s *scene) bearingOf(owner node, c suspect, f fault) bearing {
	loaded, atFault := !c.load.At.IsZero(), owner == s.ownerOf(f.root)
	switch {
	case s.isOfAnotherSite(owner, c.Difference, f) && !f.namesFile(c.Difference):
		return unrelated
	case f.namesNewValue(c.Difference) && (loaded || atFault || f.kind != cause.Unknown):
		return implicated
	case s.isSomebodysDoing(f):
		return unrelated
	case f.names(c.Difference) && (atFault && (loaded || s.followsFromChange(f)) || f.namesFile(c.Difference) && s.followsFromChange(f)):
		return implicated
	case !loaded:
		return unrelated
	case atFault && s.followsFromChange(f):
		return implicated
	case atFault && (mayBuildUp(f.kind) || owner.kind == containerNode):
		return coincident
	case atFault:
		return unrelated
	// The code below a document root is run by the backend.
	case c.Served() && s.followsFromChange(f) && !s.rootHasDied(f):
		return implicated
	case f.kind == cause.Unknown && f.ownGrade == deadEnd, f.kind == cause.LoginRefused && owner == s.clientOfRoot(f):
		return implicated
	}
	return unrelated
}

// mayBuildUp reports whether a fault can come from a change after the service has run for a while, though as often it does not.
func mayBuildUp(kind cause.Kind) bool {
	return kind.Family == cause.Death || kind.Family == cause.Hang || kind.Family == cause.Memory || kind == cause.RuntimeExhausted
}

// clientOfRoot is the last service on the path before the one at fault, if there is any.
func (s *scene) clientOfRoot(f fault) node {
	services := s.servicesOn(f)
	if len(services) < 2 {
		return node{}
	}
	return services[len(services)-2]
}

func (s *scene) rootHasDied(f fault) bool {
	return s.deathAt(f.root) != nil
}

// isSomebodysDoing reports whether the service was stopped or killed, which no config explains.
func (s *scene) isSomebodysDoing(f fault) bool {
	return f.kind == cause.Stopped || f.kind == cause.Masked || s.wasKilledFromOutside(f.explained)
}

// followsFromChange reports whether a fault is of a kind that a bad config or release brings about as a rule.
func (s *scene) followsFromChange(f fault) bool {
	if (f.kind.Family == cause.Death || f.kind == cause.ProgramDown) && f.root.isService() {
		d := s.deathOf(f.root.id)
		return d != nil && (d.atStartUp() || d.looping || d.gaveUp || !d.started)
	}
	return f.kind.Family == cause.BadChange || slices.Contains(cause.Table{
		cause.Unknown, cause.ApplicationError, cause.WrongPort, cause.NotListening, cause.PermissionDenied, cause.CannotStart, cause.CrashLoop,
		cause.MissingSetting, cause.MissingProgram, cause.MissingInterpreter, cause.MissingLibrary, cause.MissingFile, cause.StuckActivating,
		cause.BootFailed, cause.RequestLimit, cause.WorkerTimeout, cause.WorkersBusy, cause.BackendDown, cause.LoginRefused, cause.ReadOnlyServer,
		cause.ConnectionLimit,
	}, f.kind)
}

var siteAddress = lazyregexp.New(`(?i)(?:\b(?:listen|bind|server_?name|ServerAlias)|<VirtualHost)\s[^;]+`)

// isOfAnotherSite reports whether a change to a web server has no part in serving the request that fails.
func (s *scene) isOfAnotherSite(owner node, d knowngood.Difference, f fault) bool {
	probe, probed := f.probe()
	if !probed || owner.kind != unitNode {
		return false
	}
	if d.Served() {
		root, routed := s.rootServing(owner.id, probe)
		return routed && !slices.ContainsFunc(d.Names(), func(name string) bool { return name != "" && s.versions.LeadsThrough(root, name) })
	}
	// A site that no longer answers to the request looks like another's.
	if slices.ContainsFunc(d.Lines, func(line knowngood.Line) bool {
		was := siteAddress.FindAllString(line.Before, -1)
		return len(was) > 0 && !slices.Equal(was, siteAddress.FindAllString(line.After, -1))
	}) {
		return false
	}
	file, _ := s.Machine.RealPath(d.Path()) // a file that is gone belongs to no site
	return s.sitesBeside(owner.id, probe)[file]
}
