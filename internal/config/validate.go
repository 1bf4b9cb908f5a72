package config

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"hermes-sre/internal/incident/checkup"
)

const (
	shortestWait  = 0.01 // seconds
	secondsPerDay = 24 * 60 * 60
	minutesPerDay = 24 * 60
)

// Validate checks the settings again after flags have changed them. The error is an *Invalid.
// Its problems name no file or line, since the file was found good when it was loaded.
func (s Schema) Validate(c *Config) error {
	problems := newReport("")
	s.validate(problems, c)
	_, err := problems.result()
	return err
}

func (s Schema) validate(r *Report, c *Config) {
	c.validateNumbers(r)
	c.validatePaths(r)
	c.validateNames(r)
	c.validateWorkloads(r)
	c.validateProbes(r)
	s.validateOwn(r, c)
	c.validateQuietHours(r)
	c.validateChannels(r)
	c.validateListeners(r)
	s.validateAllowlist(r, c)
	for _, section := range c.Sections {
		section.Validate(r, c)
	}
}

func (c *Config) validateNumbers(r *Report) {
	r.Between("cpu_threshold", c.CPUThreshold, 0, 100)
	r.Between("mem_threshold", c.MemThreshold, 0, 100)
	r.Between("disk_threshold", c.DiskThreshold, 0, 100)
	r.Between("poll_interval_seconds", float64(c.PollInterval), shortestWait, secondsPerDay)
	r.Between("consecutive_breaches_required", float64(c.BreachesRequired), 1, 10_000)
	r.Between("cooldown_minutes", c.CooldownMinutes, 0, 30*minutesPerDay)
	r.Between("verify_seconds", float64(c.Verify), shortestWait, secondsPerDay)
	r.Between("settle_seconds", float64(c.Settle), shortestWait, secondsPerDay)
	r.Between("announce_seconds", float64(c.Announce), 0, secondsPerDay)
	r.Between("advisor.daily_limit", float64(c.Advisor.DailyLimit), 0, 10_000)
	r.Between("advisor.timeout_seconds", float64(c.Advisor.Timeout), shortestWait, 600)
	r.Between("fleet.dead_after_seconds", float64(c.Fleet.DeadAfter), 1, secondsPerDay)
}

// warnOfFractions catches a threshold that was meant as a share of one, or as a way to switch the check off.
func (c *Config) warnOfFractions(r *Report) {
	thresholds := map[string]float64{"cpu_threshold": c.CPUThreshold, "mem_threshold": c.MemThreshold, "disk_threshold": c.DiskThreshold}
	for mount, threshold := range c.DiskThresholds {
		thresholds[tableEntry("disk_thresholds", mount)] = threshold
	}
	for _, setting := range slices.Sorted(maps.Keys(thresholds)) {
		switch threshold := thresholds[setting]; {
		case threshold == 0:
			r.Warn(setting, "is 0 percent, which is always breached and does not switch the check off; for a breach only when all is used, write 100")
		case threshold > 0 && threshold <= 1:
			r.Warn(setting, "is %g percent, which is nearly always breached; if you mean %.4g%%, write %.4[2]g", threshold, 100*threshold)
		}
	}
}

func (c *Config) validatePaths(r *Report) {
	r.Check("disk_path", c.DiskPath, Absolute)
	if c.StateDir != "" {
		r.Check("state_dir", c.StateDir, Absolute)
	}
	r.Each("hermes.ignore", c.Hermes.Ignore, isDoctorCheck)
	if c.Hermes.Home != "" {
		r.Check("hermes.home", c.Hermes.Home, Absolute)
	}
	if c.Hermes.Command != "" {
		r.Check("hermes.command", c.Hermes.Command, Absolute)
	}
	seen := map[string]bool{}
	for _, mount := range slices.Sorted(maps.Keys(c.DiskThresholds)) {
		setting := tableEntry("disk_thresholds", mount)
		r.Check(setting, mount, Absolute)
		r.Between(setting, c.DiskThresholds[mount], 0, 100)
		if seen[path.Clean(mount)] {
			r.Fail(setting, "names the same mount point as another entry; keep one of them")
		}
		seen[path.Clean(mount)] = true
	}
	r.Each("ignore_mounts", c.IgnoreMounts, Absolute, Glob)
	r.Each("log_dirs", c.LogDirs, Absolute, Glob, notEverything)
}

func (c *Config) validateNames(r *Report) {
	if strings.ContainsFunc(c.HostName, unicode.IsControl) {
		r.Fail("host_name", "must be one line of plain text")
	}
	if c.Model == "" {
		r.Fail("model", "is empty; name a model, or remove the line")
	}
	r.Each("watched_services", c.WatchedServices, OneName, Glob)
	r.Each("critical_services", c.CriticalServices, OneName, Glob)
	r.Each("ignore_units", c.IgnoreUnits, OneName, Glob)
}

func isDoctorCheck(entry string) string {
	if slices.Contains(checkup.All(), checkup.CheckOf(entry)) {
		return ""
	}
	return fmt.Sprintf("has %s, which is not a check; `hermes-sre doctor` names them", Quoted(entry))
}
