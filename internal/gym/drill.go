package gym

import (
	"context"
	"fmt"
	"strings"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/notify"
	"hermes-sre/internal/phase/verify"
	"hermes-sre/internal/text/page"
)

// Practice gives the engine of a scenario's machine as it would be on a real one: with no score, no limit on calls,
// nothing withheld, and nobody who approves everything.
func Practice(scenario Scenario, seed uint64) (engine api.Engine, alert string) {
	w, t := scenario.stage(seed)
	return w.engine, t.alert.String()
}

func (s Scenario) stage(seed uint64) (*world, truth) {
	if s.IsKubeSRE() {
		g := newKubeGame(s, seed)
		return g.world, g.truth
	}
	return s.build(seed)
}

// Drill is an incident as the watchdog handled it.
type Drill struct {
	Scenario string `json:"scenario"`
	Seed     uint64 `json:"seed"`
	Host     string `json:"host"`
	Alert    string `json:"alert"`
	// Incident is nil after a false alarm.
	Incident *incident.Incident `json:"incident"`
	// Actions is all that was done to the machine.
	Actions []string `json:"actions"`
	// Page is the last message that a person would get.
	Page       string         `json:"page,omitempty"`
	Postmortem api.Postmortem `json:"-"`
	// Skill is set only after a recovery.
	Skill api.Skill `json:"-"`
}

// RunDrill lets the watchdog run until its incident has an ending.
func RunDrill(ctx context.Context, scenario Scenario, seed uint64) (Drill, error) {
	const longestDrill, quiet = 20 * time.Minute, 2 * time.Minute
	w, t := scenario.stage(seed)
	d := Drill{Scenario: scenario.Name, Seed: seed, Host: w.cfg.HostName, Alert: t.alert.String()}
	for began := w.Now(); d.Incident == nil || d.Incident.Status == incident.Open; w.Advance(verify.Cadence) {
		round, err := w.loop.Poll(ctx)
		if err != nil {
			return d, err
		}
		if len(round.Incidents) > 0 {
			d.Incident = round.Incidents[len(round.Incidents)-1]
		}
		if lasted := w.Now().Sub(began); lasted > longestDrill || (d.Incident == nil && lasted > quiet) {
			break
		}
	}
	d.Actions = append([]string{}, w.Actions()...)
	if d.Incident == nil {
		return d, nil
	}
	d.Page = notify.Preview(d.Incident, w.Now())
	var err error
	d.Postmortem, err = w.engine.Postmortem(ctx, api.PostmortemRequest{IncidentID: d.Incident.ID})
	if err == nil && d.Incident.Status == incident.Resolved {
		d.Skill, err = w.engine.Learn(ctx, api.IncidentRef{ID: d.Incident.ID})
	}
	return d, err
}

// Phases describes the drill, with one text for each phase.
func (d Drill) Phases() []string {
	var phases []string
	phase := func(name string, lines ...string) {
		p := page.Page{LabelWidth: len("remediate")}
		p.Fields(name, lines)
		phases = append(phases, p.String())
	}
	phase("alert", d.Alert)
	i := d.Incident
	if i == nil {
		phase("detect", "Every measurement is within bounds, so the alert is false and nothing is touched.")
		return phases
	}
	var symptoms, fixes, after []string
	for _, symptom := range i.Symptoms {
		symptoms, after = append(symptoms, symptom.Before.Text), append(after, symptom.After.Text)
	}
	phase("detect", symptoms...)
	phase("classify", fmt.Sprintf("%s, %s: %s", i.Severity, i.Category, i.SeverityReason))
	cause := []string{i.Cause.Summary}
	if len(i.Cause.Chain) > 1 {
		cause = append(cause, strings.Join(i.Cause.Chain, " -> "))
	}
	phase("diagnose", cause...)
	for _, fix := range i.Fixes {
		fixes = append(fixes, fmt.Sprintf("%s: %s", fix.Step, fix.Detail))
	}
	if i.Status != incident.Resolved {
		phase("remediate", append(fixes, i.Next)...)
		phase("verify", fmt.Sprintf("%s is %s, and no recovery is claimed.", i.ID, i.Status))
	} else {
		phase("remediate", fixes...)
		phase("verify", append(after, fmt.Sprintf("%s is resolved: the symptoms stayed away for %.0f s.", i.ID, i.Proof.HeldSeconds))...)
	}
	phase("page", d.Page)
	return phases
}
