package detect

import (
	"time"

	"hermes-sre/internal/incident"
)

// Streaks counts the polls in a row that showed each symptom. The zero value is ready.
type Streaks struct {
	streaks map[incident.SymptomKey]streak
}

type streak struct {
	polls   int
	since   time.Time
	sampled time.Time
}

// Add counts a poll. It returns the poll's symptoms, each dated from the start of its streak.
func (s *Streaks) Add(poll *Poll) []incident.Symptom {
	symptoms := poll.Symptoms()
	next := make(map[incident.SymptomKey]streak, len(symptoms))
	for n, symptom := range symptoms {
		current, ok := s.streaks[symptom.Key()]
		if !ok || symptom.Since.Before(current.since) {
			current.since = symptom.Since
		}
		sampled := poll.readings[symptom.Key()].Sampled
		// One run of a check must not confirm itself in several polls.
		if !poll.Continuous || sampled.IsZero() || !sampled.Equal(current.sampled) {
			current.polls++
		}
		current.sampled = sampled
		next[symptom.Key()], symptoms[n].Since = current, current.since
	}
	s.streaks = next
	return symptoms
}

// Length is the number of polls in a row, up to the last one, that showed the symptom.
func (s *Streaks) Length(key incident.SymptomKey) int { return s.streaks[key].polls }
