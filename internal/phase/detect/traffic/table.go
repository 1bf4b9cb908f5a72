// Package traffic follows the access logs of a web server, and finds the routes whose share of failures has jumped
// above their own past. Its memory is bounded, whatever the number of paths.
package traffic

import (
	"cmp"
	"hash/maphash"
	"maps"
	"net/http"
	"slices"
	"time"

	"hermes-sre/internal/host/web"
)

const (
	mostRoutes = 1000
	// knownTargets is the room for the hashes of paths, with their queries, that have succeeded. A new one may displace another.
	knownTargets = 1 << 14
	// With more failing routes than mostInSection, their section stands for them.
	mostInSection = 2
	// mostReported bounds the failing routes of one server that become symptoms.
	mostReported = 5
)

// State is how a route is doing.
type State int

// The states of a route.
const (
	Failing State = iota
	Recovered
	// Quiet means that there were too few requests lately to tell.
	Quiet
)

// Verdict is what the log shows of one route.
type Verdict struct {
	// Name is a method, a host name if that is known, and a path without query or ids: "GET shop.example/orders/:id".
	Name  string
	State State
	// Status is that of the last failure, and Path its path. The path may hold an id, and must not be stored.
	Status int
	Path   string
	// Share is that of the requests that fail, and Usual what it was before, from 0 to 1.
	Share, Usual float64
	// Failed counts the failures from Since. The last of them came after FailedAt.
	Failed          int
	Since, FailedAt time.Time
	// LastSucceeded is about the newest request.
	LastSucceeded bool
}

// Table holds the routes of one server that have succeeded at least once. It is for one goroutine.
type Table struct {
	// Interval is the time between two polls.
	Interval time.Duration

	routes map[string]*route
	// open holds the routes that incidents are about.
	open  []string
	seed  maphash.Seed
	known [knownTargets]uint32
	name  []byte // reused, so that a request costs no allocation
}

// NewTable returns an empty table.
func NewTable() *Table { return &Table{routes: map[string]*route{}, seed: maphash.MakeSeed()} }

// clientGaveUp is what a proxy logs for a request whose client stopped waiting.
const clientGaveUp = 499

// isServerError leaves out 501 and 505, which a scanner brings about with a method or a version of its own.
func isServerError(status int) bool {
	return status >= http.StatusInternalServerError && status != http.StatusNotImplemented && status != http.StatusHTTPVersionNotSupported
}

// ShowsFailure reports whether a request with this status has failed, if it had succeeded before.
func ShowsFailure(status int) bool {
	return isServerError(status) || status == http.StatusNotFound || status == http.StatusForbidden || status == clientGaveUp
}

// Count adds a request that was made after the time given, and reports whether it failed.
func (t *Table) Count(after time.Time, request web.Logged, hostName []byte) (lost bool) {
	status := request.Status
	isError, succeeded := isServerError(status), status < http.StatusBadRequest && status >= http.StatusContinue
	if !succeeded && !ShowsFailure(status) {
		return false
	}
	target := maphash.Bytes(t.seed, request.Target) ^ maphash.Bytes(t.seed, hostName)
	place, mark := &t.known[target%knownTargets], uint32(target>>32)|1
	var failed failure
	switch {
	// A redirect does not show that a page exists: a site may redirect every path to HTTPS.
	case succeeded && (status < http.StatusMultipleChoices || status == http.StatusNotModified):
		*place = mark
	case succeeded:
	// These two are too common on a healthy route to raise an alarm.
	case status == clientGaveUp, status == http.StatusForbidden:
		return status == clientGaveUp || *place == mark
	case *place == mark:
		failed.status = status
	case isError:
		failed = failure{status, uint32(maphash.Bytes(t.seed, request.Client)^maphash.Bytes(t.seed, request.UserAgent)) | 1}
	default:
		return false
	}

	var section int
	t.name, section = appendName(t.name[:0], request, hostName)
	own := t.route(succeeded)
	t.name = append(t.name[:section], anyRest...)
	wider := t.route(succeeded)
	if own == nil && (wider == nil || wider.outage == nil) {
		return !succeeded
	}
	for _, r := range [...]*route{own, wider} {
		if r == nil {
			continue
		}
		r.count(after, t.Interval, failed)
		if !succeeded && r.slots[len(r.slots)-1].failed == 1 {
			const longestPath = 300
			r.example = string(pathOf(request.Target[:min(len(request.Target), longestPath)]))
		}
	}
	return !succeeded
}

// route returns the one with the name at hand. Only a success creates one.
func (t *Table) route(create bool) *route {
	r := t.routes[string(t.name)]
	if r == nil && create {
		if len(t.routes) >= mostRoutes {
			t.dropLeastUsed()
		}
		r = &route{}
		t.routes[string(t.name)] = r
	}
	return r
}

