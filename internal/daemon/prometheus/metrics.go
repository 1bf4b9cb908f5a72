// Package prometheus is where the watchdog meets Prometheus: it serves metrics, and takes Alertmanager's webhook.
package prometheus

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"hermes-sre/internal/engine"
	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/notify"
	"hermes-sre/internal/phase/classify"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/redact"
)

// Metrics serves what the last round saw, so a scrape measures nothing. A figure that could not be read is left out.
type Metrics struct {
	Version  string
	Channels func() []notify.ChannelStatus
	Fleet    *fleet.Member

	last atomic.Pointer[samples]
}

// Handler serves GET /metrics.
func (m *Metrics) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(m)
	mux := http.NewServeMux()
	// Two mounts may have one name once that is cleaned, which must not cost the whole scrape.
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError, DisableCompression: true}))
	return mux
}

type samples []prometheus.Metric

// add takes labels as names and values in turn. A name that ends in _total is a counter.
func (s *samples) add(name, help string, value float64, labels ...string) {
	fixed, kind := prometheus.Labels{}, prometheus.GaugeValue
	for pair := range slices.Chunk(labels, 2) {
		fixed[pair[0]] = redact.Clean(pair[1], 200)
	}
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	*s = append(*s, prometheus.MustNewConstMetric(prometheus.NewDesc("hermes_watchdog_"+name, help, nil, fixed), kind, value))
}

// Describe implements prometheus.Collector. The metrics come and go with what can be read.
func (*Metrics) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	var all samples
	if last := m.last.Load(); last != nil {
		all = slices.Clone(*last)
	}
	for _, channel := range m.Channels() {
		all.add("notifications_waiting", "Messages in the outbox.", float64(channel.Waiting), "channel", channel.Name)
		all.add("notifications_sent_total", "Messages delivered.", float64(channel.Delivered), "channel", channel.Name)
		all.add("notification_failures_total", "Attempts to deliver that failed.", float64(channel.Failed), "channel", channel.Name)
	}
	if m.Fleet != nil && m.Fleet.Contact().Configured {
		all.add("fleet_connected", "Whether the fleet's database takes this host's heartbeats.", flag(m.Fleet.Contact().Connected))
		all.add("fleet_copies_total", "Records sent to the fleet's database.", float64(m.Fleet.Copied()))
	}
	for _, metric := range all {
		out <- metric
	}
}

// Record takes a round, and the history's error if there was one.
func (m *Metrics) Record(round *engine.Round, storeErr error) {
	if round == nil {
		return
	}
	var s samples
	s.add("info", "Names the host and the release.", 1, "host", round.Thresholds.HostName, "version", m.Version)
	s.add("last_poll_timestamp_seconds", "When the host was last looked at.", float64(round.Poll.At.UnixMilli())/1000)
	s.add("history_writable", "Whether incidents can be recorded, without which nothing is fixed.", flag(storeErr == nil))
	s.add("blind", "Whether something that should be watched cannot be read.", flag(round.MissesWatched))
	s.add("in_quiet_hours", "Whether it is quiet hours.", flag(round.Thresholds.Quiet(round.Poll.At)))
	s.add("silences", "Silences in force.", float64(len(round.Silences)))
	s.addResources(round)
	s.addServices(round.Poll)
	s.addIncidents(round.Incidents, round.Poll.At)
	m.last.Store(&s)
}

func (s *samples) addResources(round *engine.Round) {
	poll, cfg := round.Poll, round.Thresholds
	if poll.CPU != nil {
		s.add("cpu_percent", "CPU in use.", poll.CPU.Percent)
	}
	if poll.Memory != nil {
		s.add("mem_percent", "Memory in use.", poll.Memory.Percent())
	}
	var holder host.Mount
	longest := -1
	for _, mount := range poll.Mounts {
		if poll.Measure(incident.SymptomKey{Kind: incident.DiskFull, Subject: mount.Path}).State <= detect.Present {
			s.add("filesystem_percent", "Space in use on each watched file system.", mount.Bytes.Percent(), "mountpoint", mount.Path)
		}
		for _, point := range append([]string{mount.Path}, mount.Aliases...) {
			if len(point) > longest && strings.HasPrefix(cfg.DiskPath+"/", strings.TrimSuffix(point, "/")+"/") {
				holder, longest = mount, len(point)
			}
		}
	}
	if holder.Bytes.Limit > 0 {
		s.add("disk_percent", "Space in use on the file system of disk_path.", holder.Bytes.Percent())
	}
	for metric, threshold := range map[string]float64{"cpu": cfg.CPUThreshold, "mem": cfg.MemThreshold, "disk": detect.DiskThreshold(cfg, holder)} {
		s.add("threshold_percent", "The threshold in force.", threshold, "metric", metric)
	}
	for metric, category := range map[string]incident.Category{"cpu": incident.CPU, "mem": incident.Memory, "disk": incident.Disk, "service": incident.Service} {
		breached := slices.ContainsFunc(poll.Symptoms(), func(symptom incident.Symptom) bool { return classify.Category(symptom) == category })
		s.add("breach", "Whether the last poll was out of bounds.", flag(breached), "metric", metric)
	}
}

func (s *samples) addServices(poll *detect.Poll) {
	failed := 0
	for name := range poll.Units {
		if poll.Shows(incident.UnitDown, name) || poll.Shows(incident.UnitLooping, name) {
			failed++
		}
	}
	if poll.Units != nil {
		s.add("failed_services_count", "Units that have failed, are looping, or are watched and not running.", float64(failed))
	}
	for subject, probe := range poll.Probes {
		s.add("probe_up", "Whether the probe answers.", flag(probe.Failure == ""), "probe", subject)
	}
}

func (s *samples) addIncidents(incidents []*incident.Incident, now time.Time) {
	open := map[incident.Severity]float64{incident.P0: 0, incident.P1: 0, incident.P2: 0, incident.P3: 0}
	waiting, flapping := 0.0, false
	for _, i := range incidents {
		if !i.Ended() {
			open[i.Severity]++
		}
		waiting += flag(i.Status == incident.AwaitingApproval)
		flapping = flapping || (i.Flapping.Count > 0 && now.Sub(i.OpenedAt) < incident.FlapWindow)
	}
	for severity, count := range open {
		s.add("incidents_open", "Incidents that have not ended.", count, "priority", string(severity))
	}
	s.add("incidents_awaiting_approval", "Incidents with a fix that waits for a person.", waiting)
	s.add("flapping", "Whether an incident of the last hour was marked as flapping.", flag(flapping))
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
