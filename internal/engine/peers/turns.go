package peers

import (
	"context"
	"maps"
	"slices"
	"time"

	"hermes-sre/internal/incident"
)

const (
	// turnTimeout is the longest that a fix waits for a database that has only just stopped answering.
	turnTimeout = 2 * time.Second
	// turnSlack is what a turn may take beyond settle_seconds and verify_seconds.
	turnSlack = 30 * time.Second
	// enoughFailures is on how many other hosts a fix must have failed before it waits for a person.
	enoughFailures = 2
)

// ticket is a host's place in the queue for a fix. It keeps the place until the fix is verified, or says that it failed.
type ticket struct {
	Failed bool `json:"failed,omitempty"`
}

// queue is this host's wait for one fix.
type queue struct {
	uid     string
	step    incident.Step
	askedAt time.Time
	// firstAt says when each host was first seen to have the turn.
	firstAt map[string]time.Time
}

// Turn says whether the fleet holds an unattended fix back. The zero value does not.
type Turn struct {
	// Behind names the host whose turn it is.
	Behind string
	// FailedOn is set if the fix has failed on so many hosts that it must wait for a person.
	FailedOn []string
}

// takesTurns is false for a step that frees or shields one host, and interrupts no service.
func takesTurns(step incident.Step) bool {
	return !slices.Contains([]incident.Action{incident.CleanLogs, incident.TruncateLog, incident.KillProcess, incident.BlockAddress}, step.Action)
}

func topicOf(step incident.Step) string { return fixTopic.of(step.String()) }

// Turn joins the queue for a fix that policy would run unattended. It is asked again at each poll, until the fix may run.
func (p *Peers) Turn(ctx context.Context, uid string, step incident.Step) Turn {
	topic := topicOf(step)
	p.mu.Lock()
	if p.view == nil || !takesTurns(step) {
		p.mu.Unlock()
		return Turn{}
	}
	if p.queues[topic] == nil {
		p.queues[topic] = &queue{firstAt: map[string]time.Time{}}
	}
	q := p.queues[topic]
	q.uid, q.step, q.askedAt = uid, step, time.Now()
	// The fault may have been there when the watchdog started, so that this is still its first round.
	if p.own == nil {
		p.own = []ownIncident{}
	}
	p.mu.Unlock()

	p.exchange(ctx, turnTimeout)
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.turnAt(topic)
}

// turnAt times each turn by this host's own clock, so that no host can keep its turn for longer.
func (p *Peers) turnAt(topic string) (turn Turn) {
	q, cfg := p.queues[topic], p.options.Config()
	if q == nil {
		return turn
	}
	reached := false
	for _, n := range read[ticket](p.view, topic) {
		switch name := n.Author.Host; {
		case name == p.view.self:
			reached = true
		case !isAlive(n.Author):
		case n.body.Failed:
			turn.FailedOn = append(turn.FailedOn, name)
		case !reached && turn.Behind == "":
			if q.firstAt[name].IsZero() {
				q.firstAt[name] = time.Now()
			}
			if time.Since(q.firstAt[name]) < (cfg.Settle+cfg.Verify).Duration()+turnSlack {
				turn.Behind = name
			}
		}
	}
	if len(turn.FailedOn) < enoughFailures {
		turn.FailedOn = nil
	}
	return turn
}

// leaveQueues ends each wait whose fix has begun, or is no longer asked for.
func (p *Peers) leaveQueues() {
	maps.DeleteFunc(p.queues, func(_ string, q *queue) bool {
		at := slices.IndexFunc(p.own, func(i ownIncident) bool { return i.UID == q.uid })
		return at < 0 || time.Since(q.askedAt) > 2*p.options.Config().PollInterval.Duration()+turnSlack ||
			slices.ContainsFunc(p.own[at].fixes, func(fix incident.Fix) bool {
				isNotice := fix.Outcome == incident.Waiting && fix.Announced
				return fix.Same(q.step) && !fix.Retried && !isNotice
			})
	})
}

func (p *Peers) postTickets(notes outgoing) {
	for topic := range p.queues {
		notes.put(topic, ticket{})
	}
	for _, i := range p.own {
		for _, fix := range i.fixes {
			failed := fix.Outcome == incident.Failed || fix.Outcome == incident.Undone
			if takesTurns(fix.Step) && !fix.Retried && (failed || fix.Outcome == incident.Running) {
				notes.put(topicOf(fix.Step), ticket{Failed: failed})
			}
		}
	}
}
