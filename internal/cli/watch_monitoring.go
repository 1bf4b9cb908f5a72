package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/net/netutil"

	"hermes-sre/internal/config"
	"hermes-sre/internal/daemon"
	"hermes-sre/internal/daemon/prometheus"
	"hermes-sre/internal/engine"
)

// maxConnections keeps callers from using up the descriptors that a poll needs.
const maxConnections = 32

type listeners struct{ metrics, alerts string }

func listenersOf(cfg *config.Config) listeners {
	return listeners{net.JoinHostPort(cfg.MetricsAddress, strconv.Itoa(cfg.MetricsPort)), net.JoinHostPort(cfg.AlertsAddress, strconv.Itoa(cfg.AlertsPort))}
}

// serveMonitoring opens the ports that the settings ask for. If one cannot be opened, the system service
// says so and watches all the same, since nobody is there to start it again.
func (w *watchCommand) serveMonitoring(ctx context.Context, watchdog *daemon.Watchdog) error {
	cfg := watchdog.Engine.Config()
	var metricsErr, alertsErr error
	if cfg.MetricsPort != 0 {
		metrics := &prometheus.Metrics{Version: version(), Channels: w.dispatcher.Channels, Fleet: w.member}
		watchdog.AfterRound = func(round *engine.Round, err error) {
			metrics.Record(round, err)
			w.dispatcher.AfterRound(round, err)
		}
		metricsErr = serveBeside(ctx, watchdog.Log, "metrics", listenersOf(cfg).metrics, metrics.Handler())
	}
	if cfg.AlertsPort != 0 {
		secrets, _ := cfg.LoadSecrets() // there has been a warning
		receiver := &prometheus.Receiver{Token: secrets(config.AlertsTokenVariable), Host: cfg.HostName, Alerted: watchdog.Engine.Alerted}
		alertsErr = config.CheckAlertsToken(receiver.Token)
		if alertsErr == nil {
			alertsErr = serveBeside(ctx, watchdog.Log, "alerts", listenersOf(cfg).alerts, receiver.Handler())
		}
	}
	err := errors.Join(metricsErr, alertsErr)
	if err != nil && w.listen {
		watchdog.Log.Printf("warning: %v", err)
		return nil
	}
	return err
}

func serveBeside(ctx context.Context, log *daemon.Log, what, address string, handler http.Handler) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("cannot serve %s: %w; choose another %[1]s_port or %[1]s_address", what, err)
	}
	server := &http.Server{Handler: handler, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() {
		if err := server.Serve(netutil.LimitListener(listener, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
			log.Printf("%s are no longer served: %v", what, err)
		}
	}()
	log.Printf("serving %s at http://%s/%[1]s", what, listener.Addr())
	return nil
}
