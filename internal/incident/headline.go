package incident

import (
	"cmp"
	"time"
)

// Headline is how bad a fault is, and what shows it.
type Headline struct {
	Severity       Severity `json:"severity"`
	SeverityReason string   `json:"severity_reason"`
	Subject        string   `json:"subject"`
	Title          string   `json:"title"`
}

// Headline returns the finding's own.
func (f Finding) Headline() Headline {
	return Headline{f.Severity, f.SeverityReason, f.Subject, f.Title}
}

func (f *Finding) setHeadline(h Headline) {
	f.Severity, f.SeverityReason, f.Subject, f.Title = h.Severity, h.SeverityReason, h.Subject, h.Title
}

// Follow brings the headline of an incident that goes on up to date with a measurement.
func (i *Incident) Follow(now time.Time, h Headline) {
	h = i.raisedByVictims(h)
	if i.Ended() || h == i.Headline() {
		return
	}
	i.Worst = cmp.Or(i.Worst, i.Headline())
	if h.Severity < i.Worst.Severity {
		i.Worst = h
	}
	switch change := string(h.Severity) + ": " + h.SeverityReason; {
	case h.Severity < i.Severity:
		i.Record(now, "raised", "", change)
	case h.Severity > i.Severity:
		i.Record(now, "lowered", "", change)
	}
	i.setHeadline(h)
}

// rememberAtWorst gives an incident that ends its worst headline, since an outage that eased before it ended was still an outage.
func (i *Incident) rememberAtWorst() {
	i.setHeadline(cmp.Or(i.Worst, i.Headline()))
	i.Worst = Headline{}
}
