// Package notify tells people about incidents. It decides what is news (thread.go, news.go), holds back what must wait (hold.go),
// queues it for each channel (outbox.go, queue.go), and delivers it (deliver.go). Each type of channel has one file.
//
// It compares the current incidents with its own record of what it has sent. So it does not matter which process
// changed an incident. After a crash a message may be repeated, but is never lost.
package notify

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/history"
	"hermes-sre/internal/host/wake"
	"hermes-sre/internal/incident"
)

const (
	day = 24 * time.Hour
	// lookBack is how long after its end an incident can still be news.
	lookBack = time.Hour
	// Sweeps follow the polls, within these bounds.
	minSweepInterval, maxSweepInterval = time.Second, 15 * time.Second
	storeTimeout                       = 2 * time.Second
)

// Notifier sends the messages of one watchdog. Only one may use a state directory at a time.
type Notifier struct {
	cfg     *config.Config
	store   *history.Store
	log     *slog.Logger
	workers []*worker
	fleet   Fleet
	kick    wake.Signal
	saving  sync.Mutex

	mu        sync.Mutex
	incidents map[string]*incident.Incident // the newest copy of each, by uid
	silences  []incident.Silence
	outbox    outbox
}

// New loads the outbox that an earlier run left.
func New(store *history.Store, log *slog.Logger) *Notifier {
	n := &Notifier{store: store, log: log, kick: wake.New(), incidents: map[string]*incident.Incident{}}
	n.load()
	return n
}

// Configure must be called before each Run. It keeps the queued messages.
func (n *Notifier) Configure(cfg *config.Config, channels []Channel) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cfg, n.workers = cfg, nil
	for _, channel := range channels {
		n.workers = append(n.workers, &worker{Channel: channel, queue: n.outbox.queueOf(channel.Name), wake: wake.New()})
	}
}

// Observe takes a changed incident, whether or not it could be stored. It does not block.
func (n *Notifier) Observe(i *incident.Incident) {
	own := new(incident.Incident)
	if err := json.Unmarshal(encode(i), own); err != nil {
		n.log.Error("cannot copy the incident", "incident", i.ID, "error", err)
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.remember(own)
	n.kick.Send()
}

func (n *Notifier) remember(i *incident.Incident) {
	if known := n.incidents[i.UID]; known == nil || i.Revision >= known.Revision {
		n.incidents[i.UID] = i
	}
}

// Run sends until finish is closed and every channel has had its chance at what is left, or until ctx ends.
// What was not delivered stays in the outbox for the next run.
func (n *Notifier) Run(ctx context.Context, finish <-chan struct{}) {
	swept, allSwept := context.WithCancel(ctx)
	var workers sync.WaitGroup
	for _, c := range n.workers {
		workers.Go(func() { n.deliver(ctx, c, swept.Done()) })
	}
	for finishing := false; !finishing && ctx.Err() == nil; {
		interval := min(max(n.cfg.PollInterval.Duration(), minSweepInterval), maxSweepInterval)
		if n.sweep(ctx, false) {
			interval = minSweepInterval
		}
		select {
		case <-ctx.Done():
		case <-n.kick:
		case <-time.After(interval):
		case <-finish:
			finishing = true
			n.sweep(ctx, true)
		}
	}
	allSwept()
	workers.Wait()
}

// sweep queues what is due for every incident. It reports whether a first page is waiting for the engine's next step.
// In the last sweep, no page waits.
func (n *Notifier) sweep(ctx context.Context, last bool) (waiting bool) {
	n.readStore(ctx)
	n.mu.Lock()
	now := time.Now()
	n.allowForClockStep(now)
	for _, uid := range slices.Sorted(maps.Keys(n.incidents)) {
		i := n.incidents[uid]
		n.follow(i, now, last)
		if i.Ended() && n.outbox.Threads[uid].done() {
			delete(n.incidents, uid)
		}
		if t := n.outbox.Threads[uid]; !i.Ended() {
			waiting = waiting || now.Sub(t.firstSeen) < nextStepWait || t.awaitsFleet()
		}
	}
	n.prune(now)
	n.mu.Unlock()
	n.save()
	return waiting
}

// readStore loads the changes that other processes have made. If the history cannot be read, pages go out from the last copy.
func (n *Notifier) readStore(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	var silences []incident.Silence
	silencesErr := n.store.LoadFact(ctx, history.Silences, &silences)
	stored, storedErr := n.store.ActiveSince(ctx, time.Now().Add(-lookBack))

	n.mu.Lock()
	if silencesErr == nil {
		n.silences = silences
	}
	listed := map[string]bool{}
	for _, i := range stored {
		n.remember(i)
		listed[i.UID] = true
	}
	var missing []string
	for uid, t := range n.outbox.Threads {
		// An incident that has left the list has either ended long ago, or the history has been replaced.
		t.stored = t.stored || listed[uid]
		if known := n.incidents[uid]; !t.done() && (known == nil || (storedErr == nil && t.stored && !listed[uid] && !known.Ended())) {
			missing = append(missing, uid)
		}
	}
	n.mu.Unlock()

	for _, uid := range missing {
		i, err := n.store.Get(ctx, uid)
		n.mu.Lock()
		if errors.Is(err, history.ErrNotFound) {
			n.incidents[uid] = n.outbox.Threads[uid].lost()
		} else if err == nil {
			n.remember(i)
		}
		n.mu.Unlock()
	}
}

// Paged reports whether an incident's first message has reached one channel, or has been tried on all.
// If it has not been sent, held says whether it is being held back.
func (n *Notifier) Paged(uid string) (paged, held bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	t := n.outbox.Threads[uid]
	if t == nil || t.SentAt.IsZero() {
		return false, t != nil && t.Held
	}
	return t.Delivered || !slices.ContainsFunc(n.workers, func(c *worker) bool {
		return c.failures == 0 && slices.ContainsFunc(c.Entries, func(e *queueEntry) bool { return e.UID == uid })
	}), false
}
