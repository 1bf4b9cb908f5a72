package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/config"
	"hermes-sre/internal/engine/archive"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/phase/verify"
)

// Quick rechecks confirm a symptom within one run. They stop at this many polls, or after this long.
const (
	mostRechecks    = 5
	longestRechecks = 10 * time.Second
)

// Loop runs rounds. A round polls the host, measures the open incidents again, diagnoses if that could change anything,
// records the findings, and takes the next step of each plan. A Loop is for one goroutine.
type Loop struct {
	// Repaired is told of a damaged history that a round has set aside. It may be nil.
	Repaired func(api.Repair)

	*core
	monitor *monitor
	fixer   *fixer
	archive *archive.Archive

	// by is the name under which the rounds are recorded.
	by   string
	mode mode
	// only limits the round to one incident, by uid. Such a round opens none.
	only string
	// breaches is the number of rounds in a row that confirm a symptom, or zero for the setting.
	breaches int
	// begun is set from the first round on.
	begun bool

	// failed holds the units whose failure needs no further confirmation, for one round.
	failed []string

	hysteresis hysteresis
	detector   *detect.Detector
	streaks    detect.Streaks
	backoff    backoff
	unrecorded unrecorded
}

// mode says how far a round goes.
type mode int

const (
	diagnoseOnly mode = iota // measures and diagnoses
	advise                   // also records what stands in the way of the next step
	act                      // also takes that step, or asks for approval
)

// Round is what one round measured, and the state after it.
type Round struct {
	Poll *detect.Poll
	// Thresholds are the settings as the baseline has raised them for this poll.
	Thresholds *config.Config
	// MissesWatched means that something that should be watched could not be read.
	MissesWatched bool
	// Incidents holds those that are going on or ended within the last hour, newest first.
	// One that could not be stored has a uid and no id.
	Incidents []*incident.Incident
	Silences  []incident.Silence
	// Unconfirmed holds the symptoms that have not lasted long enough to open an incident, and Excused
	// those of units that are starting or stopping.
	Unconfirmed, Excused []incident.Symptom
	// Busy means that a fix or a recovery is being verified, so the next round is due within verify.Cadence.
	Busy bool
	// Diagnosing is how long the diagnosis took, by which a page is later than its poll.
	Diagnosing time.Duration
	Blind      []incident.Blind

	assessments map[string]*assessment
	verdicts    map[string]*api.Verdict
}

func (r *Round) get(uid string) *incident.Incident {
	return (&ledger.State{Incidents: r.Incidents}).Get(uid)
}

// Poll is a round that counts towards confirming a symptom. If the history fails, it returns both the round and the error.
func (l *Loop) Poll(ctx context.Context) (*Round, error) { return l.round(ctx, true) }

// Recheck is a round between two polls, for a verification. It brings no symptom nearer to being confirmed.
func (l *Loop) Recheck(ctx context.Context) (*Round, error) { return l.round(ctx, false) }

// Failed is a recheck for units that have been seen to stay failed, and so open an incident at once.
func (l *Loop) Failed(ctx context.Context, units []string) (*Round, error) {
	l.failed = units
	defer func() { l.failed = nil }()
	return l.Recheck(ctx)
}

