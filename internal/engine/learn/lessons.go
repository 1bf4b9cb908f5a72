package learn

import (
	"context"
	"slices"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/config"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/history"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/redact"
)

const (
	// A recurrence is looked for among this many incidents with the same root, and this many of the newest of all.
	sameRootDepth, newestDepth = 200, 100
	// These are in characters.
	longestPlaybook, longestNote = 3500, 300
	// learningTime bounds what is learned unasked, since the watchdog waits for it.
	learningTime = 10 * time.Second
)

// Lessons keeps the skills and the early warnings that ended incidents have taught.
type Lessons struct {
	ledger  *ledger.Ledger
	store   *history.Store
	machine host.Observer
	clock   host.Clock
	config  func() *config.Config
	skills  SkillStore
}

// NewLessons keeps the skills in the state directory if skills is nil.
func NewLessons(l *ledger.Ledger, from ledger.Sources, machine host.Observer, skills SkillStore) *Lessons {
	if skills == nil {
		skills = SkillDirIn(from.Store.Dir())
	}
	return &Lessons{ledger: l, store: from.Store, machine: machine, clock: from.Clock, config: from.Config, skills: skills}
}

// SkillStore keeps the learned skills. SkillDir is the one on disk.
type SkillStore interface {
	Open() error
	Directory() string
	Path(name string) string
	Read(name string) (string, error)
	Put(skill Skill) (text string, edited bool, err error)
	Rename(from, to string) error
	// Notes returns the lines that a person has added to the skill, or has changed.
	Notes(skill Skill) string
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

// endedAround lists the ended incidents that may have had a finding's fault, newest first.
// The root alone would miss a process, whose id changes, and an incident about which the engine changed its mind.
func (l *Lessons) endedAround(ctx context.Context, finding incident.Finding) ([]*incident.Incident, error) {
	past, err := l.store.Recorded(ctx, newestDepth)
	if len(past) == newestDepth {
		var older []*incident.Incident
		older, err = l.store.WithRoot(ctx, finding.Root, sameRootDepth)
		newest := &ledger.State{Incidents: past}
		past = append(past, slices.DeleteFunc(older, func(i *incident.Incident) bool { return newest.Get(i.UID) != nil })...)
	}
	return slices.DeleteFunc(past, func(i *incident.Incident) bool { return !i.Ended() || i.FromAnotherHost() }), err
}

// LessonFor returns what earlier incidents teach about a fault that is going on. It returns nil for one that is new.
func (l *Lessons) LessonFor(ctx context.Context, finding incident.Finding) *incident.Lesson {
	if finding.FromAnotherHost() {
		return nil
	}
	past, _ := l.endedAround(ctx, finding) // if they cannot be read, there is no lesson
	past = slices.DeleteFunc(past, func(i *incident.Incident) bool { return !looksLike(finding, i) })
	if len(past) == 0 {
		return nil
	}
	lesson := &incident.Lesson{Times: len(past), Last: past[0].ID, LastAt: past[0].OpenedAt}
	now := l.clock.Now()
	for _, i := range past {
		// A relapse is recorded only as the new incident opens, and its plan is made before that.
		if i.ResolvedAt != nil && now.Sub(*i.ResolvedAt).Abs() <= ledger.RecentPast && IsRelapse(i, &incident.Incident{Finding: finding}) {
			i.Relapse(now, "")
		}
		if i.Overruled() && lesson.Cause == "" {
			lesson.Cause, lesson.CauseFrom = i.Confirmed.Summary, i.ID
		}
	}
	lesson.Fixes = RankFixes(past)
	if name := l.existingSkill(faultOf(past[0].Finding)); name != "" {
		draft, _ := Draft(past, Facts{}) // Without a draft, no line is known to be ours.
		draft.Name = name
		lesson.Skill, lesson.Note = name, redact.Clean(l.skills.Notes(draft), longestNote)
	}
	return lesson
}

// WithPlaybook adds the body of its skill to a lesson, which may be nil.
func (l *Lessons) WithPlaybook(lesson *incident.Lesson) *api.Lesson {
	if lesson == nil {
		return nil
	}
	whole := &api.Lesson{Lesson: *lesson}
	if text, err := l.skills.Read(lesson.Skill); err == nil {
		whole.Playbook = redact.CleanLines(Playbook(text), longestPlaybook)
	}
	return whole
}

// existingSkill names the skill of a fault, or returns "".
func (l *Lessons) existingSkill(f fault) string {
	for _, name := range []string{f.confirmedName(), f.skillName()} {
		if _, err := l.skills.Read(name); err == nil {
			return name
		}
	}
	return ""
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
		case i.FromAnotherHost():
			return api.Skill{}, api.NotNow.Errorf("the cause of %s on %s is on another host, and the incident there has the skill", i.ID, i.Host)
		case i.Status != incident.Resolved:
			return api.Skill{}, api.NotNow.Errorf("%s on %s is %s, and only a recovery that was measured can teach anything", i.ID, i.Host, i.Status)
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
	if !minor || i.Confirmed != nil || l.existingSkill(faultOf(i.Finding)) != "" {
		_, _ = l.writeSkill(ctx, i)
	}
}

// writeSkill brings the skill of an incident's fault up to date.
func (l *Lessons) writeSkill(ctx context.Context, i *incident.Incident) (api.Skill, error) {
	past, err := l.endedAround(ctx, i.Finding)
	if err != nil {
		return api.Skill{}, err
	}
	past = slices.DeleteFunc(past, func(other *incident.Incident) bool { return faultOf(other.Finding) != faultOf(i.Finding) })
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
	err = l.replaceFormer(past, draft.Name)
	if err == nil {
		skill.Markdown, skill.Edited, err = l.skills.Put(draft)
	}
	if err != nil {
		return api.Skill{}, api.NotNow.Errorf("cannot write the skill %s: %v", draft.Name, err)
	}
	return skill, nil
}

// replaceFormer moves a fault's skill, with its owner's edits, when a cause was confirmed or rejected since it was written.
func (l *Lessons) replaceFormer(past []*incident.Incident, name string) error {
	f := faultOf(past[0].Finding)
	former := l.existingSkill(f)
	if former == "" || former == name {
		return nil
	}
	if former == f.skillName() {
		// An older skill has no record of its title until it has been written once more under that title.
		unconfirmed := *past[0]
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
