//go:build live

package live

import (
	"encoding/json"
	"strings"
	"time"
)

// ConfigPath is where Configure writes, and where hermes-sre looks by default.
const ConfigPath = "/etc/hermes-sre/config.yaml"

// testSettings make the loop take seconds, and keep the load of other guests from counting as a fault.
var testSettings = []string{
	"poll_interval_seconds: 1",
	"consecutive_breaches_required: 3",
	"verify_seconds: 3",
	"settle_seconds: 8",
	"cpu_threshold: 100",
	"auto_remediate: true",
}

// Incident is the public record, declared afresh so that a change to the product's JSON fails here.
type Incident struct {
	ID       string `json:"id"`
	Status   string `json:"status"`
	Severity string `json:"severity"`
	Category string `json:"category"`
	Subject  string `json:"subject"`
	Cause    struct {
		Kind     string     `json:"kind"`
		Culprit  string     `json:"culprit"`
		Summary  string     `json:"summary"`
		Evidence []struct{} `json:"evidence"`
	} `json:"cause"`
	Flapping struct {
		Count int `json:"count"`
	} `json:"flapping"`
	Fixes []struct {
		Action      string `json:"action"`
		Target      string `json:"target"`
		Outcome     string `json:"outcome"`
		RequestedBy string `json:"requested_by"`
		ApprovedBy  string `json:"approved_by"`
	} `json:"fixes"`
}

// Configure writes and validates the config: the YAML given, plus each test setting that it does not set itself.
func (h *Host) Configure(yaml string) {
	h.t.Helper()
	yaml += "\n"
	for _, setting := range testSettings {
		if key, _, _ := strings.Cut(setting, " "); !strings.Contains("\n"+yaml, "\n"+key) {
			yaml += setting + "\n"
		}
	}
	h.WriteFile(ConfigPath, yaml, 0o644)
	h.Must("hermes-sre", "watch", "--config", ConfigPath, "--validate-config")
}

// StartWatchdog runs `hermes-sre watch` as a plain transient hermes-sre.service.
func (h *Host) StartWatchdog() {
	h.t.Helper()
	h.Must("systemd-run", "-q", "-u", "hermes-sre", "-E", "HOME=/root", "/mnt/in/hermes-sre", "watch", "--config", ConfigPath)
}

// InstallService has the product install and start its own hardened hermes-sre.service.
func (h *Host) InstallService() {
	h.t.Helper()
	h.Must("hermes-sre", "service", "install", "--config", ConfigPath, "--yes")
}

// WatchdogAlive reports whether hermes-sre.service runs, without systemd having had to bring it back.
func (h *Host) WatchdogAlive() bool {
	h.t.Helper()
	return h.Holds(`systemctl is-active -q hermes-sre && [[ $(systemctl show -P NRestarts hermes-sre) == 0 ]]`)
}

// Incidents lists the history, newest first, CPU aside.
func (h *Host) Incidents() []Incident {
	h.t.Helper()
	return withoutCPU(h.AllIncidents())
}

// AllIncidents includes those of the CPU.
func (h *Host) AllIncidents() []Incident {
	h.t.Helper()
	output := h.Must("hermes-sre", "history", "list", "--json", "--config", ConfigPath)
	var incidents []Incident
	if err := json.Unmarshal([]byte(output), &incidents); err != nil || incidents == nil {
		h.t.Fatalf("history list printed no array of incidents (%v):\n%s", err, output)
	}
	return incidents
}

// AwaitIncident waits for an incident with that status, and returns the newest.
func (h *Host) AwaitIncident(status string, within time.Duration) Incident {
	h.t.Helper()
	var found Incident
	h.Await("an incident that is "+status, within, func() bool {
		for _, found = range h.Incidents() {
			if found.Status == status {
				return true
			}
		}
		return false
	})
	return found
}

// withoutCPU drops what the load of this machine, whose CPUs a guest shares, may have caused.
func withoutCPU(incidents []Incident) []Incident {
	kept := []Incident{}
	for _, incident := range incidents {
		if incident.Category != "cpu" {
			kept = append(kept, incident)
		}
	}
	return kept
}

func (h *Host) logWatchdog() {
	history := h.Run("hermes-sre", "history", "list", "--json", "--config", ConfigPath)
	h.t.Logf("incidents:\n%s%s", history.Stdout, history.Stderr)
	h.t.Logf("the watchdog's journal:\n%s", h.Run("journalctl", "-q", "--no-hostname", "-n", "100", "-u", "hermes-sre").Stdout)
}
