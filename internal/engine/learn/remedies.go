package learn

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/all"
)

const (
	// A fault recurs if it has had two incidents within recurrencePeriod.
	recurrencePeriod = 30 * 24 * time.Hour
	// Advice that cannot be checked is repeated only this long after the fault, or it would be repeated after it was taken.
	advicePeriod = 24 * time.Hour
	// mostReviewed bounds the faults whose remedies one briefing reads.
	mostReviewed = 10
)

// inputFor returns what it takes to ask the programs about a fault that may be over.
func (l *Lessons) inputFor(ctx context.Context, finding incident.Finding) diagnose.Input {
	cfg, poll := l.config(), &detect.Poll{At: l.clock.Now()}
	if owner, _ := diagnose.OwnerAtFault(finding); owner.Container != "" {
		// The settings of a container that cannot be listed count as unread.
		poll.Containers, _ = l.machine.Containers(cfg.ContainerSocket).List(ctx, host.Selection{Names: []string{owner.Container}})
	}
	return all.Programs.Input(l.machine, l.clock, cfg, poll)
}

// checkRemedies reads the settings that would prevent a fault. For a cause that replaced the engine's,
// those are the known settings that its approved remedy names.
func (l *Lessons) checkRemedies(ctx context.Context, past []*incident.Incident) []diagnose.CheckedRemedy {
	lead := leadOf(past)
	finding := lead.Finding
	wanted := func(remedy diagnose.Remedy) bool { return remedy.Prevents.Has(finding.Cause.Kind) }
	if lead.Overruled() {
		if plainName.MatchString(lead.Confirmed.Culprit) {
			if unit, err := l.machine.Unit(ctx, host.UnitName(lead.Confirmed.Culprit)); err == nil && unit.Load == host.Loaded {
				finding.Server = diagnose.UnitRoot(unit.Name)
			}
		}
		wanted = func(remedy diagnose.Remedy) bool { return !remedy.Raise && isNamedIn(adviceOf(lead), remedy) }
	}
	return diagnose.CheckRemedies(ctx, l.inputFor(ctx, finding), finding, wanted)
}

// isNamedIn asks for the value too where the name is an ordinary word, such as Restart.
func isNamedIn(advice string, remedy diagnose.Remedy) bool {
	if strings.ContainsAny(remedy.Name, "_.") {
		return strings.Contains(advice, remedy.Name)
	}
	return strings.Contains(advice, remedy.Name+"="+remedy.Value)
}

// adviceOf is the lasting remedy in the words of a confirmed cause, or of the diagnosis. Unapproved words are left out.
func adviceOf(i *incident.Incident) string {
	if confirmed := i.Confirmed; confirmed != nil && confirmed.Trusted() && confirmed.Remedy != "" {
		return approvedWords(confirmed.Remedy)
	}
	if i.Overruled() {
		return ""
	}
	return i.Cause.Remedy
}

// changeOf fills in what a remedy tells the owner to do.
func changeOf(remedy diagnose.CheckedRemedy) string {
	return strings.NewReplacer(
		"{name}", remedy.Name, "{value}", remedy.Value,
		"{file}", shownOr(remedy.Setting.File, "its config"), "{subject}", shownOr(remedy.Setting.Subject, "question"),
	).Replace(remedy.Change)
}

// foundOf gives the setting as it stands, or "" if it could not be read.
func foundOf(remedy diagnose.CheckedRemedy) string {
	switch value := remedy.Setting.Value; {
	case !remedy.Read:
		return ""
	case value == "":
		return "no " + remedy.Name
	case !plainValue.MatchString(value):
		return "a value for " + remedy.Name
	default:
		return remedy.Name + "=" + value
	}
}

// ReviewRemedies checks the lasting remedies of the last month's faults, and notes the results in a briefing and in their skills.
func (l *Lessons) ReviewRemedies(ctx context.Context, b *api.Briefing) {
	ctx, cancel := context.WithTimeout(ctx, learningTime)
	defer cancel()
	faults := l.recentFaults(ctx)
	for _, past := range faults[:min(len(faults), mostReviewed)] {
		checked := slices.DeleteFunc(l.checkRemedies(ctx, past), func(remedy diagnose.CheckedRemedy) bool { return !remedy.Read })
		open := l.openRemedy(past, checked)
		if len(past) > 1 && open.Change != "" {
			b.Remedies = append(b.Remedies, open)
		}
		if len(checked) == 0 {
			continue
		}
		for n, brief := range b.Ended {
			if slices.ContainsFunc(past, func(i *incident.Incident) bool { return i.ID == brief.ID }) {
				b.Ended[n].Remedy, b.Ended[n].Remedied = open.Change, open.Change == ""
			}
		}
		if past[0].Ended() && l.existingSkill(leadOf(past)) != "" {
			_, _ = l.writeSkill(ctx, past[0]) // If that fails, the skill keeps the date of its last check.
		}
	}
}

// recentFaults groups the incidents by their fault, the largest group first and the newest incident first in each.
func (l *Lessons) recentFaults(ctx context.Context) (faults [][]*incident.Incident) {
	incidents, _ := l.store.Recorded(ctx, sameRootDepth) // The briefing itself reports a history that cannot be read.
	places := map[fault]int{}
	for _, i := range incidents {
		if l.clock.Now().Sub(i.OpenedAt) > recurrencePeriod || i.FromAnotherHost() || i.Cause.Kind == incident.EarlyWarningCause {
			continue
		}
		f := filedUnder(i, incidents)
		n, seen := places[f]
		if !seen {
			n, faults = len(faults), append(faults, nil)
			places[f] = n
		}
		faults[n] = append(faults[n], i)
	}
	slices.SortStableFunc(faults, func(a, b []*incident.Incident) int { return cmp.Compare(len(b), len(a)) })
	return faults
}

// openRemedy is given the settings that could be read. It has no Change if there is nothing to remind the owner of.
func (l *Lessons) openRemedy(past []*incident.Incident, checked []diagnose.CheckedRemedy) api.OpenRemedy {
	lead := leadOf(past)
	open := api.OpenRemedy{Cause: lead.RootCause().Kind, Culprit: lead.RootCause().Culprit, Times: len(past), Last: past[0].ID}
	n := slices.IndexFunc(checked, func(remedy diagnose.CheckedRemedy) bool { return !remedy.Done })
	isFresh := l.clock.Now().Sub(past[0].OpenedAt) <= advicePeriod
	switch {
	case n >= 0 && lead.Overruled():
		open.Change, open.Found = adviceOf(lead), foundOf(checked[n])
	case n >= 0:
		open.Change, open.Found = changeOf(checked[n]), foundOf(checked[n])
	case isFresh && len(checked) == 0:
		open.Change = adviceOf(lead)
	}
	return open
}
