package logs

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/text/lazyregexp"
)

const (
	// A jump has at least so many errors, and they are at least so many times as common as at other times.
	leastJump, jumpFactor = 10, 2
	// jumpDeviations keeps chance from passing for a jump.
	jumpDeviations  = 5
	patternsPerJump = 5
	maxStretches    = 4096
)

// Jump is a stretch of an access log in which one client error, such as 404, is much more common than in the rest.
// Single ones are a part of any site's day. If the error fills most of the log, there is no rest.
type Jump struct {
	Source string    `json:"source"`
	Status int       `json:"status"`
	First  time.Time `json:"first,omitzero"`
	Last   time.Time `json:"last,omitzero"`
	// Count of the Requests in the stretch got the status, and OtherCount of the OtherRequests.
	Count         int `json:"count"`
	Requests      int `json:"requests"`
	OtherCount    int `json:"other_count"`
	OtherRequests int `json:"other_requests"`

	// patterns are the commonest of its lines.
	patterns []Pattern
}

// Requests counts the answers in one access log, in bounded memory. The zero value is ready for use.
type Requests struct {
	stretches []stretch
	// joins counts how often the stretches were joined in pairs.
	joins    int
	patterns map[int]*Condenser
}

// stretch is some requests in a row.
type stretch struct {
	requests    int
	errors      map[int]int // by status
	first, last time.Time
}

func (s *stretch) add(later stretch) {
	s.requests += later.requests
	s.first, s.last = cmp.Or(s.first, later.first), cmp.Or(later.last, s.last)
	for status, count := range later.errors {
		s.addErrors(status, count)
	}
}

func (s *stretch) addErrors(status, count int) {
	if s.errors == nil {
		s.errors = map[int]int{}
	}
	s.errors[status] += count
}

func joined(stretches []stretch) (all stretch) {
	for _, each := range stretches {
		all.add(each)
	}
	return all
}

// Add counts an entry if it is a request.
func (r *Requests) Add(entry Entry) {
	if patterns := r.count(entry.Text, entry.At); patterns != nil && entry.Level == Info {
		patterns.Add(entry)
	}
}

// AddMessage is Add for a line that is not cleaned yet.
func (r *Requests) AddMessage(message Message) {
	if patterns := r.count(message.text, message.At); patterns != nil && message.Level == Info {
		patterns.AddMessage(message)
	}
}

// IsRequest reports whether the line is one of an access log.
func (m Message) IsRequest() bool { return statusIn(m.text) != 0 }

// count returns where the line belongs if it is a client error, and otherwise nil.
func (r *Requests) count(text string, at time.Time) *Condenser {
	status := statusIn(text)
	if status == 0 {
		return nil
	}
	current := r.withRoom()
	current.add(stretch{requests: 1, first: at, last: at})
	if status < http.StatusBadRequest || status >= http.StatusInternalServerError {
		return nil
	}
	current.addErrors(status, 1)
	if r.patterns == nil {
		r.patterns = map[int]*Condenser{}
	}
	if r.patterns[status] == nil {
		r.patterns[status] = NewCondenser()
	}
	return r.patterns[status]
}

// withRoom returns the stretch that takes the next request.
func (r *Requests) withRoom() *stretch {
	if count := len(r.stretches); count > 0 && r.stretches[count-1].requests < 1<<r.joins {
		return &r.stretches[count-1]
	}
	if len(r.stretches) == maxStretches {
		var fewer []stretch
		for pair := range slices.Chunk(r.stretches, 2) {
			fewer = append(fewer, joined(pair))
		}
		r.stretches, r.joins = fewer, r.joins+1
	}
	r.stretches = append(r.stretches, stretch{})
	return &r.stretches[len(r.stretches)-1]
}

// Jumps finds at most one for each status.
func (r *Requests) Jumps(source string) (jumps []Jump) {
	all := joined(r.stretches)
	for _, status := range slices.Sorted(maps.Keys(r.patterns)) {
		jump := jumpOf(status, r.densest(status, all), all)
		if !jump.standsOut() {
			jump = jumpOf(status, all, all)
		}
		if !jump.standsOut() {
			continue
		}
		patterns := slices.DeleteFunc(r.patterns[status].Summary(0).Patterns, func(p Pattern) bool {
			return p.Last.Before(jump.First) || p.First.After(jump.Last)
		})
		slices.Reverse(patterns)
		jump.Source, jump.patterns = source, patterns[:min(len(patterns), patternsPerJump)]
		jumps = append(jumps, jump)
	}
	return jumps
}

// densest finds the run of stretches in which a status most exceeds its share of the whole log.
func (r *Requests) densest(status int, all stretch) stretch {
	share := float64(all.errors[status]) / float64(all.requests)
	var best []stretch
	start, excess, most := 0, 0.0, 0.0
	for n, each := range r.stretches {
		excess += float64(each.errors[status]) - share*float64(each.requests)
		switch {
		case excess <= 0:
			start, excess = n+1, 0
		case excess > most:
			best, most = r.stretches[start:n+1], excess
		}
	}
	return joined(best)
}

func jumpOf(status int, within, all stretch) Jump {
	return Jump{
		Status: status, First: within.first, Last: within.last, Count: within.errors[status], Requests: within.requests,
		OtherCount: all.errors[status] - within.errors[status], OtherRequests: all.requests - within.requests,
	}
}

func (j Jump) standsOut() bool {
	if j.OtherRequests == 0 {
		return j.Count >= leastJump && j.Count > j.Requests/2
	}
	count, expected := float64(j.Count), float64(j.Requests)*float64(j.OtherCount)/float64(j.OtherRequests)
	return j.Count >= leastJump && count >= jumpFactor*expected && count-expected >= jumpDeviations*math.Sqrt(expected)
}

// statusElsewhere finds the status in a line of JSON, and after the timers of a proxy that logs the request last.
var statusElsewhere = lazyregexp.New(`"status": ?"?([1-5]\d\d)\b| (?:-?\d+/){4}\+?\d+ ([1-5]\d\d) `)

// statusIn returns zero for a line that is not a request.
func statusIn(text string) int {
	digits := ""
	if span, ok := accessStatus(text); ok {
		digits = span.Of(text)
	} else if strings.Contains(text, "HTTP/") {
		if found := statusElsewhere.FindStringSubmatch(text); found != nil {
			digits = found[1] + found[2]
		}
	}
	status, _ := strconv.Atoi(digits)
	return status
}