func (t *Table) dropLeastUsed() {
	type use struct {
		name     string
		requests int32
	}
	uses := make([]use, 0, len(t.routes))
	for name, r := range t.routes {
		if recent, _ := sum(r.slots); !slices.Contains(t.open, name) {
			uses = append(uses, use{name, r.past.total + recent.total})
		}
	}
	slices.SortFunc(uses, func(a, b use) int { return cmp.Compare(a.requests, b.requests) })
	for _, least := range uses[:len(uses)/2] {
		delete(t.routes, least.name)
	}
}

// Follow names the routes that incidents are about. Call it before the requests of a poll are counted.
func (t *Table) Follow(open []string, now time.Time) {
	for _, name := range t.open {
		if !slices.Contains(open, name) {
			t.letGo(name, open)
		}
	}
	t.open = open
	// The incident may be older than this process, or than what is left in the log.
	for _, name := range open {
		if t.routes[name] == nil {
			t.routes[name] = &route{}
		}
		if r := t.routes[name]; r.outage == nil {
			r.outage = &outage{since: now, share: 1}
		}
	}
}

// letGo forgets the failures of a route whose incident has ended, together with those of its section or its routes.
func (t *Table) letGo(ended string, open []string) {
	for name, r := range t.routes {
		isPart := name == ended || sectionOf(name) == ended
		switch {
		case slices.Contains(open, name):
		// A person has closed the incident of a page that is still missing, so it was removed on purpose.
		case isPart && r.last.status == http.StatusNotFound && r.successes == 0:
			delete(t.routes, name)
		case isPart || name == sectionOf(ended):
			r.forgetFailures()
		}
	}
}

// ForgetFailures drops the failures that no incident is about, since an outage that has ended explains them.
func (t *Table) ForgetFailures() {
	for name, r := range t.routes {
		if r.last.status != 0 && !slices.Contains(t.open, name) {
			r.forgetFailures()
		}
	}
}

// ExcuseOpen makes the routes that incidents are about count as failing only if they fail again.
func (t *Table) ExcuseOpen() {
	for _, name := range t.open {
		t.routes[name].excused = true
	}
}

// Verdicts judges the routes that incidents are about, and adds the worst of those that have begun to fail.
// A route counts as failing for as long as fresh after its last failure.
func (t *Table) Verdicts(now time.Time, fresh time.Duration) (verdicts []Verdict) {
	failing := map[string][]Verdict{} // by section
	for name, r := range t.routes {
		r.judge(now)
		if r.outage == nil {
			continue
		}
		switch verdict := r.verdict(name, now, fresh); {
		case slices.Contains(t.open, name):
			verdicts = append(verdicts, verdict)
		case verdict.State == Recovered:
			r.forgetFailures()
		// A route whose last word is a success may have been down only for a restart, so it must fail anew at each poll.
		case verdict.State == Failing && (r.successes == 0 || now.Sub(r.failedAt) < t.Interval*3/2):
			failing[sectionOf(name)] = append(failing[sectionOf(name)], verdict)
		}
	}
	var added []Verdict
	for _, section := range slices.Sorted(maps.Keys(failing)) {
		added = append(added, t.standingFor(section, failing[section])...)
	}
	slices.SortFunc(added, func(a, b Verdict) int { return cmp.Or(cmp.Compare(b.Failed, a.Failed), cmp.Compare(a.Name, b.Name)) })
	return append(verdicts, added[:min(len(added), max(mostReported-len(verdicts), 0))]...)
}

// standingFor picks either a section or its routes, so that no request is reported twice.
func (t *Table) standingFor(section string, failing []Verdict) []Verdict {
	if slices.Contains(t.open, section) {
		return nil
	}
	whole := slices.IndexFunc(failing, func(v Verdict) bool { return v.Name == section })
	if whole < 0 {
		return failing
	}
	routes := slices.Delete(slices.Clone(failing), whole, whole+1)
	hasOpenRoute := slices.ContainsFunc(t.open, func(name string) bool { return sectionOf(name) == section })
	if hasOpenRoute || (len(routes) > 0 && len(routes) <= mostInSection) {
		return routes
	}
	return failing[whole : whole+1]
}

func (r *route) verdict(name string, now time.Time, fresh time.Duration) Verdict {
	v := Verdict{
		Name: name, State: Quiet, Status: r.last.status, Path: r.example, Share: r.outage.share, Usual: r.past.share(),
		Failed: r.outage.failed, Since: r.outage.since, FailedAt: r.failedAt, LastSucceeded: r.successes > 0,
	}
	if r.hasRecovered() {
		v.State = Recovered
	} else if !r.excused && now.Sub(r.failedAt).Abs() <= fresh {
		v.State = Failing
	}
	return v
}
