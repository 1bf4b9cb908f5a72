package diagnose

import (
	"fmt"
	"net/http"

	"hermes-sre/internal/incident/cause"
)

// answersByRule explains an error that a web server gives by itself, under a condition in its config. No upstream was asked.
func answersByRule(s *scene, at visit) *candidate {
	if at.trace == nil || at.trace.Status < http.StatusBadRequest {
		return nil
	}
	to, ok := s.destinationOf(at)
	if !ok {
		return nil
	}
	name, status := at.to.name(), at.trace.Status
	flag, flagged := to.Route.Flag()
	if !flagged || to.Route.Status != status || to.Doubtful {
		if rule := to.MayAnswer(status); rule != nil {
			s.ruleOut("nothing shows whether %s answers %d by itself, by the rule at %s", name, status, rule.Place)
		}
		return nil
	}
	found := &candidate{
		kind: cause.MaintenanceFlag, grade: confirmed,
		summary:  fmt.Sprintf("%s answers %d by itself, by the rule at %s, since %s", name, status, to.Route.Place, flag.FileState()),
		evidence: []fact{{"config", fmt.Sprintf("the rule at %s applies while %s", to.Route.Place, flag.FileState())}},
		remedy:   fmt.Sprintf("Find out whether a deployment or maintenance is still under way. If none is, remove %s.", flag.File),
	}
	if flag.Negated {
		found.remedy = fmt.Sprintf("Find out whether a deployment or maintenance is still under way. If none is, put %s back.", flag.File)
	} else if file, err := to.server.Files.Stat(flag.File); err == nil {
		found.evidence = append(found.evidence, changeOf(file))
	}
	// Maintenance is a server error. A rule that refuses or retires a page may be meant to, so a recent edit stays a suspect.
	if status < http.StatusInternalServerError {
		found.kind, found.grade, found.remedy = cause.Unknown, hint, ""
	}
	return found
}
