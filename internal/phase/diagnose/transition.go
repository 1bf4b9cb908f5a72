package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/human"
)

// readyGrace allows for a service that reports that it is ready just before it opens its port.
const readyGrace = 3 * time.Second

// inTransition excuses a unit that has only just begun to start or stop, and whatever fails because of that.
func inTransition(s *scene, at visit) *candidate {
	unit := s.Unit(at.to.id)
	if s.isLooping(unit.Name) {
		return nil
	}
	cameBack := at.symptom.Kind == incident.UnitDown && at.symptom.Subject == unit.Name && unit.Up()
	// It may also have come back after the probe was refused. A start that lies in the future is from before the clock was set back.
	if at.from.kind == addressNode && at.trouble == refused && unit.StartedAt.After(s.Poll.At) && !unit.StartedAt.After(s.Now()) {
		cameBack = true
	}
	inTime := unit.InTransition() && s.Now().Sub(unit.TransitionBegan()).Abs() < s.Poll.TransitionTimeout()
	if !inTime && !cameBack && !s.isWarmingUp(at) {
		return nil
	}
	return &candidate{excuse: true, grade: confirmed}
}

// isWarmingUp finds a young service that has not opened its port yet. systemd calls a simple service active at once.
func (s *scene) isWarmingUp(at visit) bool {
	unit := s.Unit(at.to.id)
	young := s.Now().Sub(unit.StartedAt).Abs() < s.Poll.TransitionTimeout()
	if unit.ReportsReadiness() {
		young = s.Now().Sub(unit.StateSince).Abs() < readyGrace
	}
	if at.endpoint == "" || !unit.Up() || unit.MainPID == 0 || !young {
		return false
	}
	if _, lostChild := s.deadChildOf(unit.Name); lostChild {
		return false
	}
	listenedBefore := s.Survey.Known.Units[unit.Name].ListenedIn.Equal(unit.StartedAt)
	listensOnPort := slices.ContainsFunc(s.listensOn(at.to), func(e survey.Endpoint) bool { return e.Port() != 0 })
	return !listenedBefore && !listensOnPort && len(s.servers(at.endpoint)) == 0 && len(s.recentErrorsOf(at.to)) == 0
}

// settingOfStep names the unit file's setting that systemd runs in each sub-state of a transition.
var settingOfStep = map[string]string{
	"condition": "ExecCondition=", "start-pre": "ExecStartPre=", "start": "ExecStart=", "start-post": "ExecStartPost=",
	"stop": "ExecStop=", "stop-post": "ExecStopPost=",
}

// stuckStarting explains a unit that has been starting or stopping for too long. It plans nothing, since a restart
// would throw away a recovery that is under way, or wait for the same thing again.
func stuckStarting(s *scene, at visit) *candidate {
	unit := s.Unit(at.to.id)
	if !s.Poll.Overdue(unit, s.Now()) {
		return nil
	}
	found := &candidate{
		kind: cause.StuckActivating, grade: likely, openTo: anyEdge &^ toClient,
		summary: fmt.Sprintf("%s has been %s for %s",
			at.to.name(), detect.Transition(unit), human.Duration(s.Now().Sub(unit.TransitionBegan()).Abs())),
		evidence: []fact{{"systemd", fmt.Sprintf("%s is %s (%s)", unit.Name, unit.State, unit.Sub)}},
		remedy:   "Find what its start or stop command waits for. If it is recovering or saving data, let it finish.",
	}
	if unit.State == host.Deactivating {
		found.kind = cause.StuckDeactivating
	}
	if setting := settingOfStep[unit.Sub]; setting != "" {
		found.summary += ", and is still in " + setting
	}
	if clause := timeoutClause(unit, s.Now()); clause != "" {
		found.summary = human.Then(found.summary, clause)
	}
	if unit.Status != "" {
		found.evidence = append(found.evidence, fact{"systemd", "its status is " + s.Secrets(unit.Name).Replace(unit.Status)})
	}
	if detail, err := s.Machine.ProcessDetail(unit.ControlPID); err == nil && len(detail.Command) > 0 {
		command := strings.Join(s.MaskedCommand(unit.Name, detail.Command, nil), " ")
		found.evidence = append(found.evidence, fact{"processes", "systemd waits for " + command})
	}
	return found
}

// timeoutClause says why systemd has not ended the transition. A unit that outlasts its timeout has extended it,
// which leaves the configured figure as it was.
func timeoutClause(unit host.Unit, now time.Time) string {
	timeout := unit.StartTimeout
	if unit.State == host.Deactivating {
		timeout = unit.StopTimeout
	}
	switch {
	case timeout == 0:
		return "its unit has no timeout"
	case unit.ReportsReadiness() && now.Sub(unit.StateSince) > timeout:
		return "it has asked systemd for more time"
	}
	return ""
}
