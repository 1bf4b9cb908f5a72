package engine

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/phase/verify"
)

// admission records the findings of one diagnosis, each in a new incident or in the one that it belongs to.
type admission struct {
	*ledger.State
	loop        *Loop
	snapshot    *snapshot
	findings    []incident.Finding
	assessments map[string]*assessment
}

func (a *admission) admit(ctx context.Context) error {
	var homes []*incident.Incident
	found := map[*incident.Incident][]incident.Finding{}
	for _, finding := range a.findings {
		i := homeOf(a.State, finding, a.findings, a.loop.confirmed)
		if i == nil {
			if !a.isConfirmed(finding) || a.overtaken(finding) {
				continue
			}
			i = incident.New(finding, a.loop.by, a.Now)
			verify.CountFailedRequests(i, a.snapshot.Poll)
			if err := a.open(ctx, i); err != nil {
				return err
			}
		}
		if found[i] == nil {
			homes = append(homes, i)
		}
		found[i] = append(found[i], finding)
	}
	for _, i := range homes {
		outdated := a.snapshot.before.Get(i.UID) != nil && !a.snapshot.isCurrentFor(i)
		if !outdated && !a.loop.wavers(a.State, i, a.snapshot, found[i]) {
			a.update(i, found[i])
		}
	}
	for _, i := range a.Active() {
		if found[i] == nil {
			a.findLeader(i, homes, found)
		}
	}
	return nil
}

// isConfirmed reports whether the finding has a confirmed symptom that no incident has yet.
func (a *admission) isConfirmed(finding incident.Finding) bool {
	active := a.Active()
	return slices.ContainsFunc(finding.Symptoms, func(s incident.Symptom) bool { return a.loop.confirmed(s) && !owns(active, s) })
}

// overtaken reports whether the fault's incident ended after the poll that shows the fault was taken.
func (a *admission) overtaken(finding incident.Finding) bool {
	return slices.ContainsFunc(a.Incidents, func(i *incident.Incident) bool {
		before := a.snapshot.before.Get(i.UID)
		justEnded := i.Ended() && (before == nil || !before.Ended()) && a.Now.Sub(i.OpenedAt) > -time.Second
		return justEnded && (i.Root == finding.Root || i.SharesSymptom(finding))
	})
}

func (a *admission) open(ctx context.Context, i *incident.Incident) error {
	if err := a.loop.name(ctx, i); err != nil {
		return err
	}
	// The store knows nothing yet of the others that this transaction has opened.
	number, _ := incident.ParseID(i.ID)
	for slices.ContainsFunc(a.Incidents, func(other *incident.Incident) bool { return other.ID == i.ID }) {
		number++
		i.ID = incident.FormatID(number)
	}
	for _, old := range a.Incidents {
		if old.Root != i.Root {
			continue
		}
		// Denied fixes are carried over, so that closing an incident cannot bypass a denial.
		for _, denied := range old.FixesWith(incident.Denied) {
			if old.Status == incident.Closed && denied.DeniedIn == "" && i.Earlier(denied.Step) == nil {
				i.Fixes = append(i.Fixes, *denied)
			}
		}
	}
	a.Incidents = slices.Insert(a.Incidents, 0, i)
	markFlapping(a.State, i, a.snapshot)
	return nil
}

// update gives an incident the symptoms, the severity, the cause and the plan of its findings, which come worst first.
func (a *admission) update(i *incident.Incident, findings []incident.Finding) {
	for n := range findings {
		findings[n].Plan = i.TakePlan(findings[n].Plan)
	}
	worst, settling := findings[0], len(i.FixesWith(incident.Running)) > 0
	replaceCause, refreshCause := a.knowsBetter(i, worst), hasNewFigures(i, worst)
	var plan []incident.Step
	for _, finding := range findings {
		a.addSymptoms(i, finding)
		plan = withSteps(plan, finding.Plan)
	}
	if worst.Severity < i.Severity || hasEased(i, findings, a.snapshot) {
		i.Follow(a.Now, worst.Headline())
	}
	followTitle(i, a.snapshot, a.Now)
	switch {
	case replaceCause:
		i.FirstDiagnosis = cmp.Or(i.FirstDiagnosis, incident.Diagnosis{Root: i.Root, Kind: i.Cause.Kind})
		i.Cause, i.Root, i.Category = worst.Cause, worst.Root, worst.Category
		i.Server, i.Limits, i.Lesson = worst.Server, worst.Limits, worst.Lesson
		i.Record(a.Now, "diagnosed", "", worst.Cause.Summary)
	case refreshCause:
		i.Cause = worst.Cause
	}
	// While a fix settles, a victim that is slow to recover must not become a culprit.
	if !settling {
		i.Plan, i.Lesson = plan, cmp.Or(worst.Lesson, i.Lesson)
	}
	markRelapses(a.State, i)
	a.addVictims(i, findings)
	s := a.assessmentOf(i)
	s.diagnosed, s.seenAt, s.cause, s.plan = true, a.snapshot.At, worst.Cause, plan
}

