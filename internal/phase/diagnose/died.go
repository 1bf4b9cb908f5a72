package diagnose

import (
	"slices"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/lazyregexp"
)

// systemd logs this for `systemctl kill`.
var saysKillWasRequested = lazyregexp.New(`SIGKILL to main process .* on client request`)

func (d *death) killRequest() (survey.Line, bool) { return newest(d.manager, saysKillWasRequested) }

// died explains a death that no other explainer knows more about.
func died(s *scene, at visit) *candidate {
	unit := s.Unit(at.to.id)
	d := s.deathOf(unit.Name)
	if d == nil || s.oomKillOf(at) != nil {
		return nil
	}
	found := &candidate{
		kind: cause.Crashed, summary: d.headline, grade: confirmed, evidence: d.evidence,
		plan: d.freshStart(unit.Name), remedy: d.remedy(unit),
	}
	switch {
	case d.looping:
		found.kind = cause.CrashLoop
	case d.exit.Signal != "":
		found.kind = cause.Killed
	case d.exit.Status == 0 && (unit.State == host.Inactive || d.stopFailed):
		found.kind, found.remedy = cause.Exited, "If it should never end, set Restart=always in its unit."
		found.summary += ", though nobody stopped the unit"
	}
	if d.exit.Signal != "" && len(d.errors) == 0 {
		s.describeSender(found, unit, d)
		return found
	}
	found.openTo = toRequired | toResource | toDependency

	line, ok := d.reason()
	if !ok {
		// It said nothing, so a dependency that is down is the better explanation.
		found.grade = likely
		return found
	}
	if d.isDirect(line) {
		found.summary += ": " + quote(line)
	} else {
		found.summary, found.grade = found.summary+". It had last logged "+quote(line), likely
	}
	found.evidence = append([]fact{factOf(line)}, found.evidence...)
	_, blamesNetwork := s.troubleIn(logs.Deciding(line.Entry).Line)
	switch {
	case blamesNetwork:
		found.grade, found.remedy = likely, "Find out why that connection failed, and make the program retry it."
	case aboutResources(line.Text):
		found.grade, found.remedy = likely, "Find out what used up the resource that its error names."
	case d.gaveUp:
		found.kind, found.plan = cause.CrashLoop, nil
	}
	return found
}

// describeSender adds what is known about who sent a signal.
func (s *scene) describeSender(found *candidate, unit host.Unit, d *death) {
	if request, ok := d.killRequest(); ok {
		found.summary += ", sent with systemctl kill"
		found.evidence = append(found.evidence, factOf(request))
		return
	}
	if d.exit.Signal != "SIGKILL" || s.limitedGroup(unit) == "" || !s.killCouldGoUnlogged() {
		return
	}
	if _, _, known := s.killsAround(d.at); !known {
		found.grade = likely
		found.summary += ". It runs under a memory limit, and no record shows whether it reached that"
	}
}

// remedy fits the advice to the way in which the run ended.
func (d *death) remedy(unit host.Unit) string {
	switch signal := d.exit.Signal; {
	case unit.Result == "timeout":
		return "Find out what it was waiting for. If it needs that long, raise the timeout in its unit."
	case unit.Result == "watchdog":
		return "Find out what kept it from reporting to systemd. If it needs that long, raise WatchdogSec=."
	case slices.Contains([]string{"SIGSEGV", "SIGABRT", "SIGBUS", "SIGILL", "SIGFPE", "SIGTRAP"}, signal):
		return "The program crashed. Look for its core dump with coredumpctl, and fix or upgrade it."
	case signal == "SIGSYS":
		return "Allow the system call that it needs in the unit's SystemCallFilter=."
	case signal != "" && (d.looping || d.gaveUp):
		return "Find out what keeps sending the signal."
	case signal != "":
		return "Find out what sent the signal. Restart=on-failure in its unit brings it back sooner."
	case d.looping || d.gaveUp:
		return "Fix what makes it exit. Restarting it has not helped."
	case unit.Type == "oneshot":
		return "Fix what makes the job fail, and run it again."
	case !d.started || d.atStartUp():
		return "Fix what keeps it from starting. A restart policy would only repeat the failure."
	}
	return "Fix what made it exit. Until then, Restart=on-failure in its unit brings it back sooner."
}
