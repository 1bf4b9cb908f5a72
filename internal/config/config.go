// Package config is the one strict loader that every command uses.
package config

import "time"

// Config is the whole of the settings file, with defaults filled in.
type Config struct {
	// Path is the file that was loaded, or empty for the defaults.
	Path string `yaml:"-"`

	HostName string `yaml:"host_name"`
	StateDir string `yaml:"state_dir"`

	CPUThreshold   float64            `yaml:"cpu_threshold"`
	MemThreshold   float64            `yaml:"mem_threshold"`
	DiskThreshold  float64            `yaml:"disk_threshold"`
	DiskThresholds map[string]float64 `yaml:"disk_thresholds"`
	DiskPath       string             `yaml:"disk_path"`

	PollInterval     Seconds `yaml:"poll_interval_seconds"`
	BreachesRequired int     `yaml:"consecutive_breaches_required"`
	CooldownMinutes  float64 `yaml:"cooldown_minutes"`
	Verify           Seconds `yaml:"verify_seconds"`
	Settle           Seconds `yaml:"settle_seconds"`

	WatchedServices   []string `yaml:"watched_services"`
	CriticalServices  []string `yaml:"critical_services"`
	IgnoreUnits       []string `yaml:"ignore_units"`
	IgnoreMounts      []string `yaml:"ignore_mounts"`
	WatchedContainers []string `yaml:"watched_containers"`
	Probes            []Probe  `yaml:"probes"`
	LogDirs           []string `yaml:"log_dirs"`

	Checks   []Check   `yaml:"checks"`
	Jobs     []Job     `yaml:"jobs"`
	Runbooks []Runbook `yaml:"runbooks"`

	ContainerSocket string `yaml:"container_socket"`

	AutoRemediate bool      `yaml:"auto_remediate"`
	Allowlist     Allowlist `yaml:"remediation_allowlist"`
	// Limits holds the numbers that were given under remediation_allowlist. Read one with Limit.In.
	Limits        map[string]float64 `yaml:"-"`
	AnnounceFirst []string           `yaml:"announce_first"`
	Announce      Seconds            `yaml:"announce_seconds"`
	AskFirst      []string           `yaml:"ask_first"`
	ApproveInChat bool               `yaml:"approve_in_chat"`

	Hermes Hermes `yaml:"hermes"`

	AdaptiveThresholds bool          `yaml:"adaptive_thresholds"`
	Notify             []Channel     `yaml:"notify"`
	QuietHours         []QuietWindow `yaml:"quiet_hours"`
	QuietHoursHoldP0   bool          `yaml:"quiet_hours_hold_p0"`
	Model              string        `yaml:"model"`
	Advisor            Advisor       `yaml:"advisor"`

	Fleet Fleet `yaml:"fleet"`

	MetricsPort    int    `yaml:"metrics_port"`
	MetricsAddress string `yaml:"metrics_address"`
	AlertsPort     int    `yaml:"alerts_port"`
	AlertsAddress  string `yaml:"alerts_address"`

	// Sections holds the settings of the programs that have their own. Read one with SectionOf.
	Sections []Section `yaml:"-"`

	// lines says where each setting was written, by a name such as "probes[0].url".
	lines map[string]int
}

// Hermes names the account that runs Hermes Agent.
type Hermes struct {
	User string `yaml:"user"`
	Home string `yaml:"home"`
	// Ignore holds the checks of `doctor` whose failure is accepted, each with or without a subject.
	Ignore []string `yaml:"ignore"`
	// Command is the path of `hermes`, where that is not in a usual place.
	Command string `yaml:"command"`
}

// Advisor limits what Claude sees, and what it may cost.
type Advisor struct {
	SendEvidence bool    `yaml:"send_evidence"`
	DailyLimit   int     `yaml:"daily_limit"`
	Timeout      Seconds `yaml:"timeout_seconds"`
}

// Fleet holds the settings of a host whose FleetURLVariable is set.
type Fleet struct {
	// DeadAfter is how long this host may send no heartbeat before the others take it for dead.
	DeadAfter Seconds `yaml:"dead_after_seconds"`
}

// Seconds may be fractional.
type Seconds float64

// Duration converts.
func (s Seconds) Duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

// Defaults are the settings of an empty file. HostName and StateDir depend on the machine, and Load fills them in.
func Defaults() Config {
	return Config{
		CPUThreshold: 90, MemThreshold: 90, DiskThreshold: 90, DiskPath: "/",
		PollInterval: 15, BreachesRequired: 3, CooldownMinutes: 15, Verify: 30, Settle: 120, Announce: 30,
		Allowlist: Allowlist{}, Limits: map[string]float64{},
		Model: "claude-sonnet-5-5", Advisor: Advisor{DailyLimit: 20, Timeout: 60},
		Fleet:          Fleet{DeadAfter: 90},
		MetricsAddress: "127.0.0.1", AlertsAddress: "127.0.0.1",
	}
}
