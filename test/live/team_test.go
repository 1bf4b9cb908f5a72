//go:build live

package live

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
)

var evidenceID = regexp.MustCompile(`ev-[a-z2-7]{8}`)

// subagent is the model as one delegated task sees it.
type subagent struct {
	fakeModel
	// begin holds the first answer back until all of the task's batch have asked, which they can do only in parallel.
	begin func()
}

func (m *fakeModel) speakerOf(request completionRequest) *fakeModel {
	m.mu.Lock()
	var speaker *subagent
	for goal, each := range m.subagents {
		if strings.HasPrefix(request.said("user"), goal) {
			speaker = each
		}
	}
	m.mu.Unlock()
	if speaker == nil {
		return m
	}
	speaker.begin()
	return &speaker.fakeModel
}

// Delegate is the turn that starts a subagent for each script.
func (m *fakeModel) Delegate(after string, scripts ...[]turn) turn {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.subagents == nil {
		m.subagents = map[string]*subagent{}
	}
	var goals []string
	var absent sync.WaitGroup
	gathered := make(chan struct{})
	for _, script := range scripts {
		goal := fmt.Sprintf("Task %d on ", len(m.subagents))
		goals = append(goals, fmt.Sprintf(`{"goal": "%s$ID"}`, goal))
		absent.Add(1)
		m.subagents[goal] = &subagent{fakeModel{t: m.t, script: script}, sync.OnceFunc(func() {
			absent.Done()
			select {
			case <-gathered:
			case <-time.After(time.Minute):
				m.t.Errorf("%q ran without the others of its batch", goal)
			}
		})}
	}
	go func() { absent.Wait(); close(gathered) }()
	return turn{after: after, tool: "delegate_task", text: `{"tasks": [` + strings.Join(goals, ", ") + `]}`}
}

func records(after, kind, text, evidence string) turn {
	return turn{after: after, tool: sre("record_finding"), text: fmt.Sprintf(`{"incident_id": "$ID", "kind": %q, "text": %q, "evidence": %q}`, kind, text, evidence)}
}

// looksAndRecords is the script of a subagent.
func looksAndRecords(tool, arguments, kind, text string) []turn {
	return []turn{{tool: sre(tool), text: arguments}, records("Evidence id: ev-", kind, text, "$EV"), {after: "Recorded", text: text}}
}

// teamWork is the public record of an investigation.
type teamWork struct {
	Status, Next string
	Inquiry      struct {
		Investigation struct {
			Stage string
			Round int
		}
		Entries []struct{ Kind string }
	}
}

func (h *Host) teamWork(id string) (work teamWork) {
	h.t.Helper()
	if err := json.Unmarshal([]byte(h.Must("hermes-sre", "history", "show", id, "--json")), &work); err != nil {
		h.t.Fatal(err)
	}
	return work
}

// investigateToACause is the hourly run, on a fault whose cause no log and no figure shows.
func investigateToACause(agent *Hermes) (id string) {
	root, m := agent.As(""), agent.Model
	unit := fmt.Sprintf(`{"unit": %q}`, agent.A)
	root.Shell(`touch /run/maintenance`)
	found := root.AwaitIncident("escalated", commandTimeout)
	if found.Cause.Kind != "unknown" {
		agent.t.Fatalf("the engine needs no team for %+v", found)
	}
	m.Play(func() { agent.says(true, found.ID+": it has a cause", "hermes-sre hermes gate --wake") },
		turn{after: "use `sre-investigate`", tool: "skill_view", text: `{"name": "sre-investigate"}`},
		records("Investigate as a team", "open", "Why does it answer 503?", ""),
		m.Delegate("under way in round 1",
			looksAndRecords("get_metrics", "{}", "ruled_out", "No resource is short."),
			looksAndRecords("inspect_service", unit, "observation", "It runs, and logs nothing."),
			looksAndRecords("get_changes", "{}", "ruled_out", "Nothing was deployed.")),
		turn{after: "No resource is short.*It runs.*Nothing was deployed", tool: sre("apply_fix"), text: theIncident},
		records("round 1 of an investigation is open", "cause", "It is in maintenance mode.", "ev-abcd2345"),
		turn{after: "is not evidence", tool: sre("get_logs"), text: unit},
		records("Evidence id", "cause", "It is in maintenance mode.", "$EV"),
		m.Delegate("could refute", looksAndRecords("inspect_network", fmt.Sprintf(`{"port": %d}`, agent.P), "confirm", "It answers by itself.")),
		turn{after: "It answers by itself", tool: sre("get_incident"), text: theIncident},
		turn{after: "investigation confirmed in round 1", text: "$ID: it has a cause."})
	if work := root.teamWork(found.ID); work.Status != "escalated" || work.Inquiry.Investigation.Stage != "confirmed" || len(work.Inquiry.Entries) != 6 {
		agent.t.Fatalf("want a confirmed claim of six entries, which resolves nothing; got %+v", work)
	}
	root.awaitPageThat("not yet approved by a person.*It is in maintenance mode")
	return found.ID
}

// investigateToBlocked takes up the same fault afresh, once a person has closed its first incident.
func investigateToBlocked(agent *Hermes, earlier string) {
	root, m := agent.As(""), agent.Model
	root.Must("hermes-sre", "close", earlier, "--reason", "that was not it")
	id := root.AwaitIncident("escalated", commandTimeout).ID
	script := []turn{
		records("", "open", "What else could it be?", ""),
		m.Delegate("round 1", looksAndRecords("get_metrics", "{}", "ruled_out", "No resource is short."), looksAndRecords("get_changes", "{}", "observation", "No change.")),
		{after: "No resource is short", tool: sre("get_process_tree"), text: "{}"},
	}
	for _, guess := range []string{"a leak", "a flood", "a deploy"} {
		script = append(script, records("", "cause", guess, "$EV"), m.Delegate("could refute", looksAndRecords("get_metrics", "{}", "reject", "not "+guess)))
	}
	script = append(script, records("not a deploy", "open", "Once more?", ""), turn{after: "is blocked.*Only a person", text: "It is blocked."})
	m.Play(func() { agent.says(true, "It is blocked", "cd; hermes -t sre,delegation -z 'Investigate "+id+"'") }, script...)
	if work := root.teamWork(id); work.Status != "escalated" || work.Inquiry.Investigation.Stage != "blocked" || work.Inquiry.Investigation.Round != 3 {
		agent.t.Fatalf("want an incident that is blocked in round 3; got %+v", work)
	}
	root.awaitPageThat("blocked.*Ruled out: No resource is short; not a leak; not a flood; not a deploy")
	root.Shell(`rm /run/maintenance`)
}

func (h *Host) awaitPageThat(pattern string) {
	h.t.Helper()
	h.Await("a page that matches /"+pattern+"/", time.Minute, func() bool { return regexp.MustCompile(pattern).MatchString(h.Must("cat", "/run/received")) })
}
