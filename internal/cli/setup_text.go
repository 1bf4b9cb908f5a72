package cli

import (
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/api/render"
	"hermes-sre/internal/cli/setup"
	"hermes-sre/internal/hermes"
)

// describeSetup is the preview.
func describeSetup(s *setup.Setup) []string {
	_, toDo := stepsOf(s.Plan)
	return slices.Concat(
		section("The service", s.Policy), section("To do", append(toDo, "send a test page")), describeHermesChanges(s.Hermes),
		section("Notes", s.Notes), section("Left for you", s.Left))
}

func describeHermesChanges(result *hermes.Result) []string {
	if result == nil {
		return nil
	}
	planned := map[hermes.Change]string{hermes.Added: "add", hermes.Updated: "update", hermes.Removed: "remove", hermes.Kept: "keep"}
	var lines []string
	for _, step := range result.Steps {
		verb := string(step.Change)
		if result.DryRun {
			verb = planned[step.Change]
		}
		lines = append(lines, verb+" "+step.What)
	}
	return slices.Concat(section("In "+result.Home, lines), section("Backups", result.Backups))
}

func describeOffers(s *setup.Setup) []string {
	var lines []string
	for _, offer := range s.Offers {
		flag := offer.Key + "=" + offer.Target
		if strings.Contains(flag, "*") {
			flag = "'" + flag + "'"
		}
		lines = append(lines, fmt.Sprintf("--allow %s (%s)", flag, offer.Permits))
	}
	return section("Fixes that suit this host, and stay off unless you give their flag", lines)
}

// describeOutcome ends with what is watched, if the service has started.
func describeOutcome(s *setup.Setup) []string {
	done, notDone := stepsOf(s.Plan)
	for _, page := range s.Pages {
		if page.Delivered {
			done = append(done, "send a test page to the channel "+page.Name)
		}
	}
	sections := slices.Concat(describeHermesChanges(s.Hermes), section("Done", done), section("Not done", notDone))
	if len(s.Steps) == 0 {
		sections = append(sections, "All was set up already, so nothing was changed.")
	}
	sections = append(sections, section("Left for you", s.Left)...)
	if s.Health != nil {
		sections = append(sections, render.Watching(*s.Health))
	}
	return sections
}