func (a *admission) addSymptoms(i *incident.Incident, finding incident.Finding) {
	added := slices.DeleteFunc(slices.Clone(finding.Symptoms), func(s incident.Symptom) bool { return i.Has(s.Key()) })
	if len(added) == 0 {
		return
	}
	i.Symptoms, i.Proof = append(i.Symptoms, added...), incident.Proof{}
	detect.SortSymptoms(i.Symptoms)
	for n, symptom := range added {
		if n == 0 || !areAlike(symptom, added[n-1]) {
			i.Record(a.Now, "joined", "", titleOf(added[n:]))
		}
	}
	if finding.Root == i.Root {
		i.Plan = withSteps(i.Plan, finding.Plan)
	}
}

// findLeader notes, for an incident with no finding of its own, the incident whose findings explain its symptoms.
func (a *admission) findLeader(i *incident.Incident, homes []*incident.Incident, found map[*incident.Incident][]incident.Finding) {
	for _, home := range homes {
		explains := slices.ContainsFunc(found[home], func(finding incident.Finding) bool { return i.SharesSymptom(finding) })
		if explains && a.assessmentOf(home).diagnosed {
			a.assessmentOf(i).leader = home.ID
		}
	}
}

func (a *admission) assessmentOf(i *incident.Incident) *assessment {
	if a.assessments[i.UID] == nil {
		a.assessments[i.UID] = &assessment{result: verify.Present, reading: i.Title}
	}
	return a.assessments[i.UID]
}

// withSteps returns a copy of the plan, followed by the further steps that it lacks.
func withSteps(plan, more []incident.Step) []incident.Step {
	plan = append([]incident.Step{}, plan...)
	for _, step := range more {
		if !slices.ContainsFunc(plan, step.Same) {
			plan = append(plan, step)
		}
	}
	return plan
}

// knowsBetter reports whether a finding's cause is to replace the recorded one. As a rule the first good explanation stays:
// once a full disk is cleaned, all that is left to see is that the service crashed, and that is not the cause.
func (a *admission) knowsBetter(i *incident.Incident, finding incident.Finding) bool {
	old, found := i.Cause, finding.Cause
	if replaces, decided := a.loop.relinks(old, found); decided {
		return replaces
	}
	same := old.Kind == found.Kind && (old.Culprit == found.Culprit || areInstances(old.Culprit, found.Culprit))
	firstGoesOn := finding.Root != i.Root && slices.ContainsFunc(a.findings, func(f incident.Finding) bool { return f.Root == i.Root })
	switch {
	case same || firstGoesOn || found.Kind == incident.UnknownCause:
		return false
	case old.Kind == incident.UnknownCause:
		return true
	case len(i.FixesWith(incident.Running)) > 0:
		return false
	case finding.Root == i.Root && len(i.FixesWith(incident.Failed)) > 0, replacesAGuess(i, finding):
		return true
	}
	// New advice must not stand under the old cause.
	newAdvice := len(i.Ran()) == 0 && !slices.EqualFunc(i.Plan, finding.Plan, incident.Step.Same)
	return !cause.Common().Named(found.Kind).Generic && (found.Confidence.AtLeast(old.Confidence) || newAdvice)
}

// replacesAGuess reports whether the finding shows what was only guessed before, as while a source could not be read.
func replacesAGuess(i *incident.Incident, finding incident.Finding) bool {
	if i.Cause.Kind == incident.UnknownCause {
		return finding.Cause.Kind != incident.UnknownCause
	}
	return i.Cause.Confidence != incident.High && finding.Cause.Confidence == incident.High && len(i.Fixes) == 0
}

// hasNewFigures reports whether the finding has the recorded cause, with a cure where there was none, a figure that has moved,
// or more instances that have failed.
func hasNewFigures(i *incident.Incident, finding incident.Finding) bool {
	if finding.Root != i.Root || finding.Cause.Kind != i.Cause.Kind || finding.Cause.Host != i.Cause.Host || len(i.Ran()) > 0 {
		return false
	}
	if len(i.Plan) == 0 && len(finding.Plan) > 0 {
		return true
	}
	return slices.ContainsFunc(finding.Symptoms, func(found incident.Symptom) bool {
		at := slices.IndexFunc(i.Symptoms, func(known incident.Symptom) bool { return known.Key() == found.Key() })
		if at < 0 {
			return areInstances(found.Subject, unitAtFault(finding))
		}
		return math.Abs(found.Before.Percent-i.Symptoms[at].Before.Percent) >= 1
	})
}
