// Package inspect reads the host for a person or a model that wants to look further than the diagnosis did.
//
// It runs as root for callers who are not, so it shows no environment, reads only logs and the configs of known programs,
// and sends requests only to the sites of this host.
package inspect

import (
	"context"
	"slices"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/changes"
	"hermes-sre/internal/host/knowngood"
	"hermes-sre/internal/host/recorder"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/match"
	"hermes-sre/internal/text/redact"
)

// Sources are what an Inspector reads. Past, Known, Boots and Answers may be nil when there is no history.
type Sources struct {
	Machine host.Observer
	Clock   host.Clock
	Config  func(context.Context) *config.Config
	Past    func(ctx context.Context, since time.Time) recorder.Series
	Known   func(ctx context.Context) survey.Map
	Boots   func(ctx context.Context) []changes.Boot
	Answers func(ctx context.Context) detect.UsualAnswers
	// Layouts says where known programs keep their configs. It may be nil.
	Layouts survey.Layouts
	// Archive holds the versions that ran well, and Roots finds document roots. Either may be left out.
	Archive knowngood.Archive
	Roots   knowngood.Roots
}

// Inspector serves the operations that read the host. It is safe for concurrent use.
type Inspector struct{ from Sources }

// New returns an Inspector.
func New(from Sources) *Inspector {
	if from.Past == nil {
		from.Past = func(context.Context, time.Time) recorder.Series { return nil }
	}
	if from.Answers == nil {
		from.Answers = func(context.Context) detect.UsualAnswers { return nil }
	}
	if from.Known == nil {
		from.Known = func(context.Context) survey.Map { return survey.Map{} }
	}
	if from.Boots == nil {
		from.Boots = func(context.Context) []changes.Boot { return nil }
	}
	return &Inspector{from}
}

// visit is the state of one request.
type visit struct {
	*survey.Survey
	machine host.Observer
	clock   host.Clock
	cfg     *config.Config
}

func (i *Inspector) visit(ctx context.Context) visit {
	cfg := i.from.Config(ctx)
	s := survey.New(ctx, i.from.Machine, i.from.Clock, i.from.Known(ctx)).Masking(detect.ProbeSecrets(cfg.Probes)).Knowing(i.from.Layouts)
	return visit{s, i.from.Machine, i.from.Clock, cfg}
}

// reading is taken last, when every source has been tried.
func (v visit) reading(more ...incident.Blind) api.Reading {
	blind := append([]incident.Blind{}, more...)
	for _, source := range v.Blind() {
		source.Source = clean(source.Source)
		if !slices.Contains(blind, source) {
			blind = append(blind, source)
		}
	}
	return api.Reading{Host: v.cfg.HostName, At: v.Now().UTC(), Blind: blind}
}

// poll measures the machine without waiting for any probe, or for any platform but Docker.
func (v visit) poll(ctx context.Context) (*detect.Poll, error) {
	cfg := *v.cfg
	cfg.Probes = nil
	return detect.New(v.machine, v.clock).Poll(ctx, &cfg, detect.Scope{Processes: true})
}

const longestUnitName = 255

var unitName = lazyregexp.New(`^[\w:.@\\-]+$`)

// namedUnit takes a name as systemctl does. The unit may not exist, and may still have a journal.
func (v visit) namedUnit(name string) (host.Unit, error) {
	if len(name) > longestUnitName || !unitName.MatchString(name) {
		return host.Unit{}, api.BadRequest.Errorf("%q is not a unit name; give one unit, such as nginx or nginx.service", clean(name))
	}
	return v.Unit(host.UnitName(name)), nil
}

func (v visit) existingUnit(ctx context.Context, name string) (host.Unit, error) {
	unit, err := v.namedUnit(name)
	if err == nil && unit.Load == host.NotFound && unit.State != host.Failed && !unit.Up() {
		err = v.noSuchUnit(ctx, unit.Name)
	}
	return unit, err
}

func (v visit) noSuchUnit(ctx context.Context, name string) error {
	listed, err := v.machine.Units(ctx, host.Active, host.Failed)
	if err != nil {
		return api.NotNow.Errorf("units cannot be read (%s); look at processes and log files instead", clean(err.Error()))
	}
	var names []string
	for _, unit := range listed {
		if unit.Sub != "exited" {
			names = append(names, clean(human.Unit(unit.Name)))
		}
	}
	slices.Sort(names)
	return api.NotFound.Errorf("there is no unit %s; those that run or have failed are: %s", name, human.List(names, 40))
}

func (v visit) watches(unit host.Unit) bool {
	return detect.Named(slices.Concat(v.cfg.WatchedServices, v.cfg.CriticalServices), unit)
}

// watchedUnits lists the watched units by their canonical names, with globs expanded.
func (v visit) watchedUnits(ctx context.Context) []string {
	var names []string
	for _, entry := range slices.Concat(v.cfg.WatchedServices, v.cfg.CriticalServices) {
		if !match.IsGlob(entry) {
			names = append(names, v.Unit(host.UnitName(entry)).Name)
			continue
		}
		listed, err := v.machine.Units(ctx)
		v.Saw("systemd", err)
		for _, unit := range listed {
			if config.MatchUnit([]string{entry}, unit.Name) {
				names = append(names, unit.Name)
			}
		}
	}
	return names
}

// longestSpan keeps a span of seconds from overflowing a Duration.
const longestSpan = 100 * 365 * 24 * time.Hour

// since turns seconds back from now into a time. With no seconds and no usual span, it is the zero time.
func (v visit) since(seconds float64, usual time.Duration) (time.Time, error) {
	switch {
	case seconds > 0:
		return v.Now().Add(-config.Seconds(min(seconds, longestSpan.Seconds())).Duration()).UTC(), nil
	case seconds != 0:
		return time.Time{}, api.BadRequest.Errorf("the time to look back is %v seconds; give a positive number", seconds)
	case usual == 0:
		return time.Time{}, nil
	default:
		return v.Now().Add(-usual).UTC(), nil
	}
}

func checkLimit(limit int) error {
	if limit < 0 {
		return api.BadRequest.Errorf("the limit is %d; give a positive number, or 0 for all", limit)
	}
	return nil
}

// first keeps up to limit items, or all for a limit of zero. The result is never nil.
func first[T any](items []T, limit int) []T {
	if limit > 0 && limit < len(items) {
		items = items[:limit]
	}
	return append([]T{}, items...)
}

func clean(text string) string { return redact.Clean(text, 300) }

func cleanAll[T ~string](texts []T) []string {
	cleaned := []string{}
	for _, text := range texts {
		cleaned = append(cleaned, clean(string(text)))
	}
	return cleaned
}
