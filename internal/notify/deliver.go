package notify

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"hermes-sre/internal/host/wake"
	"hermes-sre/internal/text/human"
)

const (
	firstRetry = time.Second
	maxRetry   = 5 * time.Minute
	// drainTimeout is how long delivery goes on at shutdown. It lets `watch --once` try three times.
	drainTimeout = 4 * time.Second
	// idle is how long a worker with an empty queue sleeps. A new message wakes it.
	idle = day
	// A burst goes out at once, and then one message a second, which every service accepts.
	burst   = 3
	spacing = time.Second
)

// worker sends one channel's queue, so a dead channel delays no other.
type worker struct {
	Channel
	*queue
	wake wake.Signal

	failures          int // in a row
	retryAt, pacedTo  time.Time
	revoked, stalled  bool
	delivered, failed int
}

// deliver runs until no more messages will be queued, and none is due within drainTimeout.
func (n *Notifier) deliver(ctx context.Context, c *worker, noMore <-chan struct{}) {
	var deadline time.Time
	for ctx.Err() == nil {
		wait := n.deliverNext(ctx, c)
		if wait == 0 {
			continue
		}
		if !deadline.IsZero() && wait > time.Until(deadline) {
			return
		}
		select {
		case <-ctx.Done():
		case <-c.wake:
			c.stalled = false
		case <-time.After(wait):
		case <-noMore:
			noMore, deadline = nil, time.Now().Add(drainTimeout)
		}
	}
}

// deliverNext makes one attempt, if one is due. It returns the time until the next is.
func (n *Notifier) deliverNext(ctx context.Context, c *worker) time.Duration {
	if wait := n.due(c); wait > 0 {
		return wait
	}
	select {
	case <-ctx.Done():
		return idle
	case <-time.After(max(time.Until(c.pacedTo), 0) - (burst-1)*spacing):
	}
	n.mu.Lock()
	e := c.next(time.Now())
	n.mu.Unlock()
	if e == nil {
		return n.due(c)
	}
	c.pacedTo = time.Now().Add(max(time.Until(c.pacedTo), 0) + spacing)
	sent, err := c.sendOrShorten(ctx, e.dated(time.Now()))
	if err != nil && ctx.Err() != nil {
		return idle
	}
	n.record(c, e, sent, err)
	n.save()
	return n.due(c)
}

func (n *Notifier) due(c *worker) time.Duration {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(c.Entries) == 0 || c.revoked || c.stalled {
		return idle
	}
	return max(time.Until(c.retryAt), time.Until(c.NotBefore), time.Until(c.firstDue()), 0)
}

// dated adds the time to a late message, so that nobody takes it for the present state.
func (e *queueEntry) dated(now time.Time) Message {
	m := e.Message
	if now.Sub(m.At) >= time.Minute {
		m.Lines = slices.Insert(slices.Clone(m.Lines), 0, "Delayed: this was written at "+human.Clock(m.At, now)+".")
	}
	return m
}

// record updates the queue after an attempt. No failure removes a message: a rejection may come from a proxy,
// or be about a key that somebody will correct.
func (n *Notifier) record(c *worker, e *queueEntry, sent Message, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.outbox.changed = true
	log := n.log.With("channel", c.Name, "incident", e.Incident, "event", e.Event)
	if err != nil {
		c.recordFailure(e, failureOf(err), log)
		return
	}
	if replaced := c.remove(e); replaced > 0 {
		log.Warn("this message replaces earlier ones that the channel rejected", "count", replaced)
	}
	c.failures, c.delivered = 0, c.delivered+1
	// The channel works again, so the worst incident goes next.
	for _, other := range c.Entries {
		other.attempts = 0
	}
	n.delivered(sent, c)
	switch {
	case sent.isShort:
		log.Warn("sent in short, since the channel rejected the full message")
	case e.Event != refresh:
		log.Info("sent")
	}
}

func (c *worker) recordFailure(e *queueEntry, problem *failure, log *slog.Logger) {
	switch now := time.Now(); problem.verdict {
	case rejected:
		c.postpone(e, now.Add(max(backoff(e.attempts, rejected), problem.retryAfter)))
		log.Error("the channel rejects this message, also in short", "error", problem, "retry_in", human.Duration(e.retryAt.Sub(now)))
	case permanent:
		c.stalled = true
		log.Error("refused; it is tried again with the next message, or after a reload", "error", problem)
	case revoked:
		c.revoked = true
		log.Error("the webhook no longer exists; set a new one and restart, and its messages will be sent", "error", problem)
	default:
		wait := backoff(c.failures, problem.verdict)
		c.retryAt, c.NotBefore, c.ThrottledAt = now.Add(wait), now.Add(problem.retryAfter), now
		log.Warn("not delivered", "error", problem, "retry_in", human.Duration(max(wait, problem.retryAfter)))
	}
	e.attempts++
	c.failures++
	c.failed++
}

// backoff has jitter, so that a hundred hosts do not all call again at the same moment.
func backoff(failures int, why verdict) time.Duration {
	wait := firstRetry
	if why == refused {
		wait = time.Minute
	}
	wait = min(wait<<min(failures, 10), maxRetry)
	return wait - rand.N(wait/5)
}

// ChannelStatus counts a channel's messages since the start.
type ChannelStatus struct {
	Name                       string
	Waiting, Delivered, Failed int
}

// Status describes every channel.
func (n *Notifier) Status() (all []ChannelStatus) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, c := range n.workers {
		all = append(all, ChannelStatus{c.Name, len(c.Entries), c.delivered, c.failed})
	}
	return all
}
