package learn

import (
	"context"
	"slices"

	"hermes-sre/internal/api"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/incident"
)

// Learn serves op.Learn.
func (l *Lessons) Learn(ctx context.Context, ref api.IncidentRef) (api.Skill, error) {
	return ledger.Within(ctx, func(ctx context.Context) (api.Skill, error) {
		i, err := l.ledger.Incident(ctx, ref)
		switch {
		case err != nil:
			return api.Skill{}, err
		case i.Imported != nil:
			return api.Skill{}, api.NotNow.Errorf("%s was imported from a file, and only what was measured here can teach anything", i.ID)
		case i.FromAnotherHost():
			return api.Skill{}, api.NotNow.Errorf("%s on %s was caused on another host, which has the skill", i.ID, i.Host)
		case i.Status != incident.Resolved:
			return api.Skill{}, api.NotNow.Errorf("%s on %s is %s, and only a recovery that was measured can teach anything",
				i.ID, i.Host, i.Status)
		case i.Cause.Kind == incident.EarlyWarningCause:
			return api.Skill{}, api.NotNow.Errorf("%s on %s was an early warning; the incident that taught it has the skill", i.ID, i.Host)
		}
		return l.writeSkill(ctx, i)
	})
}

// LearnFrom runs unasked when an incident has ended, or has changed since. What fails here can be done again by Learn.
func (l *Lessons) LearnFrom(i *incident.Incident, events []incident.Event) {
	if i.FromAnotherHost() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), learningTime)
	defer cancel()
	// A later change, such as a relapse, comes at a time when the figures are not at rest.
	if slices.ContainsFunc(events, incident.Event.Ends) {
		l.reviseWarnings(ctx, i)
	}
	if i.Status != incident.Resolved || i.Cause.Kind == incident.EarlyWarningCause {
		return
	}
	// Every skill takes room in each of Hermes's conversations, so an unknown cause or a P3 without a fix gets none.
	minor := (i.Severity == incident.P3 && len(i.Fixes) == 0) || i.Cause.Kind == incident.UnknownCause
	if !minor || i.Confirmed != nil || l.existingSkill(i) != "" {
		_, _ = l.writeSkill(ctx, i)
	}
}

// writeSkill brings the skill of an incident's fault up to date.
func (l *Lessons) writeSkill(ctx context.Context, i *incident.Incident) (api.Skill, error) {
	around, err := l.endedAround(ctx, i.Finding)
	if err != nil {
		return api.Skill{}, err
	}
	f := filedUnder(i, around)
	past := slices.DeleteFunc(slices.Clone(around), func(other *incident.Incident) bool { return filedUnder(other, around) != f })
	if !slices.ContainsFunc(past, func(other *incident.Incident) bool { return other.UID == i.UID }) {
		past = append(past, i)
	}
	// The servers are asked before the lock is taken, since one may be slow to answer.
	facts := Facts{Warnings: l.Warnings(ctx), Remedies: l.checkRemedies(ctx, past), At: l.clock.Now()}
	draft, err := Draft(past, facts)
	if err != nil {
		return api.Skill{}, err
	}
	unlock, err := l.store.Lock(ctx)
	if err != nil {
		return api.Skill{}, err
	}
	defer unlock()
	skill := api.Skill{Host: i.Host, Name: draft.Name, Path: l.skills.Path(draft.Name)}
	err = l.replaceFormer(leadOf(past), draft.Name)
	if err == nil {
		skill.Markdown, skill.Edited, err = l.skills.Put(draft)
	}
	if err != nil {
		return api.Skill{}, api.NotNow.Errorf("cannot write the skill %s: %v", draft.Name, err)
	}
	return skill, nil
}

// replaceFormer moves a fault's skill, with its owner's edits, when a cause was confirmed, approved or rejected since it was written.
func (l *Lessons) replaceFormer(lead *incident.Incident, name string) error {
	former := l.existingSkill(lead)
	if former == "" || former == name {
		return nil
	}
	if former == faultOf(lead.Finding).skillName() {
		// An older skill has no record of its title until it has been written once more under that title.
		unconfirmed := *lead
		unconfirmed.Confirmed = nil
		draft, err := Draft([]*incident.Incident{&unconfirmed}, Facts{})
		if err == nil {
			_, _, err = l.skills.Put(draft)
		}
		if err != nil {
			return err
		}
	}
	return l.skills.Rename(former, name)
}
