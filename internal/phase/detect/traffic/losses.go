package traffic

import "time"

const (
	// When there are mostLosses entries, those that are closer together than a hundredth of their age are merged.
	mostLosses, precision = 2048, 100
	longestLoss           = 30 * 24 * time.Hour
)

// Losses records when visitors' requests failed. An entry never changes, so a copy can be read while more are added.
type Losses []loss

type loss struct {
	at       int64 // in Unix milliseconds
	requests int
}

// Add returns the record with the requests that were found to have failed at one time.
func (l Losses) Add(at time.Time, requests int) Losses {
	if requests == 0 {
		return l
	}
	if len(l) >= mostLosses {
		l = l.merged(at.UnixMilli())
	}
	return append(l, loss{at.UnixMilli(), requests})
}

// merged dates each merged entry by its beginning, so that no failure is put down to a later incident.
// The count of an outage that lasts for days may therefore be a few percent too low.
func (l Losses) merged(now int64) (fewer Losses) {
	for _, each := range l {
		last, age := len(fewer)-1, now-each.at
		switch {
		case age > longestLoss.Milliseconds():
		case last >= 0 && each.at-fewer[last].at <= max(age, -age)/precision:
			fewer[last].requests += each.requests
		default:
			fewer = append(fewer, each)
		}
	}
	return fewer
}

// Since counts the requests that have failed from a time on.
func (l Losses) Since(t time.Time) (requests int) {
	for _, each := range l {
		if each.at >= t.UnixMilli() {
			requests += each.requests
		}
	}
	return requests
}
