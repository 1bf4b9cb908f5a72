package database

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

// How long a queue lasts before a health check reports it. One statement that waits for a backup, a report or a vacuum
// holds up nobody, and most often gets its turn.
const (
	queueLasts         = 10 * time.Second
	waitForIdleLasts   = 15 * time.Second
	waitForWorkerLasts = 30 * time.Minute
)

// GaveUpOnLock matches what a client logs when its server ends a wait for a lock.
var GaveUpOnLock = lazyregexp.New(`canceling statement due to (lock|statement) timeout|could not obtain lock on|Lock wait timeout exceeded`)

// troubling lists the queues that are a fault whoever waits in them, less the waiters that expect to wait.
func (l *Look) troubling() (queues []queue) {
	for _, q := range l.queues() {
		q.waiters = where(q.waiters, func(s Session) bool { return s.Lock != VoluntaryLock && s.Role == "" })
		if len(q.waiters) > 0 {
			queues = append(queues, q)
		}
	}
	slices.SortStableFunc(queues, func(a, b queue) int { return len(b.waiters) - len(a.waiters) })
	return queues
}

// queueSeen is what a health check remembers of a queue, whose waiters may come and go.
type queueSeen struct {
	holder int64
	since  time.Time
}

func (l *Look) lockTrouble() (diagnose.Trouble, bool) {
	seen, queues := diagnose.Memory[queueSeen](l.server), l.troubling()
	if len(queues) == 0 {
		*seen = queueSeen{}
		return diagnose.Trouble{}, false
	}
	q, holder := queues[0], Session{}
	if len(q.holders) > 0 {
		holder = q.holders[0]
	}
	if since := l.server.Now().Add(-q.waiters[0].For); seen.since.IsZero() || seen.holder != holder.ID {
		*seen = queueSeen{holder.ID, since}
	}
	trouble := diagnose.Trouble{
		Name: troubleLockQueue, Since: seen.since, Lasting: queueLasts,
		Text: fmt.Sprintf("%s has %s waiting for a lock in database %s", l.server.Label, human.Count(len(q.waiters), "statement"), q.first.Database),
	}
	switch {
	case len(q.waiters) > 1 || q.first.ID != q.waiters[0].ID:
	case holder.Role == Prepared || (holder.IsIdle() && holder.Role == ""):
		trouble.Lasting = waitForIdleLasts
	default:
		trouble.Lasting = waitForWorkerLasts
	}
	return trouble, true
}

// CatchQueue reads the sessions again while a request is under way, if the client has a timeout that takes it out of any queue.
func (l *Look) CatchQueue(conn Conn) {
	if len(l.queues()) > 0 || !l.server.ClientLogs(GaveUpOnLock) {
		return
	}
	l.server.During(func() bool {
		activity, err := conn.Activity()
		if err == nil {
			l.Activity, l.clients = activity, nil
		}
		return err != nil || len(l.queues()) > 0
	})
}

// explainLocks finds the queue that has to do with the symptom.
func (l *Look) explainLocks() *diagnose.Fault {
	queues := l.troubling()
	if l.server.Trouble == troubleLockQueue && len(queues) > 0 {
		return l.lockQueue(queues[0])
	}
	// Sessions that pile up in a queue use up the connections, and the queue is the cause.
	if use, short := l.shortage(); short && len(queues) > 0 && 3*len(queues[0].waiters) >= len(use.sessions) {
		return l.lockQueue(queues[0])
	}
	client := l.server.Client
	if l.server.Trouble != "" || len(l.queues()) == 0 || (!client.Waits && !l.server.ClientLogs(GaveUpOnLock)) {
		return nil
	}
	for _, q := range l.queues() {
		if slices.ContainsFunc(q.waiters, func(s Session) bool { return l.client(s).isAmong(client.Processes) }) {
			return l.lockQueue(q)
		}
	}
	// The client fails here, and a waiter that was not traced may be its own.
	for _, q := range queues {
		if slices.ContainsFunc(q.waiters, l.MayBeClients) || l.server.ClientLogs(GaveUpOnLock) {
			return l.lockQueue(q)
		}
	}
	l.server.RuleOut("no statement of the client's keeps waiting for a lock in %s", l.server.Label)
	return nil
}

