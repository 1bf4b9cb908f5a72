package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/incident"
)

func newApproveCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:   "approve ID",
		Short: "Show an incident's waiting plan, check that it still applies, run it and verify it",
		Long:  "Show an incident's waiting plan, check that it still applies, run it and verify it.\nExits 0 only if the incident ends resolved.",
		Args:  oneIncident,
		RunE: func(command *cobra.Command, args []string) error {
			engine, err := app.engine()
			if err != nil {
				return err
			}
			progress, err := app.approve(asCaller(command.Context(), "cli"), engine, args[0])
			if err == nil {
				err = app.print(progress.Incident, render.Progress(progress))
			}
			if err == nil && progress.Incident.Status != incident.Resolved {
				err = exit{code: exitFailed}
			}
			return err
		},
	}
}

func (a *app) approve(ctx context.Context, engine api.Engine, id string) (api.Progress, error) {
	i, err := op.Incident.Call(ctx, engine, api.IncidentRef{ID: id})
	if err != nil {
		return api.Progress{}, err
	}
	meant := cmp.Or(i.Waiting(), i.Lapsed())
	i, err = op.Question.Call(ctx, engine, api.IncidentRef{ID: i.UID})
	if err != nil {
		return api.Progress{}, err
	}
	a.showRequest(i)
	if meant == nil || !meant.Covers(*i.Waiting()) {
		return api.Progress{}, fmt.Errorf("this is not the plan that was asked for before, so nothing was done; to run it, approve %s again", i.ID)
	}
	result, err := op.Approve.Call(ctx, engine, api.Answer{ID: i.UID, Shown: i.Waiting().Fingerprint()})
	if err != nil {
		return api.Progress{}, err
	}
	if result.Verdict.Decision != api.Run {
		return api.Progress{}, fmt.Errorf("nothing was done: %s", render.Verdict(result.Verdict))
	}
	a.notef("%s. Verifying…", result.Fix.Detail)
	for {
		progress, err := op.Proceed.Call(ctx, engine, api.IncidentRef{ID: i.UID})
		if err != nil || !progress.Pending {
			return progress, err
		}
	}
}

func (a *app) showRequest(i *incident.Incident) {
	fix := i.Waiting()
	a.notef("%s on %s: %s\n  cause  %s\n  fix    %s: %s", i.ID, i.Host, i.Title, render.CauseLine(i), fix.Step, fix.Detail)
	for _, step := range fix.Then {
		a.notef("  then   %s", step)
	}
	if fix.AskBecause != "" {
		a.notef("  note   %s", fix.AskBecause)
	}
	for _, line := range render.Review(i) {
		a.notef("  %s", line)
	}
}

func oneIncident(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("give the id of one incident, such as INC-42; `hermes-sre history list` shows them")
	}
	return nil
}
