package incident

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The limits on a team of agents, for one incident. A person's retry renews them.
const (
	MostRounds = 3 // of investigation, and as many of review
	CallBudget = 120
	// RoundLife is how long a round stays open with nothing recorded. The next entry opens it again.
	RoundLife = 15 * time.Minute
)

// EntryKind is a move in an investigation or a review.
type EntryKind string

// The kinds of entry.
const (
	OpenEntry        EntryKind = "open"
	ObservationEntry EntryKind = "observation"
	RuledOutEntry    EntryKind = "ruled_out"
	OutsideEntry     EntryKind = "outside"
	CauseEntry       EntryKind = "cause"
	ConfirmEntry     EntryKind = "confirm"
	RejectEntry      EntryKind = "reject"
	GiveUpEntry      EntryKind = "give_up"
	ReviewEntry      EntryKind = "review"
	AgreeEntry       EntryKind = "agree"
	DissentEntry     EntryKind = "dissent"
	BriefEntry       EntryKind = "brief"
)

// EntryKinds lists them in the order of the work.
func EntryKinds() []EntryKind {
	return []EntryKind{
		OpenEntry, ObservationEntry, RuledOutEntry, OutsideEntry, CauseEntry, ConfirmEntry, RejectEntry, GiveUpEntry,
		ReviewEntry, AgreeEntry, DissentEntry, BriefEntry,
	}
}

// IsClaim reports whether such an entry says something about the host, and so needs evidence.
func (k EntryKind) IsClaim() bool {
	return slices.Contains([]EntryKind{ObservationEntry, RuledOutEntry, CauseEntry, ConfirmEntry, RejectEntry, AgreeEntry, DissentEntry}, k)
}

// Stage is where an investigation or a review stands. It is empty before the first round.
type Stage string

// The stages.
const (
	UnderWay  Stage = "under_way"
	Confirmed Stage = "confirmed"
	Blocked   Stage = "blocked"
	Agreed    Stage = "agreed"
	Disputed  Stage = "disputed"
)

// Inquiry is what a team of agents has recorded. All of it is a model's word: it can send a fix to a person, and
// can never let one run or end an incident. A cause that is confirmed becomes Incident.Confirmed.
type Inquiry struct {
	Investigation Investigation `json:"investigation,omitzero"`
	Review        Review        `json:"review,omitzero"`
	// Calls counts the tool calls that were made while a round was open.
	Calls   int     `json:"calls"`
	Entries []Entry `json:"entries,omitempty"`
	// Evidence holds what the entries cite.
	Evidence []Evidence `json:"evidence,omitempty"`
	// Contested holds the steps that met dissent in any round.
	Contested []Step `json:"contested,omitempty"`
	// Reinstated holds the steps that a confirmed cause had set aside, and that were asked for all the same.
	Reinstated []Step `json:"reinstated,omitempty"`
}

// Investigation is the search for a cause.
type Investigation struct {
	Stage Stage `json:"stage"`
	Round int   `json:"round"`
	// Cause is the claim that waits for its verdict, or that was confirmed.
	Cause Entry `json:"cause,omitzero"`
	// Why says what blocked it.
	Why string `json:"why,omitempty"`
}

// Review is the weighing of one exact plan.
type Review struct {
	Stage Stage  `json:"stage"`
	Round int    `json:"round"`
	Steps []Step `json:"steps"`
	// OffPlan marks a step that the reviewers named, where otherwise they took what the engine proposed.
	OffPlan  bool   `json:"off_plan,omitempty"`
	Verdicts int    `json:"verdicts"`
	Brief    string `json:"brief,omitempty"`
}

// Entry is one recorded finding.
type Entry struct {
	Kind  EntryKind `json:"kind"`
	Round int       `json:"round"`
	At    time.Time `json:"at"`
	By    string    `json:"by"`
	Text  string    `json:"text"`
	Cites []string  `json:"cites,omitempty"`
	// Plan is the PlanID of the plan that an entry of a review is about.
	Plan string `json:"plan,omitempty"`
	// The rest belongs to a cause. Agrees says that it is the one that the engine has found.
	Culprit string `json:"culprit,omitempty"`
	Remedy  string `json:"remedy,omitempty"`
	Agrees  bool   `json:"agrees,omitempty"`
}

// PlanID names exactly these steps in this order.
func PlanID(steps []Step) string {
	digest := sha256.New()
	for _, step := range steps {
		fmt.Fprintf(digest, "%q %q %d\n", step.Action, step.Target, step.StartTicks)
	}
	return fmt.Sprintf("plan-%x", digest.Sum(nil)[:4])
}

// Proposed lists the steps that wait for approval, or else those of the plan that are left.
func (i *Incident) Proposed() []Step {
	if fix := i.Waiting(); fix != nil {
		return append([]Step{fix.Step}, fix.Then...)
	}
	return slices.DeleteFunc(slices.Clone(i.Plan), func(step Step) bool { return i.Earlier(step) != nil })
}

// InvestigatedLate reports whether agents have recorded anything since the incident ended.
func (i *Incident) InvestigatedLate() bool {
	ended, entries := i.Closed.At, i.Inquiry.Entries
	if i.ResolvedAt != nil {
		ended = *i.ResolvedAt
	}
	return i.Ended() && len(entries) > 0 && !entries[len(entries)-1].At.Before(ended)
}

// Unfinished reports whether a round has begun and not ended, however long ago.
func (q Inquiry) Unfinished() bool {
	return q.Investigation.Stage == UnderWay || q.Review.Stage == UnderWay
}

// RoundOpen reports whether an unfinished round is still being worked on.
func (q Inquiry) RoundOpen(now time.Time) bool {
	return q.Unfinished() && len(q.Entries) > 0 && now.Sub(q.Entries[len(q.Entries)-1].At).Abs() < RoundLife
}

// Contests reports whether a reviewer has dissented from the step.
func (q Inquiry) Contests(step Step) bool { return slices.ContainsFunc(q.Contested, step.Same) }

// Texts lists what the entries of some kinds say.
func (q Inquiry) Texts(kinds ...EntryKind) (texts []string) {
	for _, entry := range q.Entries {
		if slices.Contains(kinds, entry.Kind) {
			texts = append(texts, strings.TrimSuffix(entry.Text, "."))
		}
	}
	return texts
}

// Renew gives a team its rounds and its budget back, and drops its dissent. What it has found stays.
func (q *Inquiry) Renew() {
	q.Investigation, q.Review, q.Calls, q.Contested = Investigation{}, Review{}, 0, nil
}

// DissentReason says why a step that a review has contested waits for a person.
const DissentReason = "a review of the plan met dissent"
