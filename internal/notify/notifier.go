// Package notify tells people about incidents. Its stages are: decide what is news (thread.go), hold back what
// must wait (hold.go), queue it for each channel (outbox.go), and deliver it (deliver.go). A channel is one file.
//
// It works from the incidents as they stand and from its own record of what it has sent. So it does not matter
// which process changed an incident, and after a crash a message may be repeated, but is never lost.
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
	"hermes-sre/internal/incident"
)

const (
	day = 24 * time.Hour
	// lookBack is how long after its end an incident can still be news.
	lookBack = time.Hour
	// Sweeps follow the polls, within these bounds.
	quickestPace, slowestPace = time.Second, 15 * time.Second
	storeTimeout              = 2 * time.Second
)

// Notifier is for the one watchdog of a state folder.
type Notifier struct {
	cfg      *config.Config
	store    *history.Store
	log      *slog.Logger
	couriers []*courier
	kick     chan struct{}
	saving   sync.Mutex

	mu        sync.Mutex
	incidents map[string]*incident.Incident // the newest copy of each, by uid
	silences  []incident.Silence
	outbox    outbox
}

// New picks up the outbox that an earlier run left.
func New(store *history.Store, log *slog.Logger) *Notifier {
	n := &Notifier{store: store, log: log, kick: make(chan struct{}, 1), incidents: map[string]*incident.Incident{}}
	n.load()
	return n
}

// Configure comes before each Run, and keeps what is queued.
func (n *Notifier) Configure(cfg *config.Config, channels []Channel) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cfg, n.couriers = cfg, nil
	for _, channel := range channels {
		n.couriers = append(n.couriers, &courier{Channel: channel, queue: n.outbox.queueOf(channel.Name), wake: make(chan struct{}, 1)})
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
	signal(n.kick)
}

func (n *Notifier) remember(i *incident.Incident) {
	if known := n.incidents[i.UID]; known == nil || i.Revision >= known.Revision {
		n.incidents[i.UID] = i
	}
}

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// Run sends until finish is closed and every channel has had its chance at what is left, or until ctx ends.
// What was not delivered stays in the outbox for the next run.
func (n *Notifier) Run(ctx context.Context, finish <-chan struct{}) {
	swept, allSwept := context.WithCancel(ctx)
	var couriers sync.WaitGroup
	for _, c := range n.couriers {
		couriers.Go(func() { n.deliver(ctx, c, swept.Done()) })
	}
	for finishing := false; !finishing && ctx.Err() == nil; {
		pace := min(max(n.cfg.PollInterval.Duration(), quickestPace), slowestPace)
		if n.sweep(ctx, false) {
			pace = quickestPace
		}
		select {
		case <-ctx.Done():
		case <-n.kick:
		case <-time.After(pace):
		case <-finish:
			finishing = true
			n.sweep(ctx, true)
		}
	}
	allSwept()
	couriers.Wait()
}

// sweep reports whether a first page is waiting for the engine. In the last sweep, none does.
func (n *Notifier) sweep(ctx context.Context, last bool) (waiting bool) {
	n.readStore(ctx)
	n.mu.Lock()
	now := time.Now()
	n.catchUp(now)
	for _, uid := range slices.Sorted(maps.Keys(n.incidents)) {
		i := n.incidents[uid]
		n.follow(i, now, last)
		if i.Ended() && n.outbox.Threads[uid].done() {
			delete(n.incidents, uid)
		}
		waiting = waiting || (!i.Ended() && now.Sub(n.outbox.Threads[uid].firstSeen) < engineTurn)
	}
	n.tidy(now)
	n.mu.Unlock()
	n.save()
	return waiting
}

// readStore learns what other processes have done. What it cannot read stays as it was last seen: the page comes first.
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
		// One that was in the history and is not now has ended long ago, or the history has been replaced.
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

// Paged reports whether an incident's first message has had its turn on every channel, or has reached one;
// and if not, whether it is being held back.
func (n *Notifier) Paged(uid string) (paged, held bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	t := n.outbox.Threads[uid]
	if t == nil || t.SentAt.IsZero() {
		return false, t != nil && t.Held
	}
	return t.Delivered || !slices.ContainsFunc(n.couriers, func(c *courier) bool {
		return c.failures == 0 && slices.ContainsFunc(c.Letters, func(l *letter) bool { return l.UID == uid })
	}), false
}