func (l *Loop) round(ctx context.Context, counts bool) (*Round, error) {
	l.repairHistory(ctx)
	s, err := l.monitor.observe(ctx, l.detector)
	if err != nil {
		return nil, err
	}
	symptoms := s.Symptoms()
	if counts {
		symptoms = l.streaks.Add(s.Poll)
	}
	round := &Round{
		Poll: s.Poll, Thresholds: s.thresholds, MissesWatched: s.MissesWatched, Blind: s.Blind,
		assessments: map[string]*assessment{}, verdicts: map[string]*api.Verdict{},
	}
	state, storeErr := l.measure(ctx, s, round)

	var report diagnose.Report
	if l.needsDiagnosis(state, s, round, symptoms) {
		began := l.clock.Now()
		report, err = l.monitor.explain(ctx, s, symptoms)
		round.Diagnosing = l.clock.Now().Sub(began)
		if err != nil {
			return nil, err
		}
		round.Excused, round.Blind = report.Excused, slices.Concat(s.Blind, report.Blind)
		if storeErr == nil {
			state, storeErr = l.respond(ctx, state, s, round, report.Findings)
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	unstored := l.keepUnrecorded(state, s, report.Findings, storeErr)
	round.Incidents, round.Silences = slices.Concat(unstored, state.Incidents), state.Silences
	l.tellPeers(ctx, round)
	for _, symptom := range symptoms {
		if !l.confirmed(symptom) && !owns(state.Active(), symptom) {
			round.Unconfirmed = append(round.Unconfirmed, symptom)
		}
	}
	round.Busy = slices.ContainsFunc(state.Active(), func(i *incident.Incident) bool { return l.covers(i) && l.fixer.isBusy(i) })
	// These writes come last, and are skipped if the history has just failed, so that they cannot delay a page.
	if storeErr == nil {
		l.monitor.past.note(ctx, s.Poll, l.config().PollInterval.Duration())
		if counts && l.mode == act {
			l.monitor.learnBaseline(ctx, s, state)
		}
		l.monitor.past.learnAnswers(ctx, s)
		l.monitor.discovery.save(ctx)
		if counts && l.only == "" {
			l.monitor.noteWellRun(ctx, s, state)
		}
		l.monitor.rememberHermes(ctx, s.learned)
		storeErr = l.ledger.MergeSpool(ctx)
		l.store.MergeReports()
		l.repairHistory(ctx)
	}
	return round, storeErr
}

func (l *Loop) covers(i *incident.Incident) bool { return l.only == "" || l.only == i.UID }

func (l *Loop) confirmed(symptom incident.Symptom) bool {
	needed := l.breaches
	if needed == 0 {
		needed = l.config().BreachesRequired
	}
	signalled := symptom.Kind == incident.UnitDown && slices.Contains(l.failed, symptom.Subject)
	return l.only == "" && (signalled || symptom.IsOfSilentHost() || l.streaks.Length(symptom.Key()) >= needed)
}

// measure rechecks each open incident against the poll, and takes no lock if there is none.
// With an error, it returns the state as it was last read.
func (l *Loop) measure(ctx context.Context, s *snapshot, round *Round) (*ledger.State, error) {
	if s.storeErr != nil || len(s.before.Active()) == 0 {
		return s.before, s.storeErr
	}
	state, err := l.ledger.Transact(ctx, func(state *ledger.State) error {
		for _, i := range state.Active() {
			if l.covers(i) {
				round.assessments[i.UID] = l.fixer.measure(state, i, s, l.hysteresis.hovers(i, s, l.config()))
			}
		}
		return nil
	})
	if err != nil {
		return s.before, err
	}
	return l.fixer.undoFailed(ctx, state, round.assessments)
}

// respond records the findings, and advances each incident that they bear on, worst first.
func (l *Loop) respond(ctx context.Context, last *ledger.State, s *snapshot, round *Round, findings []incident.Finding) (*ledger.State, error) {
	state, err := l.ledger.Transact(ctx, func(state *ledger.State) error {
		l.failHarmfulFixes(ctx, state, s, round, findings)
		a := admission{State: state, loop: l, snapshot: s, findings: findings, assessments: round.assessments}
		err := a.admit(ctx)
		l.resolveCleared(state, round)
		return err
	})
	if err != nil {
		return last, err
	}
	active := state.Active()
	slices.Reverse(active)
	slices.SortStableFunc(active, bySeverity)
	var failures error
	for _, i := range active {
		assessment := round.assessments[i.UID]
		if assessment == nil || !l.covers(i) {
			continue
		}
		if l.mode > diagnoseOnly && (assessment.diagnosed || assessment.leader != "") {
			advanced, verdict, err := l.fixer.advance(ctx, i, assessment, l.by, l.mode == advise)
			state.Incidents[slices.Index(state.Incidents, i)], round.verdicts[i.UID] = advanced, verdict
			i, failures = advanced, errors.Join(failures, err)
		}
		l.noteDiagnosis(state, i, s)
	}
	return state, failures
}

func bySeverity(a, b *incident.Incident) int {
	return cmp.Compare(a.Severity, b.Severity)
}

// repairHistory sets a damaged history aside. If that fails, the round goes on and pages without a history.
func (l *Loop) repairHistory(ctx context.Context) {
	// Damage is found by reading, and the first round has read nothing yet.
	if !l.begun {
		l.begun = true
		_, _ = l.ledger.Read(ctx)
	}
	if repair, _ := l.archive.SetAsideIfDamaged(ctx); repair.SetAside != "" && l.Repaired != nil {
		l.Repaired(repair)
	}
}

// Confirm polls in quick succession until every symptom has been confirmed or has passed.
func (l *Loop) Confirm(ctx context.Context) (*Round, error) {
	cfg, began := l.config(), l.clock.Now()
	l.breaches, l.detector.Continuous = min(cfg.BreachesRequired, mostRechecks), false
	for polls := 1; ; polls++ {
		round, err := l.Poll(ctx)
		if round == nil || len(round.Unconfirmed) == 0 || polls >= l.breaches {
			return round, err
		}
		// If the polls are slow, as when probes time out, one more is enough.
		if l.clock.Now().Sub(began) >= longestRechecks {
			l.breaches = polls + 1
		}
		if err := l.clock.Sleep(ctx, min(cfg.PollInterval.Duration(), verify.Cadence)); err != nil {
			return nil, err
		}
	}
}

func (l *Loop) confirmOrRecheck(ctx context.Context) (*Round, error) {
	if l.only != "" {
		return l.Recheck(ctx)
	}
	return l.Confirm(ctx)
}
