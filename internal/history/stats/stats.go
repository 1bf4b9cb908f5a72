// Package stats counts incidents. It does no I/O.
package stats

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/incident"
)

const (
	day       = 24 * time.Hour
	trendDays = 14
	// MostOffenders is how many repeat offenders are listed.
	MostOffenders = 10
)

// Tally takes incidents one at a time, in any order.
type Tally struct {
	stats           api.Stats
	firstDay        time.Time
	detect, recover []float64
	offenders       map[string]*offender
}

type offender struct {
	api.Offender
	cures map[string]int
}

// New begins a tally as of a moment.
func New(now time.Time) *Tally {
	now = now.UTC().Truncate(time.Second)
	t := &Tally{firstDay: now.Truncate(day).Add(-(trendDays - 1) * day), offenders: map[string]*offender{}}
	t.stats = api.Stats{At: now, BySeverity: bySeverity(), ByCategory: map[incident.Category]int{}, ByEnding: map[incident.Ending]int{}}
	for n := range trendDays {
		t.stats.Days = append(t.stats.Days, api.Day{Date: t.firstDay.AddDate(0, 0, n).Format(time.DateOnly), BySeverity: bySeverity()})
	}
	return t
}

func bySeverity() map[incident.Severity]int {
	counts := map[incident.Severity]int{}
	for _, severity := range incident.Severities() {
		counts[severity] = 0
	}
	return counts
}

// Edges lists, in order, the times of opening at which Count begins to count an incident differently.
func (t *Tally) Edges() []time.Time {
	edges := []time.Time{t.stats.At.Add(-30 * day), t.stats.At.Add(-7 * day), t.stats.At.Add(day)}
	for n := range trendDays + 1 {
		edges = append(edges, t.firstDay.AddDate(0, 0, n))
	}
	slices.SortFunc(edges, time.Time.Compare)
	return edges
}

// Count adds n incidents of one severity, category and ending, opened between the same two Edges, to the counts alone.
func (t *Tally) Count(o incident.Outline, n int) {
	s := &t.stats
	s.Total += n
	s.BySeverity[o.Severity] += n
	s.ByCategory[o.Category] += n
	if o.Ending == "" {
		s.Active += n
	} else {
		s.ByEnding[o.Ending] += n
	}
	if age := s.At.Sub(o.OpenedAt); age > -day && age <= 30*day {
		s.Last30Days += n
		if age <= 7*day {
			s.Last7Days += n
		}
	}
	if since := o.OpenedAt.Sub(t.firstDay); since >= 0 && since < trendDays*day {
		s.Days[since/day].BySeverity[o.Severity] += n
	}
}

// Add counts an incident, with its times and its culprit.
func (t *Tally) Add(o incident.Outline) {
	t.Count(o, 1)
	if o.DetectSeconds != nil {
		t.detect = append(t.detect, *o.DetectSeconds)
	}
	if o.RecoverSeconds != nil {
		t.recover = append(t.recover, *o.RecoverSeconds)
	}
	if o.Root != "" {
		t.blame(o)
	}
}

func (t *Tally) blame(o incident.Outline) {
	if t.offenders[o.Root] == nil {
		t.offenders[o.Root] = &offender{Offender: api.Offender{Root: o.Root}}
	}
	each := t.offenders[o.Root]
	each.Count++
	if !o.OpenedAt.Before(each.LastAt) {
		each.LastID, each.LastAt = o.ID, o.OpenedAt
	}
	if o.Cure == "" {
		return
	}
	if each.cures == nil {
		each.cures = map[string]int{}
	}
	each.cures[o.Cure]++
	if count := each.cures[o.Cure]; count > each.Cured || (count == each.Cured && o.Cure < each.Cure) {
		each.Cure, each.Cured = o.Cure, count
	}
}

// Stats returns the figures. It leaves the host, and the names of the offenders, to the caller.
func (t *Tally) Stats() api.Stats {
	s := t.stats
	s.TimeToDetect, s.TimeToRecover = spread(t.detect), spread(t.recover)
	s.Measured = s.Total - s.Active - s.ByEnding[incident.NotMeasured]
	if s.Measured > 0 {
		s.FixedAutomaticallyPercent = tenths(100 * float64(s.ByEnding[incident.FixedUnattended]) / float64(s.Measured))
	}
	repeated := slices.DeleteFunc(slices.Collect(maps.Values(t.offenders)), func(o *offender) bool { return o.Count < 2 })
	slices.SortFunc(repeated, func(a, b *offender) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), b.LastAt.Compare(a.LastAt), cmp.Compare(a.Root, b.Root))
	})
	s.RepeatOffenders = []api.Offender{}
	for _, each := range repeated[:min(len(repeated), MostOffenders)] {
		s.RepeatOffenders = append(s.RepeatOffenders, each.Offender)
	}
	return s
}

// spread takes the 90th percentile by nearest rank, so that it is a time that some incident took.
func spread(seconds []float64) api.Spread {
	n := len(seconds)
	if n == 0 {
		return api.Spread{}
	}
	slices.Sort(seconds)
	return api.Spread{Count: n, MedianSeconds: tenths((seconds[(n-1)/2] + seconds[n/2]) / 2), P90Seconds: tenths(seconds[(9*n+9)/10-1])}
}

func tenths(value float64) *float64 { return new(math.Round(value*10) / 10) }
