package diagnose

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

// Explainable is a workload that can say why it fails.
type Explainable interface {
	// Explain is called only while the workload shows its symptom. It fills in the case's Fault, and changes nothing else.
	Explain(*Case)
}

// Addressable is a workload that a caller's error or a probe can lead to.
type Addressable interface {
	// HostNames lists the names by which another workload of the same platform reaches it.
	HostNames(from string) []string
	// Down reports whether no part of it takes requests.
	Down() bool
	// Publishes reports whether it takes a port of its node.
	Publishes(port uint16) bool
}

// Case is a failing workload that a diagnosis has reached. The diagnosis redacts and shortens the text of its Fault.
type Case struct {
	// Fault starts with high confidence, since a platform reports on its own workloads.
	Fault
	// Survey is for further questions to the platform.
	Survey *survey.Survey
	// At is the time of the poll, and Onset is when the symptom began.
	At, Onset time.Time

	scene *scene
	node  node
}

// RecentChange is how long before a fault a change can still be suspected of causing it.
const RecentChange = justBefore

// workloadKey returns the symptom of the workload at a node, and false if the node is no workload.
func (n node) workloadKey() (incident.SymptomKey, bool) {
	for _, kind := range incident.SymptomKinds() {
		if kind.WorkloadCategory() != "" && nodeKind(kind.Spec().Start) == n.kind {
			return incident.SymptomKey{Kind: kind, Subject: n.id}, true
		}
	}
	return incident.SymptomKey{}, false
}

func (n node) isWorkload() bool {
	_, ok := n.workloadKey()
	return ok
}

func workloadNode(key incident.SymptomKey) node {
	return node{nodeKind(key.Kind.Spec().Start), key.Subject}
}

// workloadAtFault lets the workload of a platform explain itself.
func workloadAtFault(s *scene, at visit) *candidate {
	key, _ := at.to.workloadKey()
	workload, ok := s.Poll.Workload(key).(Explainable)
	if !ok || !s.Poll.Shows(key.Kind, key.Subject) {
		return nil
	}
	c := &Case{Fault: Fault{Confidence: incident.High}, Survey: s.Survey, At: s.Poll.At, Onset: at.symptom.Since, scene: s, node: at.to}
	c.Complains(nil)
	workload.Explain(c)
	if c.Summary == "" {
		return nil
	}
	found := s.candidateOf(&c.Fault, at.to)
	found.category, found.openTo = key.Kind.WorkloadCategory(), toDependency
	return found
}

// failingWorkloads lists the workloads of the platforms that show their symptom and can be reached by others.
func (s *scene) failingWorkloads() iter.Seq2[node, Addressable] {
	return func(yield func(node, Addressable) bool) {
		for _, key := range s.Poll.WatchedWorkloads() {
			workload, ok := s.Poll.Workload(key).(Addressable)
			if ok && s.Poll.Shows(key.Kind, key.Subject) && !yield(workloadNode(key), workload) {
				return
			}
		}
	}
}

// Conclude names the fault. It replaces an earlier conclusion, and keeps the evidence.
func (c *Case) Conclude(kind cause.Kind, remedy, format string, args ...any) {
	c.Kind, c.Remedy, c.Summary = kind, remedy, fmt.Sprintf(format, args...)
}

// Cite adds evidence.
func (c *Case) Cite(source, text string) { c.Evidence = append(c.Evidence, Evidence{source, text}) }

// EndWith adds a clause that must fit in the summary, even if that cuts a long quotation short.
func (c *Case) EndWith(clause string) {
	clause = human.Then("", clause)
	room := incident.MaxSummary - 1 - min(len([]rune(clause)), incident.MaxSummary/2)
	if letters := []rune(c.Summary); len(letters) > room {
		c.Summary = string(letters[:room-1]) + "…"
	}
	c.Summary += clause
}

// Clock words a time for a summary.
func (c *Case) Clock(t time.Time) string { return c.scene.clockTime(t) }

// Ended completes a sentence that begins with a container's name, as in "exited with status 1 at 03:12:04".
func (c *Case) Ended(run host.Run) string { return c.scene.ended(run) }

// Complains takes the workload's error lines. The diagnosis follows those that name another workload or a server.
func (c *Case) Complains(lines []survey.Line) { c.scene.recent[c.node] = lines }

// RecentLines keeps the lines that are new enough to bear on a workload that is still running.
func (c *Case) RecentLines(lines []survey.Line) []survey.Line {
	since := c.scene.Now().Add(-max(recentErrors, 2*c.scene.Config.PollInterval.Duration()))
	return narrow(lines, func(line survey.Line) bool { return line.At.After(since) })
}

// AddLastWords quotes the line that says most about the end of a run.
// It reports whether that line blames something else, such as a database.
func (c *Case) AddLastWords(run host.Run, lines []survey.Line) (blamesOther bool) {
	quoted := candidate{summary: c.Summary}
	blamesOther = c.scene.addLastWords(&quoted, c.node, runDeath(run, lines))
	c.Summary = quoted.summary
	for _, each := range quoted.evidence {
		c.Evidence = slices.Insert(c.Evidence, 0, Evidence{each.source, each.text})
	}
	return blamesOther
}

// Said quotes a platform's own words.
func Said(text string) string { return "“" + redact.Clean(text, quotedLength) + "”" }

// Quote quotes the deciding line of a log entry.
func Quote(line survey.Line) string { return quote(line) }

// BlamesAnother reports whether a line complains of something that its workload depends on.
func (c *Case) BlamesAnother(line survey.Line) bool { return c.scene.blamesAnother(line) }
