package traffic

import (
	"math"
	"net/http"
	"slices"
	"time"
)

const (
	// A route keeps its newest slots, each with the requests of one poll interval. Older ones go into its past.
	keptSlots = 10
	// A route is judged on its newest slots: at least fewestSlots, and as many more as it takes to have enoughRequests.
	// So a busy route is judged on the last moments, and a quiet one on up to longestWindow.
	fewestSlots, enoughRequests, longestWindow = 3, 10, 30 * time.Minute
	// A jump takes fewestFailures, in fewestSlots slots: a restart during a deploy fails many requests, but all at once.
	fewestFailures = 5
	// The share of failures must rise by this much, and by more than chance explains, in standard deviations.
	errorsRise, missingRise, beyondChance = 0.1, 0.5, 5
	// The past is halved when it holds this many requests, so that it follows the site as that changes.
	longestPast = 10_000
	// A slot with this many requests shows a share by itself.
	fullSlot = 50
)

type counts struct{ total, failed int32 }

func (c counts) share() float64 { return float64(c.failed) / float64(max(c.total, 1)) }

func (c *counts) add(other counts) { c.total, c.failed = c.total+other.total, c.failed+other.failed }

type slot struct {
	counts
	began int64 // in Unix milliseconds, which take less room than a time.Time
}

// failure is one request that failed.
type failure struct {
	status int
	// stray is the client's hash if this very path and query has never succeeded, and otherwise zero.
	stray uint32
}

// route is the record of the requests that share a name.
type route struct {
	slots []slot // oldest first
	past  counts
	// successes counts the requests since the last failure.
	successes int32
	// last is the newest failure. Its stray is kept only while all recent failures have that same one.
	last     failure
	failedAt time.Time
	// excused is set while the newest failure is older than the end of an outage that may explain it.
	excused bool
	// example is the path of a request that failed. It may hold an id, so it is never stored.
	example string
	// outage is nil unless the route has jumped.
	outage *outage
}

type outage struct {
	since time.Time
	// share is that of the failures when the route was last seen to fail, and failed their number since the beginning.
	share  float64
	failed int
}

// count adds a request, which failed unless the failure is the zero value. It was made after the time given.
func (r *route) count(after time.Time, interval time.Duration, failed failure) {
	// The slack lets polls that come a moment early each have a slot.
	if n := len(r.slots); n == 0 || after.Sub(time.UnixMilli(r.slots[n-1].began)).Abs() >= interval*3/4 {
		r.beginSlot(after)
	}
	newest := &r.slots[len(r.slots)-1]
	newest.total++
	if failed.status == 0 {
		r.successes++
		return
	}
	if failed.stray != r.last.stray && slices.ContainsFunc(r.slots, func(s slot) bool { return s.failed > 0 }) {
		failed.stray = 0
	}
	newest.failed++
	r.successes, r.last, r.failedAt, r.excused = 0, failed, after, false
	if r.outage != nil {
		r.outage.failed++
	}
}

func (r *route) beginSlot(now time.Time) {
	r.judge(now)
	if len(r.slots) == keptSlots {
		if r.outage == nil {
			r.past.add(r.slots[0].counts)
		}
		r.slots = slices.Delete(r.slots, 0, 1)
	}
	if r.past.total > longestPast {
		r.past = counts{r.past.total / 2, r.past.failed / 2}
	}
	r.slots = append(r.slots, slot{began: now.UnixMilli()})
}

// window returns the slots that the route is judged on. It begins with a failure, if it has any.
func (r *route) window(now time.Time) (first int) {
	var total int32
	first = len(r.slots)
	for first > 0 && (len(r.slots)-first < fewestSlots || total < enoughRequests) {
		if now.Sub(time.UnixMilli(r.slots[first-1].began)) > longestWindow {
			break
		}
		first--
		total += r.slots[first].total
	}
	for first < len(r.slots) && r.slots[first].failed == 0 {
		first++
	}
	return first
}

func sum(slots []slot) (all counts, failingSlots int) {
	for _, each := range slots {
		all.add(each.counts)
		if each.failed > 0 {
			failingSlots++
		}
	}
	return all, failingSlots
}

// judge begins an outage if the failures have jumped, and follows the share of one that goes on.
func (r *route) judge(now time.Time) {
	if r.last.status == 0 {
		return
	}
	first := r.window(now)
	recent, failingSlots := sum(r.slots[first:])
	if r.outage != nil {
		if failingSlots >= fewestSlots {
			r.outage.share = recent.share()
		}
		return
	}
	// Failures that lead up to the window belong to it, and not to the past that it is compared with.
	for first > 0 && r.slots[first-1].failed > 0 && r.slots[first-1].share() >= recent.share()/2 {
		first--
	}
	usual, _ := sum(r.slots[:first])
	usual.add(r.past)
	// One client that tries odd queries, on a route that still works, is a scanner.
	scanned := r.last.stray != 0 && recent.failed < recent.total
	if failingSlots >= fewestSlots && recent.failed >= fewestFailures && !scanned && r.jumps(recent, usual) {
		lost, _ := sum(r.slots[first:])
		r.outage = &outage{since: time.UnixMilli(r.slots[first].began), share: recent.share(), failed: int(lost.failed)}
		r.past, r.slots = usual, slices.Delete(r.slots, 0, first)
	}
}

func (r *route) jumps(recent, usual counts) bool {
	rise := errorsRise
	if r.last.status == http.StatusNotFound {
		rise = missingRise
	}
	// Half a failure is added to the past, since a short one without any proves little.
	chance, n := (float64(usual.failed)+0.5)/(float64(usual.total)+1), float64(recent.total)
	return recent.share() >= usual.share()+rise && float64(recent.failed) > n*chance+beyondChance*math.Sqrt(n*chance*(1-chance))
}

// hasRecovered reports whether the newest requests could hardly have come from a route that still fails as it did.
func (r *route) hasRecovered() bool {
	if len(r.slots) == 0 {
		return false
	}
	newest := r.slots[len(r.slots)-1].counts
	if newest.total >= fullSlot && newest.share() < r.past.share()+errorsRise/2 {
		return true
	}
	const fewestSuccesses, byLuck = 3, 0.001
	return newest.failed == 0 && r.successes >= fewestSuccesses && math.Pow(1-r.outage.share, float64(r.successes)) < byLuck
}

// forgetFailures makes a fresh start. The requests that succeeded stay in the past.
func (r *route) forgetFailures() {
	recent, _ := sum(r.slots)
	r.past.total += recent.total - recent.failed
	r.slots, r.last, r.example, r.outage = r.slots[:0], failure{}, "", nil
}
