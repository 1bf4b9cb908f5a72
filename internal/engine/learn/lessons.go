package learn

import (
	"context"
	"slices"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/config"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/history"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/redact"
)

const (
	// lessonDepth is how many incidents are searched for a recurrence.
	lessonDepth     = 200
	longestPlaybook = 2500 // characters
)

// Lessons keeps the skills and the early warnings that ended incidents have taught.
type Lessons struct {
	ledger *ledger.Ledger
	store  *history.Store
	config func() *config.Config
	skills SkillStore
}

// NewLessons keeps the skills in the state directory if skills is nil.
func NewLessons(l *ledger.Ledger, from ledger.Sources, skills SkillStore) *Lessons {
	if skills == nil {
		skills = SkillDirIn(from.Store.Dir())
	}
	return &Lessons{ledger: l, store: from.Store, config: from.Config, skills: skills}
}

// SkillStore keeps the learned skills. SkillDir is the one on disk.
type SkillStore interface {
	Open() error
	Directory() string
	Path(name string) string
	Read(name string) (string, error)
	Put(skill Skill) (text string, edited bool, err error)
}

// SkillsDirectory serves op.SkillsDirectory.
func (l *Lessons) SkillsDirectory(_ context.Context, request api.SkillsDirectoryRequest) (string, error) {
	if !request.Make {
		return l.skills.Directory(), nil
	}
	if err := l.skills.Open(); err != nil {
		return "", api.NotNow.Errorf("cannot make the folder for learned skills: %v", err)
	}
	return l.skills.Directory(), nil
}

// recurrences lists the ended incidents that had the same fault, newest first.
func (l *Lessons) recurrences(ctx context.Context, i *incident.Incident) (past []*incident.Incident, err error) {
	if HasSteadyRoot(i) {
		past, err = l.store.WithRoot(ctx, i.Root, lessonDepth)
	} else {
		past, err = l.store.Recorded(ctx, lessonDepth)
	}
	return slices.DeleteFunc(Recurrences(i, past), func(other *incident.Incident) bool { return !other.Ended() }), err
}

// Learn serves op.Learn.
func (l *Lessons) Learn(ctx context.Context, ref api.IncidentRef) (api.Skill, error) {
	return ledger.Within(ctx, func(ctx context.Context) (api.Skill, error) {
		i, err := l.ledger.Incident(ctx, ref)
		switch {
		case err != nil:
			return api.Skill{}, err
		case i.Imported != nil:
			return api.Skill{}, api.NotNow.Errorf("%s was imported from a file, and only what was measured here can teach anything", i.ID)
		case i.Status != incident.Resolved:
			return api.Skill{}, api.NotNow.Errorf("%s on %s is %s, and only a recovery that was measured can teach anything", i.ID, i.Host, i.Status)
		case i.Cause.Kind == incident.EarlyWarningCause:
			return api.Skill{}, api.NotNow.Errorf("%s on %s was an early warning; the incident that taught it has the skill", i.ID, i.Host)
		}
		unlock, err := l.store.Lock(ctx)
		if err != nil {
			return api.Skill{}, err
		}
		defer unlock()
		return l.writeSkill(ctx, i)
	})
}

func (l *Lessons) writeSkill(ctx context.Context, i *incident.Incident) (api.Skill, error) {
	past, err := l.recurrences(ctx, i)
	if err != nil {
		return api.Skill{}, err
	}
	if !slices.ContainsFunc(past, func(other *incident.Incident) bool { return other.UID == i.UID }) {
		past = append(past, i)
	}
	draft, err := Draft(past, l.Warnings(ctx))
	if err != nil {
		return api.Skill{}, err
	}
	skill := api.Skill{Host: i.Host, Name: draft.Name, Path: l.skills.Path(draft.Name)}
	skill.Markdown, skill.Edited, err = l.skills.Put(draft)
	if err != nil {
		return api.Skill{}, api.NotNow.Errorf("cannot write the skill %s: %v", draft.Name, err)
	}
	return skill, nil
}

// LearnFrom runs unasked when an incident has ended. What fails here can be done again from the history, by Learn.
func (l *Lessons) LearnFrom(i *incident.Incident) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	unlock, err := l.store.Lock(ctx)
	if err != nil {
		return
	}
	defer unlock()
	old := l.Warnings(ctx)
	if revised := Revise(old, i, l.config()); !slices.Equal(old, revised) {
		_ = l.store.SaveFact(ctx, history.Warnings, revised)
	}
	// Every skill takes room in each of Hermes's conversations, so an unknown cause or a P3 without a fix gets none.
	minor := i.Severity == incident.P3 && len(i.Fixes) == 0
	if i.Status == incident.Resolved && !minor && i.Cause.Kind != incident.UnknownCause && i.Cause.Kind != incident.EarlyWarningCause {
		_, _ = l.writeSkill(ctx, i)
	}
}

// Warnings returns the early warnings that were learned.
func (l *Lessons) Warnings(ctx context.Context) (warnings []incident.Warning) {
	_ = l.store.LoadFact(ctx, history.Warnings, &warnings) // if they cannot be read, the ordinary thresholds still apply
	return warnings
}

// LessonFor returns nil for a fault that is new.
func (l *Lessons) LessonFor(ctx context.Context, i *incident.Incident) *api.Lesson {
	past, _ := l.recurrences(ctx, i) // if they cannot be read, there is no lesson
	past = slices.DeleteFunc(past, func(other *incident.Incident) bool { return other.UID == i.UID })
	if len(past) == 0 || i.Cause.Kind == incident.UnknownCause {
		return nil
	}
	lesson := &api.Lesson{Lesson: incident.Lesson{Times: len(past), Last: past[0].ID, LastAt: past[0].OpenedAt, Fixes: RankFixes(past)}}
	if text, err := l.skills.Read(SkillName(i)); err == nil {
		lesson.Skill, lesson.Playbook = SkillName(i), redact.CleanLines(Playbook(text), longestPlaybook)
	}
	return lesson
}
