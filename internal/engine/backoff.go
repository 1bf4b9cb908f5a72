package engine

import (
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/host/recorder"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/classify"
	"hermes-sre/internal/phase/verify"
	"hermes-sre/internal/software/all"
)

// An incident that waits for a person is diagnosed again after shortestBackoff, and then at doubling intervals:
// a diagnosis may search a whole disk.
const (
	shortestBackoff = 10 * time.Second
	longestBackoff  = 15 * time.Minute
)

// A gauge that has risen by this many points is diagnosed again, so that the cause gives its present figures.
const notableRise = 2

// backoff holds each incident's last diagnosis, by uid.
type backoff map[string]*lastDiagnosis

type lastDiagnosis struct {
	steadiness
	at            time.Time
	wait          time.Duration
	circumstances string
	// severity is how the symptoms alone were rated, and peak the highest figure that has been diagnosed.
	severity incident.Severity
	peak     float64
}

func (b backoff) of(i *incident.Incident) *lastDiagnosis {
	if b[i.UID] == nil {
		b[i.UID] = &lastDiagnosis{}
	}
	return b[i.UID]
}

func (l *Loop) noteDiagnosis(state *ledger.State, i *incident.Incident, s *snapshot) {
	last, circumstances := l.backoff.of(i), l.circumstances(state, i, s)
	last.wait = min(2*last.wait, longestBackoff)
	if last.circumstances != circumstances || last.rival != "" {
		last.wait = shortestBackoff
	}
	severity, figure := l.rate(i, s)
	last.at, last.circumstances, last.severity, last.peak = state.Now, circumstances, severity, max(last.peak, figure)
}

// rate gives the severity of the incident's symptoms in this poll, and the highest figure among them.
// It is cheap, and only says when to diagnose: the diagnosis also knows which critical services are affected.
func (l *Loop) rate(i *incident.Incident, s *snapshot) (severity incident.Severity, figure float64) {
	showing := stillShowing(i, s)
	for _, symptom := range showing {
		figure = max(figure, symptom.Before.Percent)
	}
	var past recorder.Series
	if figure > 0 {
		past = l.monitor.past.recorder.After(nil)
	}
	return classify.Of(showing, "", s.Poll, past).Severity, figure
}

// circumstances is a fingerprint of all that could change an incident's diagnosis, or policy's ruling on its plan.
func (l *Loop) circumstances(state *ledger.State, i *incident.Incident, s *snapshot) string {
	_, silenced := state.SilenceOver(i)
	text := fmt.Sprintf("%p %t %s %v %v", l.config(), silenced, i.Status, i.Retried.At, i.Acked.At)
	text += l.linkKey(i)
	for _, symptom := range i.Symptoms {
		text += fmt.Sprint(" ", s.Shows(symptom.Kind, symptom.Subject))
	}
	for _, unit := range i.Units() {
		if s.Units[unit].Down() {
			text += fmt.Sprint(" ", s.Units[unit].StateSince.UnixMicro())
		}
	}
	for _, key := range all.Actions().Workloads(i) {
		text += " " + s.Runs(key)
	}
	for _, fix := range i.Fixes {
		text += " " + string(fix.Outcome)
	}
	return text
}

// needsDiagnosis reports whether a diagnosis could change anything in this round. It is by far the most costly phase.
func (l *Loop) needsDiagnosis(state *ledger.State, s *snapshot, round *Round, symptoms []incident.Symptom) bool {
	active := state.Active()
	for uid := range l.backoff {
		if i := state.Get(uid); i == nil || i.Ended() {
			delete(l.backoff, uid)
		}
	}
	isNew := func(symptom incident.Symptom) bool {
		return l.confirmed(symptom) && !owns(active, symptom) && !l.unrecorded.covers(symptom, s.At)
	}
	return slices.ContainsFunc(symptoms, isNew) || slices.ContainsFunc(active, func(i *incident.Incident) bool {
		assessment := round.assessments[i.UID]
		return assessment != nil && (assessment.doubted || (assessment.result == verify.Present && l.isDue(state, i, s)))
	})
}

// isDue reports whether an incident whose symptoms are present is to be diagnosed again.
func (l *Loop) isDue(state *ledger.State, i *incident.Incident, s *snapshot) bool {
	_, silenced := state.SilenceOver(i)
	waiting, last := i.Waiting(), l.backoff.of(i)
	severity, figure := l.rate(i, s)
	// One failed request of another probe must not make it an outage. If that probe goes on failing, it is diagnosed anyway.
	rerated := severity != last.severity && !hasUnconfirmedProbe(state, s)
	switch {
	case l.mode == diagnoseOnly, rerated && severity != "" && severity < i.Severity:
		return true
	case i.Status == incident.Open && len(i.FixesWith(incident.Running)) > 0:
		return len(untried(i)) > 0 || l.victimsAreDue(i, s)
	case i.Status == incident.Open && !silenced:
		return true
	case waiting != nil && !silenced && l.fixer.policy.NoticeIsOver(state, i, waiting.Step):
		return true
	case rerated, figure >= last.peak+notableRise:
		return true
	}
	return last.circumstances != l.circumstances(state, i, s) || state.Now.Sub(last.at).Abs() >= last.wait
}

func hasUnconfirmedProbe(state *ledger.State, s *snapshot) bool {
	active := state.Active()
	return slices.ContainsFunc(s.Symptoms(), func(symptom incident.Symptom) bool {
		return symptom.Kind == incident.ProbeFailed && !owns(active, symptom)
	})
}
