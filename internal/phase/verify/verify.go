// Package verify measures an incident's symptoms again, counts the time for which they have been absent,
// and tells whether a fix has done harm.
package verify

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/phase/remediate"
)

// Result is what one poll says about a whole incident.
type Result int

// The results, from best to worst.
const (
	// Absent means that every symptom was measured and none is there.
	Absent Result = iota
	// Lull means that they are absent, but a crash loop has not been quiet for long enough to tell.
	Lull
	// Gone means that nothing is wrong with what can be measured, and a subject is no longer watched.
	Gone
	Unmeasured
	Present
)

const (
	// Cadence is how often the host is polled while a fix is being verified.
	Cadence = 2 * time.Second
	// A longer gap between two polls does not count towards the proof.
	longestObserved = 10 * time.Second
	// After a gap this long, the proof starts again.
	longestPause = 5 * time.Minute
)

// Measure brings the incident's proof, and the "after" of its symptoms, up to date with a poll.
// It returns the worst result, and the measurement behind it.
func Measure(i *incident.Incident, poll *detect.Poll, actions remediate.Catalog) (Result, string) {
	result, why := Absent, ""
	worsen := func(to Result, text string) {
		if to > result {
			result, why = to, text
		}
	}
	readings := make([]detect.Reading, len(i.Symptoms))
	for n, symptom := range i.Symptoms {
		readings[n] = poll.Measure(symptom.Key())
	}
	CountFailedRequests(i, poll)
	// Nobody can make visitors ask for a route, so a quiet one counts only if nothing else shows the recovery.
	shown := slices.ContainsFunc(readings, func(r detect.Reading) bool { return r.State == detect.Absent })
	for n, reading := range readings {
		if !shown || i.Symptoms[n].Kind != incident.RouteFailing || reading.State == detect.Present {
			worsen(resultOf(reading.State), reading.Text)
		}
	}
	for _, unit := range i.TouchedUnits() {
		reading := poll.Measure(incident.SymptomKey{Kind: incident.UnitDown, Subject: unit})
		worsen(resultOf(reading.State), reading.Text)
	}
	workloads := actions.Workloads(i)
	for _, key := range workloads {
		reading := poll.Measure(key)
		worsen(resultOf(reading.State), reading.Text)
	}
	runs := runsOf(i, workloads, poll)
	if result == Lull && i.Proof.Runs != "" && runs != i.Proof.Runs {
		result = Present
	}

	for n, reading := range readings {
		// A symptom that simply persists is not updated, so that the incident is not saved at every poll.
		if result <= Lull || !i.Proof.Since.IsZero() {
			i.Symptoms[n].After = reading.Measurement
		}
	}
	if result <= Lull {
		i.Proof = extend(i.Proof, poll.At, runs)
	} else {
		i.Proof = incident.Proof{}
	}
	return result, why
}

// Fading reports whether only routes hold back the proof, and there are signs that they work again: an access log shows
// a recovery later than a probe does. It also counts their failures, since a count that grows between two polls refutes that.
func Fading(i *incident.Incident, poll *detect.Poll) (failures int, fading bool) {
	shown := slices.ContainsFunc(i.Symptoms, func(s incident.Symptom) bool { return poll.Measure(s.Key()).State == detect.Absent })
	for _, symptom := range i.Symptoms {
		state, route := poll.Measure(symptom.Key()).State, poll.Routes[symptom.Subject]
		failures += route.Failed
		switch isRoute := symptom.Kind == incident.RouteFailing; {
		case state == detect.Absent, isRoute && shown && state != detect.Present:
		case isRoute && (shown || route.LastSucceeded):
			fading = true
		default:
			return failures, false
		}
	}
	return failures, fading
}

// CountFailedRequests brings the incident's count up to date. It never falls, since a process that is new knows less of the past.
func CountFailedRequests(i *incident.Incident, poll *detect.Poll) {
	failed := poll.FailedRequests(i.Symptoms)
	i.FailedRequests, i.RequestsCounted = max(i.FailedRequests, failed.Count), i.RequestsCounted || failed.Counted
	i.NotCounted = cmp.Or(i.NotCounted, failed.WhyNot)
}

func resultOf(state detect.State) Result {
	switch state {
	case detect.Lull:
		return Lull
	case detect.Gone:
		return Gone
	case detect.Unmeasured:
		return Unmeasured
	case detect.Present:
		return Present
	default:
		return Absent
	}
}

func extend(proof incident.Proof, now time.Time, runs string) incident.Proof {
	now = now.UTC()
	switch gap := now.Sub(proof.MeasuredAt); {
	case proof.Since.IsZero() || runs != proof.Runs || gap.Abs() > longestPause:
		return incident.Proof{Since: now, MeasuredAt: now, Runs: runs}
	case gap < 0 && gap > -longestObserved:
		return proof // another process has counted a later poll
	case gap > 0 && gap <= longestObserved:
		proof.HeldSeconds += gap.Seconds()
	}
	proof.MeasuredAt = now
	return proof
}

// runsOf changes whenever a service of the incident restarts, even between two polls.
func runsOf(i *incident.Incident, workloads []incident.SymptomKey, poll *detect.Poll) string {
	var runs []string
	for _, name := range i.Units() {
		if unit := poll.Units[name]; unit.Up() {
			runs = append(runs, fmt.Sprintf("%s@%d", name, unit.StartedAt.UnixMicro()))
		}
	}
	for _, key := range workloads {
		runs = append(runs, key.Subject+"@"+poll.Runs(key))
	}
	slices.Sort(runs)
	return fmt.Sprint(runs)
}

// Spans reports whether the symptoms were measured afresh after the proof had lasted that long. Polls repeat the last result
// of a slow check, and one run must not pass for a sustained measurement.
func Spans(i *incident.Incident, poll *detect.Poll, length time.Duration) bool {
	return !slices.ContainsFunc(i.Symptoms, func(symptom incident.Symptom) bool {
		sampled := poll.Measure(symptom.Key()).Sampled
		return !sampled.IsZero() && sampled.Before(poll.At) && sampled.Before(i.Proof.Since.Add(length))
	})
}
