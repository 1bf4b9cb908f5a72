package rabbitmq

import (
	"fmt"
	"time"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
)

// Unconsumed is a queue that nobody reads.
var Unconsumed = cause.Kind{
	Name:    "queue_unconsumed",
	Meaning: "A queue of RabbitMQ grows, and has no consumer.",
	Never:   "A restart of the broker; purging the queue",
	Tell:    "The queue has no consumer at all. Slow consumers would be listed.",
	Call:    cause.InspectService,
}

const (
	// Each run of rabbitmqctl takes about a second of CPU. So a calm broker is asked at every twelfth poll, and any other at every fourth.
	calmPolls, alertPolls = 12, 4
	askAtLeast            = 5 * time.Minute
	// alarmLasting passes over a memory alarm that a burst sets and the next collection clears.
	alarmLasting = 5 * time.Second
	// A queue counts once it has grown at this many looks, by this many messages. One that never had a consumer may be meant so.
	growingLooks                 = 2
	abandonedGrowth, otherGrowth = 10, 100
	maxQueueTroubles             = 3
)

// notes is what the health check remembers of a broker.
type notes struct {
	askedAt time.Time
	state   state
	err     error
	// lastLogged is the time of the log's last line about an alarm.
	lastLogged time.Time
	backlogs   map[string]backlog
}

// backlog follows a queue since it last had a consumer, or shrank.
type backlog struct {
	since       time.Time
	from, now   int
	rises       int
	rising      bool
	hadConsumer bool
}

func (b backlog) grows() bool {
	return b.rises >= growingLooks && (b.now-b.from >= otherGrowth || b.hadConsumer && b.now-b.from >= abandonedGrowth)
}

func (n *notes) isDue(server *diagnose.Server) bool {
	polls := calmPolls
	if len(n.state.alarms) > 0 || n.anyBacklog(func(b backlog) bool { return b.rising || b.grows() }) {
		polls = alertPolls
	}
	interval := server.Config.PollInterval.Duration()
	return server.Now().Sub(n.askedAt).Abs() >= min(time.Duration(polls)*interval, askAtLeast)-interval/2
}

func (n *notes) follow(now time.Time) {
	backlogs := map[string]backlog{}
	for _, q := range n.state.queues {
		b, seen := n.backlogs[q.name]
		if !seen || q.consumers > 0 || q.keeps || q.ready < b.now {
			b = backlog{since: now, from: q.ready, now: q.ready, hadConsumer: b.hadConsumer || q.consumers > 0}
		}
		b.rising, b.now = q.ready > b.now, q.ready
		if b.rising {
			b.rises++
		}
		backlogs[q.name] = b
	}
	n.backlogs = backlogs
}

// health reads the log at every look, which is cheap, and runs rabbitmqctl when that is due or an alarm has changed.
func health(server *diagnose.Server) ([]diagnose.Trouble, error) {
	n := diagnose.Memory[notes](server)
	logged, last := loggedAlarms(server)
	if n.isDue(server) || !last.At.Equal(n.lastLogged) {
		n.askedAt, n.lastLogged = server.Now(), last.At
		n.state, n.err = readState(server)
		if n.err == nil {
			n.follow(server.Now())
		}
	}
	alarms, err := n.state.alarms, n.err
	if err != nil {
		alarms = logged
	} else {
		n.measure(server)
	}
	var troubles []diagnose.Trouble
	for _, a := range alarms {
		trouble := diagnose.Trouble{
			Name: a.resource + " alarm on " + a.node, Text: a.describe(server, n.state.queues), Severity: incident.P1,
			Cause: Alarm, Remedy: remedies[a.resource],
		}
		// A single check cannot wait to see, and must not call a broker healthy that blocks its publishers.
		if server.IsPolledAgain() {
			trouble.Lasting = alarmLasting
		}
		troubles = append(troubles, trouble)
	}
	// A log that tells of alarms is enough to see one end, unless a queue is in question too.
	if last.Text != "" && !n.anyBacklog(backlog.grows) {
		err = nil
	}
	return append(troubles, n.growingQueues(server)...), err
}

func (n *notes) anyBacklog(matches func(backlog) bool) bool {
	for _, b := range n.backlogs {
		if matches(b) {
			return true
		}
	}
	return false
}

func (n *notes) growingQueues(server *diagnose.Server) (troubles []diagnose.Trouble) {
	for _, q := range n.state.queues {
		b := n.backlogs[q.name]
		if !b.grows() || len(troubles) == maxQueueTroubles {
			continue
		}
		trouble := diagnose.Trouble{
			Name: "queue " + q.name, Severity: incident.P3, Since: b.since, Cause: Unconsumed,
			Text: fmt.Sprintf("queue %s of %s has no consumer, and has grown from %d to %s in %s",
				q.name, server.Label, b.from, human.Count(b.now, "message"), human.Duration(n.askedAt.Sub(b.since))),
			Remedy: "Start the worker that reads it. If it is meant to have none, give it a policy with max-length or message-ttl.",
		}
		if b.hadConsumer {
			trouble.Severity = incident.P2
		}
		troubles = append(troubles, trouble)
	}
	return troubles
}
