// Package peers is what a host knows of the others in its fleet, and what follows from that: a cause on another host (link.go),
// who pages (paging.go), hosts that have gone silent (silence.go), and turns at a fix (turns.go).
//
// Hosts only leave notes in the fleet's database (notes.go), and each decides for itself from what it reads. A goroutine
// does the reading, so no poll and no page waits for it. While it cannot read, every answer is that of a host alone.
package peers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/wake"
	"hermes-sre/internal/incident"
)

const (
	// busyInterval is how often the notes are read while an incident may concern another host.
	busyInterval    = 2 * time.Second
	exchangeTimeout = 10 * time.Second
	// mostReads bounds one exchange. An address leads to a host, and that to its notes; then this host posts, and reads again.
	mostReads = 6
)

// Board is the fleet's database.
type Board interface {
	PostNotes(ctx context.Context, host string, notes map[string]string) error
	ReadNotes(ctx context.Context, query fleet.NoteQuery) (*fleet.Notes, error)
}

// Options are what Peers works with.
type Options struct {
	Board   Board
	Machine host.Observer
	Config  func() *config.Config
	// Told gives the worst severity at which a page about an incident has been delivered, or "".
	Told func(uid string) incident.Severity
	// Changed is called when there is news that the engine should look at. It must not block.
	Changed func()
}

// Peers is safe for concurrent use.
type Peers struct {
	options Options
	wake    wake.Signal
	// exchanging is held for the length of an exchange, and guards posted.
	exchanging chan struct{}
	posted     map[string]string

	mu sync.Mutex
	// view is nil while the database cannot be read. Since is when it was last lost or regained.
	view  *view
	since time.Time
	// own holds this host's open incidents, oldest first. It is nil until the engine's first round.
	own  []ownIncident
	told map[string]incident.Severity
	network
	silence
	queues map[string]*queue
}

// New does no I/O.
func New(options Options) *Peers {
	return &Peers{
		options: options, wake: wake.New(), exchanging: make(chan struct{}, 1),
		network: newNetwork(), queues: map[string]*queue{},
	}
}

// Wake has the notes exchanged at once. It never waits.
func (p *Peers) Wake() { p.wake.Send() }

// Run works until ctx ends.
func (p *Peers) Run(ctx context.Context) {
	for known := ""; ctx.Err() == nil; {
		p.lookAround(ctx)
		p.exchange(ctx, exchangeTimeout)
		p.dialSilentHosts(ctx)
		if news := p.news(); news != known {
			known = news
			p.options.Changed()
		}
		select {
		case <-ctx.Done():
		case <-p.wake:
		case <-time.After(p.interval()):
		}
	}
}

func (p *Peers) name() string { return p.options.Config().HostName }

func (p *Peers) beat() time.Duration { return fleet.BeatInterval(p.options.Config()) }

func (p *Peers) interval() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.view != nil && (len(p.queues) > 0 || slices.ContainsFunc(p.own, ownIncident.awaitsNews)) {
		return min(busyInterval, p.beat())
	}
	return p.beat()
}

// exchange brings the view and this host's notes up to date, or else drops the view.
func (p *Peers) exchange(ctx context.Context, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	select {
	case p.exchanging <- struct{}{}:
		defer func() { <-p.exchanging }()
	case <-ctx.Done():
		p.see(nil)
		return
	}
	p.askTold()
	err := p.readAndPost(ctx)
	// A connection that has been ended is no outage, if a new one works.
	if err != nil && ctx.Err() == nil && !errors.Is(err, fleet.ErrUnavailable) {
		p.posted = nil // the database may have been restored
		err = p.readAndPost(ctx)
	}
	if err != nil {
		p.posted = nil
		p.see(nil)
	}
}

func (p *Peers) readAndPost(ctx context.Context) error {
	query := p.query()
	for range mostReads {
		notes, err := p.options.Board.ReadNotes(ctx, query)
		if err != nil {
			return err
		}
		p.see(newView(notes, query, p.name()))
		asked := query
		query = p.query()
		if !containsAll(asked.Topics, query.Topics) || !containsAll(asked.Hosts, query.Hosts) {
			continue
		}
		mine := p.notes()
		if mine == nil || (p.posted != nil && maps.Equal(mine, p.posted)) {
			return nil
		}
		if err := p.options.Board.PostNotes(ctx, p.name(), mine); err != nil {
			return err
		}
		p.posted = mine
	}
	return nil
}

func containsAll(list, items []string) bool {
	return !slices.ContainsFunc(items, func(item string) bool { return !slices.Contains(list, item) })
}

// askTold holds no lock while it asks, since the notifier holds its own when it calls Cover.
func (p *Peers) askTold() {
	p.mu.Lock()
	own := p.own
	p.mu.Unlock()
	told := map[string]incident.Severity{}
	for _, i := range own {
		told[i.UID] = p.options.Told(i.UID)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.told = told
}

func (p *Peers) see(v *view) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if (v == nil) != (p.view == nil) {
		p.since = time.Now()
	}
	p.view = v
	if v != nil {
		p.identify()
		p.noteOwnReturn()
	}
}

func (p *Peers) query() fleet.NoteQuery {
	p.mu.Lock()
	defer p.mu.Unlock()
	query := fleet.NoteQuery{SilentFor: p.options.Config().Fleet.DeadAfter.Duration()}
	if p.sampledAt.IsZero() { // the first contact
		query.Topics = append(query.Topics, silentTopic.of(p.name()))
	}
	for _, address := range p.addressesToAsk() {
		query.Topics = append(query.Topics, addressTopic.of(address.String()))
	}
	for _, i := range p.own {
		query.Topics = append(query.Topics, victimsTopic.of(i.UID))
		if peer := p.hostOf(i); peer != "" {
			query.Hosts = append(query.Hosts, peer)
			query.Topics = append(query.Topics, faultsTopic.of(peer), silentTopic.of(peer))
		}
		if l := p.linkOf(i.Cause); p.reminderIsDue(l, i.openedAt) {
			query.Topics = append(query.Topics, reminderTopic.of(l.incident))
		}
	}
	for _, beat := range p.silentHosts() {
		query.Topics = append(query.Topics, silentTopic.of(beat.Host))
	}
	if name := p.databaseHost(); name != "" {
		query.Topics = append(query.Topics, deputyTopic.of(name))
	}
	query.Topics = slices.AppendSeq(query.Topics, maps.Keys(p.queues))
	return query
}

// notes returns nil until the engine has said what is open, so that a restart withdraws nothing that still holds.
func (p *Peers) notes() outgoing {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.own == nil || p.view == nil {
		return nil
	}
	notes := outgoing{}
	p.postAddresses(notes)
	p.postFaults(notes)
	p.postVictims(notes)
	p.postSilentHosts(notes)
	p.postTickets(notes)
	return notes
}

// news is a fingerprint of all in the view that could change an incident.
func (p *Peers) news() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var news []string
	for _, i := range p.own {
		news = append(news, p.linkOf(i.Cause).key())
		for _, victim := range p.victims(i.UID) {
			news = append(news, victim.Host+string(victim.Severity))
		}
	}
	for key, reading := range p.readings() {
		news = append(news, fmt.Sprint(key, reading.State))
	}
	for topic := range p.queues {
		news = append(news, fmt.Sprint(p.turnAt(topic)))
	}
	slices.Sort(news)
	return strings.Join(news, "")
}
