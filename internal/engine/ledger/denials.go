package ledger

import (
	"context"
	"slices"

	"hermes-sre/internal/api"
	"hermes-sre/internal/history"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/redact"
)

// FindDenial returns the denial of a step for a cause.
// The culprit behind another machine's address is whatever that host says, so it must not get a fix past a denial.
func FindDenial(denials []incident.Denial, found incident.Cause, step incident.Step) (incident.Denial, bool) {
	for _, d := range denials {
		if d.IsOf(step) && (d.Blames(found.Culprit) || found.Address != "") && isSameCause(d.Cause, found.Kind) {
			return d, true
		}
	}
	return incident.Denial{}, false
}

// isSameCause allows for the other names of one fault: it may be warned of early, and a death may be noticed by a dependent first.
func isSameCause(denied, found string) bool {
	isDeath := func(kind string) bool { return cause.Common().Named(kind).Generic }
	down := cause.DependencyDown.Name
	return denied == found || found == incident.EarlyWarningCause || (denied == down && isDeath(found)) || (found == down && isDeath(denied))
}

// ApplyDenials records as denied those of an incident's proposed steps that a denial covers.
func (s *State) ApplyDenials(i *incident.Incident, denials ...incident.Denial) {
	for _, step := range slices.Concat(i.Proposed(), i.Plan) {
		if denial, ok := FindDenial(denials, i.Cause, step); ok {
			i.ApplyDenial(s.Now, denial, step)
		}
	}
}

// Denials returns the lasting denials, oldest first. They are no part of State, since a healthy poll has no use for them.
func (l *Ledger) Denials(ctx context.Context, _ api.Nothing) ([]incident.Denial, error) {
	denials := []incident.Denial{}
	err := l.store.LoadFact(ctx, history.Denials, &denials)
	return denials, err
}

// DenyAlways serves op.DenyAlways. A fix that is denied already keeps its first denial.
func (l *Ledger) DenyAlways(ctx context.Context, answer api.Answer) (denial incident.Denial, err error) {
	_, err = l.Amend(ctx, answer.ID, func(state *State, i *incident.Incident) error {
		fix := i.Deniable()
		switch {
		case fix == nil:
			return api.NotNow.Errorf("%s has no fix to deny: none was planned, requested or run", i.ID)
		case answer.Shown != "" && answer.Shown != fix.Fingerprint():
			return ErrOvertaken(i)
		}
		denials, err := l.Denials(ctx, api.Nothing{})
		if err != nil {
			return err
		}
		if earlier, ok := FindDenial(denials, i.Cause, fix.Step); ok {
			denial = earlier
			return nil
		}
		denial = incident.DenialOf(i, fix.Step, api.CallerOf(ctx).String(), state.Now)
		i.Record(state.Now, "denied_always", denial.By, fix.String())
		for _, each := range state.Active() {
			state.ApplyDenials(each, denial)
		}
		return l.store.SaveFact(ctx, history.Denials, append(denials, denial))
	})
	return denial, err
}

// LiftDenials serves op.LiftDenials. It needs no record of the incident, which may have been pruned.
func (l *Ledger) LiftDenials(ctx context.Context, request api.LiftRequest) ([]incident.Denial, error) {
	number, _ := incident.ParseID(request.ID)
	isMeant := func(d incident.Denial) bool {
		return d.Incident == incident.FormatID(number) && (request.Action == "" || d.Action == request.Action)
	}
	return Within(ctx, func(ctx context.Context) (lifted []incident.Denial, err error) {
		_, err = l.Transact(ctx, func(state *State) error {
			denials, err := l.Denials(ctx, api.Nothing{})
			if err != nil {
				return err
			}
			for _, denial := range denials {
				if isMeant(denial) {
					lifted = append(lifted, denial)
				}
			}
			if len(lifted) == 0 {
				return api.NotFound.Errorf("no such fix was denied in %q; `hermes-sre deny list` shows the denials", redact.Clean(request.ID, 40))
			}
			for _, i := range state.Active() {
				i.LiftDenials(state.Now, api.CallerOf(ctx).String(), lifted)
			}
			return l.store.SaveFact(ctx, history.Denials, slices.DeleteFunc(denials, isMeant))
		})
		return lifted, err
	})
}
