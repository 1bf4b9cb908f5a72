package incident

import "time"

// Ending is how an incident came to its end. It is empty while the incident goes on.
type Ending string

// The endings.
const (
	FixedUnattended Ending = "fixed_automatically"
	FixedByApproval Ending = "fixed_after_approval"
	FixRelapsed     Ending = "relapsed"
	// Recovered means that it was resolved with no verified fix: the fault passed, or was mended some other way.
	Recovered   Ending = "recovered_otherwise"
	Unproven    Ending = "closed"
	NotMeasured Ending = "not_measured" // by the watchdog that it was imported from
)

// Outline is what statistics need of an incident.
type Outline struct {
	ID       string
	Severity Severity
	Category Category
	Root     string
	OpenedAt time.Time
	Ending   Ending
	// Cure is the last fix that held, in words.
	Cure string
	// Both times run from the first known symptom, and are nil where they are not known.
	DetectSeconds, RecoverSeconds *float64
}

// Outline sums the incident up.
func (i *Incident) Outline() Outline {
	o := Outline{ID: i.ID, Severity: i.Severity, Category: i.Category, Root: i.Root, OpenedAt: i.OpenedAt, Ending: i.Ending()}
	if held := i.FixesWith(Verified); len(held) > 0 {
		last := held[len(held)-1]
		o.Cure = string(last.Action) + " " + last.Subject()
	}
	if !i.Onset().IsZero() {
		o.DetectSeconds = new(max(i.OpenedAt.Sub(i.Began()).Seconds(), 0))
	}
	if recovered := i.Recovered(); !recovered.IsZero() {
		o.RecoverSeconds = new(max(recovered.Sub(i.Began()).Seconds(), 0))
	}
	return o
}

// Ending counts a fix as unattended only if no step of it needed a person.
func (i *Incident) Ending() Ending {
	switch {
	case !i.Ended():
		return ""
	case i.Imported != nil && i.Imported.Format == CommanderFormat:
		return NotMeasured
	case i.Status == Closed:
		return Unproven
	case len(i.FixesWith(Relapsed)) > 0:
		return FixRelapsed
	}
	ending := Recovered
	for _, fix := range i.FixesWith(Verified) {
		if fix.ApprovedBy != ByPolicy {
			return FixedByApproval
		}
		ending = FixedUnattended
	}
	return ending
}

// Began is the time of the first known symptom.
func (i *Incident) Began() time.Time {
	if onset := i.Onset(); !onset.IsZero() {
		return onset
	}
	return i.OpenedAt
}

// Recovered is when the stretch that proved the recovery began. It is zero unless the incident is resolved.
func (i *Incident) Recovered() time.Time {
	switch {
	case i.Status != Resolved || i.ResolvedAt == nil:
		return time.Time{}
	case i.Proof.Since.IsZero():
		return *i.ResolvedAt
	default:
		return i.Proof.Since
	}
}
