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
	EndingIn(suffix string) []string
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
			lesson.Cause, lesson.CauseFrom, lesson.Credit = i.Confirmed.Summary, i.ID, i.Confirmed.Credit()
		}
	}
	lesson.Fixes = RankFixes(past)
	if name := l.existingSkill(leadOf(past)); name != "" {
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

// existingSkill names the skill of an incident's fault, or returns "".
func (l *Lessons) existingSkill(i *incident.Incident) string {
	f := faultOf(i.Finding)
	for _, name := range append(l.skills.EndingIn(f.confirmedSuffix()), f.skillName()) {
		if _, err := l.skills.Read(name); err == nil {
			return name
		}
	}
	return ""
}
