// Package detect measures the machine and says which measurements are out of bounds.
package detect

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/checkup"
	"hermes-sre/internal/text/redact"
)

// State is what a poll says about one symptom.
type State int

// The states of a symptom.
const (
	Absent State = iota
	Present
	// Lull is a crash loop between two crashes: it is a fault, and it may be the start of a recovery.
	Lull
	// Unmeasured means that the source could not be read, or the unit is starting or stopping.
	Unmeasured
	// Gone means that the subject no longer exists or is no longer watched.
	Gone
)

// Reading is the state of one symptom.
type Reading struct {
	State State
	incident.Measurement
	// Since is when the fault began, if the machine says so.
	Since time.Time
	// Sampled is when a measurement that may be older than the poll was begun. It is zero for any other.
	Sampled time.Time
	// Near marks a gauge that is only just under its threshold.
	Near bool
}

// add appends a clause to the text.
func (r *Reading) add(clause string) { r.Text += ", " + clause }

// The sources that no symptom depends on. A machine may lack them and still be seen to be healthy.
const (
	sourceLoad     = "load"
	sourcePressure = "pressure"
	sourceJournal  = "journal"
)

// Poll is the machine at one moment. What could not be read is nil, and is listed in Blind.
type Poll struct {
	At       time.Time
	Identity host.Identity
	CPU      *CPU
	Memory   *host.Memory
	Load     *host.Load
	Pressure *host.Pressure
	Tables   host.KernelTables
	Mounts   []host.Mount
	// Units holds the watched, the failed and the asked-for units, by canonical name.
	Units map[string]Unit
	// Seen is for Scope.Seen. SeenChanged is set when it differs from that, and so should be stored.
	Seen        SeenUnits
	SeenChanged bool
	HostCrash   HostCrash
	// Checks and Jobs are the owner's, by name. JobRecords is for Scope.Jobs, and JobsChanged is set when it differs from that.
	Checks      map[string]CheckResult
	Jobs        map[string]Job
	JobRecords  JobRecords
	JobsChanged bool
	// Processes is also nil when the table was not due to be read.
	Processes []Process
	Probes    map[string]Probe   // by subject
	Troubles  map[string]Trouble // by subject
	// OpenTroubles holds the subjects of the troubles that incidents are about.
	OpenTroubles []string
	// Levels is that of the ServerScope.
	Levels map[string]float64
	Routes map[string]Route // by subject
	// Sockets is empty unless requests fail. SocketsBefore is that of the previous poll.
	Sockets, SocketsBefore SocketSample
	// Continuous is that of the Detector: further polls follow.
	Continuous bool

	Hermes checkup.Examination
	Blind  []incident.Blind
	// MissesWatched means that something that should be watched could not be read, so the machine cannot be called healthy.
	MissesWatched bool
	Workloads

	readings map[incident.SymptomKey]Reading
	// listed is Processes without the rates.
	listed     []host.Process
	accessLogs []loggedLosses
}

// Symptoms lists what is wrong, the most significant first.
func (p *Poll) Symptoms() []incident.Symptom {
	var symptoms []incident.Symptom
	for key, reading := range p.readings {
		if reading.State == Present || reading.State == Lull {
			symptoms = append(symptoms, incident.Symptom{Kind: key.Kind, Subject: key.Subject, Since: reading.Since, Before: reading.Measurement})
		}
	}
	SortSymptoms(symptoms)
	return symptoms
}

// SortSymptoms puts the most significant first.
func SortSymptoms(symptoms []incident.Symptom) {
	slices.SortFunc(symptoms, func(a, b incident.Symptom) int {
		return cmp.Or(cmp.Compare(a.Kind.Rank(), b.Kind.Rank()), cmp.Compare(a.Subject, b.Subject))
	})
}

// Measure returns this poll's reading of a symptom.
func (p *Poll) Measure(key incident.SymptomKey) Reading {
	if reading, ok := p.readings[key]; ok {
		return reading
	}
	reading := Reading{State: Gone, Measurement: incident.Measurement{At: p.At.UTC(), Text: key.Subject + " is no longer watched"}}
	if source := key.Kind.Spec().Source; source == incident.NotPolled || p.IsBlindTo(source) || p.blindToWorkload(key) {
		reading.State, reading.Text = Unmeasured, key.Subject+" could not be measured"
	}
	return reading
}

// Shows reports whether a symptom is there now.
func (p *Poll) Shows(kind incident.SymptomKind, subject string) bool {
	state := p.readings[incident.SymptomKey{Kind: kind, Subject: subject}].State
	return state == Present || state == Lull
}

// IsBlindTo reports whether a source could not be read.
func (p *Poll) IsBlindTo(source string) bool {
	return slices.ContainsFunc(p.Blind, func(b incident.Blind) bool { return b.Source == source })
}

// saw reports whether a source that the verdict depends on could be read, and lists it as blind if not.
func (p *Poll) saw(source string, err error) bool {
	p.MissesWatched = p.MissesWatched || err != nil
	return p.sawOptional(source, err)
}

// sawOptional is saw for a source whose loss does not stop the machine from being called healthy.
func (p *Poll) sawOptional(source string, err error) bool {
	if err != nil && !p.IsBlindTo(source) {
		p.Blind = append(p.Blind, incident.Blind{Source: redact.Clean(source, 200), Reason: redact.Clean(err.Error(), 200)})
	}
	return err == nil
}

func (p *Poll) note(kind incident.SymptomKind, subject string, reading Reading) {
	reading.Text = redact.Clean(reading.Text, 300)
	reading.At = p.At.UTC().Truncate(time.Millisecond)
	if reading.Since.IsZero() || reading.Since.After(reading.At) {
		reading.Since = reading.At
	}
	reading.Since = reading.Since.UTC().Truncate(time.Millisecond)
	p.readings[incident.SymptomKey{Kind: kind, Subject: subject}] = reading
}

func newReading(state State, format string, args ...any) Reading {
	return Reading{State: state, Measurement: incident.Measurement{Text: fmt.Sprintf(format, args...)}}
}

func presentIf(breached bool) State {
	if breached {
		return Present
	}
	return Absent
}

// nearMargin, in points, is how far under its threshold a gauge must be to be well clear of it.
const nearMargin = 5

// gauge is breached at or above its threshold.
func gauge(percent, threshold float64, format string, args ...any) Reading {
	reading := newReading(presentIf(percent >= threshold), format, args...)
	reading.Percent = float64(int(percent*10)) / 10
	reading.Near = percent < threshold && percent >= threshold-min(nearMargin, threshold/10)
	return reading
}