// HasLockQueue reports whether some of the sessions wait in a lasting queue.
func (l *Look) HasLockQueue(among func(Session) bool) bool {
	return slices.ContainsFunc(l.queues(), func(q queue) bool { return slices.ContainsFunc(q.waiters, among) })
}

func (l *Look) lockQueue(q queue) *diagnose.Fault {
	waits := fmt.Sprintf("%s of %s has been waiting%s", q.first.quoted(queryInSummary), l.client(q.first).Name, l.lasting(q.first))
	if behind := len(where(q.waiters, func(s Session) bool { return s.ID != q.first.ID })); behind > 0 {
		waits += fmt.Sprintf(", with %d more behind it", behind)
	}
	fault := &diagnose.Fault{
		Kind: LockQueue, Confidence: incident.Medium, Remedy: l.lockRemedy(q),
		Summary:  fmt.Sprintf("%s has a lock queue in database %s: %s", l.server.Label, q.first.Database, waits),
		Evidence: []diagnose.Evidence{l.evidence("first in the queue is " + l.describe(q.first))},
	}
	if len(q.holders) == 0 {
		return fault
	}
	holder, client := q.holders[0], l.client(q.holders[0])
	name := client.Name
	if client.Guessed || q.first.Suspects {
		name = "probably " + name
	} else {
		fault.Confidence = incident.High
	}
	fault.Culprit = client.culprit()
	fault.Summary = fmt.Sprintf("%s holds a lock in database %s of %s, and %s. %s", name, q.first.Database, l.server.Label, l.doing(holder), waits)
	if holder.Role == Prepared {
		fault.Culprit = fmt.Sprintf("prepared transaction %s in %s", holder.Application, l.server.Label)
	}
	for _, each := range first(q.holders, 3) {
		fault.Evidence = append(fault.Evidence, l.evidence("it waits for "+l.describe(each)))
	}
	if steps := l.lockFixes(q); len(steps) > 0 {
		fault.Plan = l.server.Mildest(steps...)
	}
	return fault
}

// doing says what the holder of a lock is about, as a predicate.
func (r *reading) doing(s Session) string {
	switch {
	case s.Role == Prepared:
		return fmt.Sprintf("has been left undecided%s as “%s”", r.lasting(s), s.Application)
	case s.IsIdle() && s.Query != "":
		return fmt.Sprintf("has been %s%s after %s", s.State, r.lasting(s), s.quoted(queryInSummary))
	case s.IsIdle():
		return fmt.Sprintf("has been %s%s", s.State, r.lasting(s))
	}
	text := fmt.Sprintf("has been running %s%s", s.quoted(queryInSummary), r.lasting(s))
	if s.Role == Backup {
		text = "is a backup that " + text
	}
	if s.Awaits != "" {
		text += ", waiting for " + s.Awaits
	}
	return text
}

// lockFixes lists the steps that would free the queue, the milder first. Without a login there are none.
func (l *Look) lockFixes(q queue) (steps []incident.Step) {
	for _, f := range []fix{cancelQuery, endSession} {
		if s, objection := f.pick(q); objection == "" && !l.Outside {
			steps = append(steps, f.step(l.access, l.dialect, q, s))
		}
	}
	return steps
}

// lockRemedy gives a person the SQL for each fix that would help, whether or not it is allowed.
func (l *Look) lockRemedy(q queue) string {
	var advice []string
	if s, objection := cancelQuery.pick(q); objection == "" {
		cancel := fmt.Sprintf(l.dialect.CancelSQL, s.ID)
		advice = append(advice, "While the queue lasts, this cancels the statement that holds up the others: "+cancel)
	}
	switch {
	case len(q.holders) == 0:
	case q.holders[0].Role == Prepared:
		return strings.Join(append(advice, l.dialect.PreparedRemedy), " ")
	case q.holders[0].Role != "":
		advice = append(advice, fmt.Sprintf("The holder is %s, so let it finish, or find out why it stalls.", q.holders[0].Role))
	default:
		end := fmt.Sprintf(l.dialect.EndSQL, q.holders[0].ID)
		advice = append(advice, "While the holder is connected, this ends it and rolls its work back: "+end)
	}
	return strings.Join(append(advice, l.dialect.LockRemedy), " ")
}
