package mcp

import (
	"context"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/host/changes"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/page"
)

func getChanges() tool {
	const usualLimit = 30
	type args struct {
		Unit         string `json:"unit"`
		SinceMinutes int    `json:"since_minutes"`
		Limit        int    `json:"limit"`
	}
	return tool{
		name:        "get_changes",
		description: "What was done lately, newest first: packages, config edits with their lines, releases, code, images, reloads, restarts, reboots.",
		params:      []param{text("unit", "Only this unit's edits and restarts"), sinceMinutes(24 * 60), number("limit", "", usualLimit, 300)},
		handler: typed(func(ctx context.Context, engine api.Engine, args args) (result, error) {
			found, err := op.Changes.Call(ctx, engine, api.ChangeQuery{Unit: args.Unit, SinceSeconds: secondsIn(args.SinceMinutes), Limit: args.Limit})
			if err != nil {
				return result{}, err
			}
			next := "a change just before a fault began is a lead, not proof: call get_logs or read_config for its unit. "
			if len(found.Changes) == 0 {
				next = "call get_changes with a larger since_minutes. "
			}
			return result{text: wordChanges(found), next: next + backToDiagnose, more: "Name a unit, or raise limit.", large: args.Limit > usualLimit}, nil
		}),
	}
}

func wordChanges(found api.Changes) string {
	var p page.Page
	p.Line("%s on %s since %s. It is now %s.", human.Count(len(found.Changes)+found.Omitted, "change"), found.Host,
		human.Stamp(found.Since), human.Stamp(found.At))
	if found.Omitted > 0 {
		p.Line("The oldest %d are left out; raise limit to see them.", found.Omitted)
	}
	writeChanges(&p, found.Changes, found.At)
	p.Blind(found.Blind)
	return p.String()
}

func writeChanges(p *page.Page, found []changes.Change, now time.Time) {
	var rows [][]string
	for _, change := range found {
		if change.Unloaded {
			change.Text += "; not loaded yet"
		}
		rows = append(rows, []string{human.Clock(change.At, now), string(change.Kind), human.Unit(change.Unit), change.Text})
		for _, line := range change.Lines {
			rows = append(rows, []string{"", "", "", line})
		}
	}
	p.Table(rows)
}
