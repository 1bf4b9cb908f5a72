package daemon

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/daemon/advisor"
	"hermes-sre/internal/engine"
	"hermes-sre/internal/history"
	"hermes-sre/internal/host/wake"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/notify"
)

// stopGrace is how long a watchdog that is told to stop, or to reload, goes on sending.
const stopGrace = 3 * time.Second

// Dispatcher does all that a watchdog sends: notifications, the heartbeat and questions to the adviser.
// Each has its own goroutine, so none holds up a poll. Until it is started, it only writes to the log.
type Dispatcher struct {
	Log *Log

	engine   *engine.Engine
	store    *history.Store
	notifier *notify.Notifier
	fleet    notify.Fleet
	log      *slog.Logger
	stopping <-chan struct{}

	latest            atomic.Pointer[[]*incident.Incident]
	polled, diagnosed wake.Signal

	mu      sync.Mutex
	workers *workers
}

// workers are the goroutines that run with one version of the settings.
type workers struct {
	cancel context.CancelFunc
	// Closing stopHelpers ends the heartbeat and the adviser, and closing stopSender ends the notifier.
	stopHelpers, stopSender chan struct{}
	helpers, sender         sync.WaitGroup
}

// CheckSecrets warns of each channel and address that cannot work. The watchdog runs without them.
func CheckSecrets(cfg *config.Config) (warnings []config.Problem) {
	secrets, secretsErr := cfg.LoadSecrets()
	_, channelsErr := notify.Channels(cfg, secrets)
	_, heartbeatErr := notify.Heartbeat(secrets)
	err := errors.Join(secretsErr, channelsErr, heartbeatErr)
	if cfg.AlertsPort != 0 {
		err = errors.Join(err, config.CheckAlertsToken(secrets(config.AlertsTokenVariable)))
	}
	if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			warnings = append(warnings, config.Problem{Message: line, Warning: true})
		}
	}
	return warnings
}

// Start comes before the first round. When ctx ends, sending goes on until Finish.
func (d *Dispatcher) Start(ctx context.Context, engine *engine.Engine, store *history.Store) {
	d.engine, d.store, d.log, d.stopping = engine, store, d.Log.structured(), ctx.Done()
	d.polled, d.diagnosed = wake.New(), wake.New()
	d.notifier = notify.New(store, d.log)
	d.notifier.Join(d.fleet)
	d.startWorkers()
}

func (d *Dispatcher) startWorkers() {
	cfg := d.engine.Config()
	secrets, _ := cfg.LoadSecrets() // CheckSecrets has warned of this error and the next two
	channels, _ := notify.Channels(cfg, secrets)
	beat, _ := notify.Heartbeat(secrets)
	d.notifier.Configure(cfg, channels)

	ctx, cancel := context.WithCancel(context.Background())
	w := &workers{cancel: cancel, stopHelpers: make(chan struct{}), stopSender: make(chan struct{})}
	w.sender.Go(func() { d.notifier.Run(ctx, w.stopSender) })
	if beat != nil {
		w.helpers.Go(func() { d.keepBeating(ctx, beat, w.stopHelpers) })
	}
	if model := advisor.New(cfg, secrets, d.store); model != nil {
		w.helpers.Go(func() { d.keepConsulting(ctx, model, w.stopHelpers) })
	}
	d.workers = w
}

// stopWorkers lets the helpers finish before the sender, since advice is one more message.
func (d *Dispatcher) stopWorkers(wait bool) {
	w := d.workers
	defer w.cancel()
	close(w.stopHelpers)
	ended := make(chan struct{})
	defer close(ended)
	go func() {
		if wait {
			select {
			case <-d.stopping:
			case <-ended:
			}
		}
		time.AfterFunc(stopGrace, w.cancel)
	}()
	if wait {
		w.helpers.Wait()
	}
	close(w.stopSender)
	w.sender.Wait()
	w.cancel()
	w.helpers.Wait()
	d.workers = nil
}

// Reload takes up the engine's new settings, and keeps what is queued.
func (d *Dispatcher) Reload() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.workers != nil {
		d.stopWorkers(false)
		d.startWorkers()
	}
}

// Finish sends what is left. With wait, every request gets its full timeout, as `--once` needs. Without, all get stopGrace.
func (d *Dispatcher) Finish(wait bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.workers == nil {
		return
	}
	d.stopWorkers(wait)
	for _, channel := range d.Channels() {
		if channel.Waiting > 0 {
			d.log.Warn("messages wait in the outbox for the next run", "channel", channel.Name, "count", channel.Waiting)
		}
	}
}

// Observe is given to the engine, which calls it with an incident's new events.
func (d *Dispatcher) Observe(i *incident.Incident, events []incident.Event) {
	if d.notifier != nil {
		d.notifier.Observe(i)
	}
	d.Log.Observe(i, events)
}

// Reaches implements policy.Announcer.
func (d *Dispatcher) Reaches(i *incident.Incident) bool {
	return d.notifier != nil && d.notifier.Reaches(i)
}

// Delivered implements policy.Announcer.
func (d *Dispatcher) Delivered(i *incident.Incident, fix incident.Fix) (time.Time, bool) {
	if d.notifier == nil {
		return time.Time{}, false
	}
	return d.notifier.Delivered(i, fix)
}

// Channels counts each channel's messages.
func (d *Dispatcher) Channels() []notify.ChannelStatus {
	if d.notifier == nil {
		return nil
	}
	return d.notifier.Status()
}

// AfterRound wakes the adviser. It sends the heartbeat only if the round read all that is watched, and could record it.
func (d *Dispatcher) AfterRound(round *engine.Round, err error) {
	if round == nil || err != nil {
		return
	}
	d.latest.Store(&round.Incidents)
	d.diagnosed.Send()
	if !round.MissesWatched {
		d.polled.Send()
	}
}

func (d *Dispatcher) keepBeating(ctx context.Context, beat func(context.Context) error, stop <-chan struct{}) {
	for failing := false; ; {
		select {
		case <-d.polled:
		case <-stop:
			if len(d.polled) == 0 {
				return
			}
			continue
		}
		err := beat(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			d.log.Warn("the heartbeat was not delivered", "error", err)
		}
		failing = err != nil
	}
}
