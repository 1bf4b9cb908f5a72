package detect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/redact"
)

// CheckStatus is a check's exit status, by the convention of Nagios plugins.
type CheckStatus int

// CheckUnknown also stands for any other status, for a timeout, and for a check that could not be run.
const (
	CheckOK CheckStatus = iota
	CheckWarning
	CheckCritical
	CheckUnknown
)

const (
	// The watchdog's poll waits only for a check that ended within quickCheck the last time, and only for that long.
	quickCheck = 500 * time.Millisecond
	// A single look waits again for a check that ended within moderateCheck, and for any that has no recent result.
	// It gives up after longestCheckWait, which leaves time for the diagnosis.
	moderateCheck    = 5 * time.Second
	longestCheckWait = 25 * time.Second

	// Only this much of a check's output is read.
	maxCheckOutput = 8 << 10
)

// CheckResult is what one run of a check said, redacted.
type CheckResult struct {
	Status CheckStatus
	// Says is the first line of its output, or why there is none. Details holds the further lines.
	Says, Details string
	Service       string

	began      time.Time // zero if it has not ended yet for the first time
	took       time.Duration
	blindSince time.Time
}

// CheckScope adds the owner's checks to a poll.
type CheckScope struct {
	// Runner is nil for a poll that runs no check.
	Runner *CheckRunner
	// Open holds, by name, the checks that incidents are about.
	Open map[string]OpenCheck
}

// OpenCheck is what an incident asks of one of its checks.
type OpenCheck struct {
	// FixedAt is when the last fix ended. A run that began before it says nothing about now.
	FixedAt time.Time
	// Verifying has the check run again at every poll.
	Verifying bool
	// Blind means that the incident has already told a person that the check gives no verdict.
	Blind bool
}

func readCheck(check config.Check, output host.Output, err error) CheckResult {
	secrets := redact.SecretsIn(nil, check.Command)
	result := CheckResult{Status: CheckStatus(output.Status), Service: check.Service}
	printed := cmp.Or(strings.TrimSpace(string(output.Stdout)), strings.TrimSpace(string(output.Stderr)))
	first, rest, _ := strings.Cut(redact.CleanLines(redact.Cut(secrets.Replace(printed), maxCheckOutput), maxCheckOutput), "\n")
	// Performance data follows a bar: on the first line up to its end, and after that up to the end of the output.
	first, _, _ = strings.Cut(first, "|")
	rest, _, _ = strings.Cut(rest, "|")
	result.Says, result.Details = redact.Clean(first, 240), strings.TrimSpace(rest)
	switch {
	case err != nil:
		result.Status, result.Says = CheckUnknown, redact.Clean(err.Error(), 240)
	case result.Status > CheckUnknown:
		result.Status, result.Says = CheckUnknown, strings.TrimSuffix(fmt.Sprintf("it exited with status %d: %s", output.Status, result.Says), ": ")
	case result.Says == "":
		result.Says = fmt.Sprintf("it exited with status %d, and printed nothing", output.Status)
	}
	return result
}

// startChecks starts the checks that are due. The function that it returns enters the newest result of each.
func (d *Detector) startChecks(ctx context.Context, cfg *config.Config, scope CheckScope, now time.Time) func(*Poll) {
	if scope.Runner == nil {
		return func(*Poll) {}
	}
	scope.Runner.keepOnly(cfg.Checks)
	for _, check := range cfg.Checks {
		if last, _ := scope.Runner.peek(check.Name); !d.Continuous || scope.isDue(check, last, cfg, now) {
			scope.Runner.start(check, now)
		}
	}
	return func(poll *Poll) {
		poll.Checks = map[string]CheckResult{}
		for _, check := range cfg.Checks {
			open := scope.Open[check.Name]
			if last, run := scope.Runner.peek(check.Name); run != nil {
				run.await(ctx, d.checkWait(check, last, open, now))
			}
			last, _ := scope.Runner.peek(check.Name)
			poll.noteCheck(check.Name, last, open, cfg)
			if last.began.IsZero() && !d.Continuous {
				poll.saw("check "+check.Name, errors.New("it is still running"))
			}
		}
	}
}

func (s CheckScope) isDue(check config.Check, last CheckResult, cfg *config.Config, now time.Time) bool {
	open, isOpen := s.Open[check.Name]
	// A fault is confirmed by further runs, which need not wait for their turn.
	unconfirmed := !isOpen && (last.Status == CheckWarning || last.Status == CheckCritical) || !open.Blind && last.isBlindForLong(cfg, now)
	// Half an interval of slack keeps a poll that comes a moment early from being passed over.
	isOld := now.Sub(last.began).Abs() >= check.Every.Duration()-cfg.PollInterval.Duration()/2
	return isOld || unconfirmed || open.Verifying || !last.counts(open, now)
}

// counts reports whether there is a result, and no fix has run since.
func (r CheckResult) counts(open OpenCheck, now time.Time) bool {
	clockWasSetBack := open.FixedAt.After(now)
	return !r.began.IsZero() && (!r.began.Before(open.FixedAt) || clockWasSetBack)
}

func (r CheckResult) isBlindForLong(cfg *config.Config, now time.Time) bool {
	return r.Status == CheckUnknown && now.Sub(r.blindSince).Abs() >= cfg.Settle.Duration()
}

// checkWait is how long a run may last before the poll goes on without it.
func (d *Detector) checkWait(check config.Check, last CheckResult, open OpenCheck, now time.Time) time.Duration {
	isRecent := last.counts(open, now) && now.Sub(last.began).Abs() < check.Every.Duration()+2*last.took
	switch {
	case !d.Continuous && (last.took < moderateCheck || !isRecent):
		return longestCheckWait
	case last.took < quickCheck:
		return quickCheck
	}
	return 0
}

func (p *Poll) noteCheck(name string, result CheckResult, open OpenCheck, cfg *config.Config) {
	words := [...]string{"passes", "warns", "is critical", "gives no verdict"}
	failed := newReading(presentIf(result.Status != CheckOK), "the check %s %s: %s", name, words[result.Status], result.Says)
	failed.Sampled, failed.Since = result.began, result.began
	blind := failed
	blind.State, blind.Since = Absent, result.blindSince
	switch {
	case !result.counts(open, p.At):
		failed = newReading(Unmeasured, "the check %s is still running", name)
		blind = failed
	case result.Status == CheckUnknown:
		p.saw("check "+name, errors.New(result.Says))
		failed.State, blind.State = Unmeasured, Unmeasured
		if open.Blind || result.isBlindForLong(cfg, p.At) {
			blind.State = Present
		}
	}
	p.Checks[name] = result
	p.note(incident.CheckFailed, name, failed)
	p.note(incident.CheckBlind, name, blind)
}
