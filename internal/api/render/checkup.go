package render

import (
	"cmp"
	"slices"

	"hermes-sre/internal/api"
	"hermes-sre/internal/incident/checkup"
	"hermes-sre/internal/text/human"
)

// Checkup words what `doctor` found, the faults first.
func Checkup(found api.Checkup) string {
	var failed []checkup.Result
	rows := map[checkup.State][][]string{}
	for _, r := range found.Checks {
		if r.State == checkup.Failed {
			failed = append(failed, r)
		}
		if r.State == checkup.Advised {
			r.Text += ". " + r.Remedy
		}
		rows[r.State] = append(rows[r.State], []string{r.ID(), r.Text})
	}
	slices.SortStableFunc(failed, func(a, b checkup.Result) int { return cmp.Compare(a.Severity, b.Severity) })

	p, checked := newPage(), "hermes-sre on "+found.Host
	if found.HermesHome != "" {
		checked += ", and Hermes in " + found.HermesHome
	}
	switch found.Status {
	case api.Unhealthy:
		p.Line("Checked %s: %s to mend.", checked, human.Count(len(failed), "thing"))
	case api.Blind:
		p.Line("Checked %s: nothing is wrong, as far as could be seen.", checked)
	default:
		p.Line("Checked %s: all is well.", checked)
	}
	if found.HermesHome == "" && len(found.Blind) == 0 {
		p.Line("No Hermes was found. To check one, set HERMES_HOME, or hermes.user in the config.")
	}
	for _, r := range failed {
		p.Headline(string(r.Severity), r.Text)
		p.Field("mend", r.Remedy)
		p.Field("check", r.ID())
	}
	p.Blind(found.Blind)
	for _, group := range []struct {
		state   checkup.State
		heading string
	}{
		{checkup.Blind, "Could not be checked:"}, {checkup.Advised, "Worth changing:"}, {checkup.Ignored, "Accepted by hermes.ignore:"},
		{checkup.Passed, "Passed:"}, {checkup.Skipped, "Not checked:"},
	} {
		if len(rows[group.state]) > 0 {
			p.Section("%s", group.heading)
			p.Table(rows[group.state])
		}
	}
	return p.String()
}
