package config

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

var update = flag.Bool("update", false, "rewrite the expected messages in testdata")

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFixture(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	settings, _, err := ProductSchema.Parse("config.yaml", []byte(text))
	must(t, err)
	return settings
}

func expectSettings(t *testing.T, want Config, got *Config) {
	t.Helper()
	if diff := cmp.Diff(want, *got, cmpopts.IgnoreFields(Config{}, "Path", "lines", "Sections")); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func printed(problems []Problem) string {
	var out strings.Builder
	for _, problem := range problems {
		out.WriteString(problem.String() + "\n")
	}
	return out.String()
}

func problemFixtures(t testing.TB) []string {
	t.Helper()
	paths, err := filepath.Glob("testdata/problems/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatal("no fixtures", err)
	}
	return paths
}

func TestProblems(t *testing.T) {
	for _, path := range problemFixtures(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			settings, warnings, err := ProductSchema.Parse("config.yaml", []byte(readFixture(t, path)))
			got := printed(warnings)
			if invalid, ok := errors.AsType[*Invalid](err); ok {
				got = invalid.Error() + "\n" + got
			}
			expected := strings.TrimSuffix(path, ".yaml") + ".txt"
			if *update {
				must(t, os.WriteFile(expected, []byte(got), 0o644))
			}
			if want := readFixture(t, expected); got != want || (settings == nil) != (err != nil) {
				t.Errorf("got:\n%swant:\n%s", got, want)
			}
		})
	}
}

func TestEverySettingIsRead(t *testing.T) {
	health := Probe{URL: "https://127.0.0.1/health#top", Timeout: 2, CAFile: "/etc/ssl/ca.crt", ExpectStatus: 204}
	ready := health
	ready.URL = "https://127.0.0.1/ready"
	expectSettings(t, Config{
		HostName: "web1", StateDir: "/srv/state",
		CPUThreshold: 85.5, MemThreshold: 80, DiskThreshold: 75, DiskThresholds: map[string]float64{"/backup": 97}, DiskPath: "/srv",
		PollInterval: 0.5, BreachesRequired: 2, CooldownMinutes: 5, Verify: 10, Settle: 60,
		WatchedServices: []string{"nginx", "shop"}, CriticalServices: []string{"nginx", "shop"},
		IgnoreUnits: []string{"fwupd-refresh", "user@*"}, IgnoreMounts: []string{"/mnt/scratch"},
		WatchedContainers: []string{"shop-*"}, LogDirs: []string{"/srv/shop/log"},
		Probes:        []Probe{health, ready, {URL: "tcp://127.0.0.1:5432", Timeout: DefaultProbeTimeout}},
		AutoRemediate: true,

		ContainerSocket: "/run/podman/podman.sock",
		Allowlist: Allowlist{
			"restart_pods": {"default/statefulset/db"}, "scale_deployments": {"default/*"},
			"rollback_ecs_services": {"prod/shop-web"}, "redeploy_ecs_services": {"prod/shop-web"},
			"raise_lambda_timeouts": {"resize"}, "raise_lambda_memory": {"resize"},
			"flush_caches": {"127.0.0.1:6379/1"},

			"restart_services": {"nginx"}, "reload_services": {"nginx"},
			"clean_log_dirs": {"/var/log/shop"}, "truncate_logs": {"/var/log/shop/a #1.log"},
			"kill_processes": {"Web Content"}, "block_addresses": {"203.0.113.0/24"},
			"never_block":        {"203.0.113.7", "2001:db8::/32"},
			"restart_containers": {"shop-*"}, "rollback_deployments": {"default/shop"},
		},
		Limits: map[string]float64{
			"max_replicas": 6, "max_lambda_timeout_seconds": 30, "max_lambda_memory_mb": 512, "max_log_age_days": 7, "block_minutes": 30,
		},
		AnnounceFirst: []string{"restart_service"}, Announce: 20, AskFirst: []string{"rollback_deployment"}, ApproveInChat: true,
		Hermes:             Hermes{User: "ops", Home: "/home/ops/.hermes"},
		AdaptiveThresholds: true, Model: "some-model",
		QuietHours: []QuietWindow{{Start: "22:00", End: "06:30", Days: []string{"sat", "sun"}}},
		Notify: []Channel{
			{Type: Webhook, Name: "ops", Severities: []string{"P0"}, URLEnv: "OPS_URL", SecretEnv: "OPS_TOKEN", Template: `{"text": "{title}"}`},
			{Type: HermesSend, To: "slack:#ops"},
		},
		QuietHoursHoldP0: true, Advisor: Advisor{SendEvidence: true, DailyLimit: 5, Timeout: 10}, Fleet: Fleet{DeadAfter: 45},
		MetricsPort: 9877, MetricsAddress: "::", AlertsPort: 9878, AlertsAddress: "192.0.2.1",
	}, mustParse(t, readFixture(t, "testdata/full.yaml")))
}

func TestNothingMeansTheDefaults(t *testing.T) {
	for _, text := range []string{
		"", "\n\t\n", "# “only”\u00a0a comment\u2028auto_remediate: true", "---\n", "{}\n---\n", "auto_remediate: Off",
		"cpu_threshold:\nprobes:\nremediation_allowlist:\n  restart_services:\n    - # nginx\n", "cpu_threshold: 090\nverify_seconds: 030",
	} {
		expectSettings(t, Defaults(), mustParse(t, text))
	}
}

func TestHowAFileWasSavedDoesNotMatter(t *testing.T) {
	clean := readFixture(t, "testdata/full.yaml")
	want := mustParse(t, clean)
	for name, saved := range map[string]encoding.Encoding{
		"UTF-8":          encoding.Nop,
		"UTF-8 with BOM": unicode.UTF8BOM,
		"Latin-1":        charmap.ISO8859_1,
		"UTF-16LE":       unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":       unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			text, err := saved.NewEncoder().String(strings.ReplaceAll(clean, "\n", ending))
			must(t, err)
			if diff := cmp.Diff(want, mustParse(t, text), cmp.AllowUnexported(Config{})); diff != "" {
				t.Errorf("%s with %q:\n%s", name, ending, diff)
			}
		}
	}
}

func TestAnEncodingWithNoMarkIsRefused(t *testing.T) {
	for _, saved := range []encoding.Encoding{charmap.ISO8859_1, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)} {
		data, err := saved.NewEncoder().Bytes([]byte("host_name: café\n"))
		must(t, err)
		if _, _, err := ProductSchema.Parse("config.yaml", data); !strings.Contains(fmt.Sprint(err), "save the file as UTF-8") {
			t.Errorf("%v gave: %v", saved, err)
		}
		if _, err := parseSecrets("secrets.env", data); !strings.Contains(fmt.Sprint(err), "save the file as UTF-8") {
			t.Errorf("%v gave: %v", saved, err)
		}
	}
}

func TestCredentialsAreNeverShown(t *testing.T) {
	secret := "fake" + "0password"
	address := "://bob:" + secret + "@db"
	for _, text := range []string{
		"probes: [{url: 'ftp" + address + "'}]", "probes: [{url: 'http" + address + ":x/'}]", "probes: [{url: 'tcp" + address + "'}]",
		"probes: ftp" + address, "probes: [ftp" + address + "]", "probes: [{'http" + address + "'}]",
		"log_dirs: http" + address, "password: " + secret,
	} {
		if _, _, err := ProductSchema.Parse("config.yaml", []byte(text)); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestValidateDoesNotBlameTheFileForAFlag(t *testing.T) {
	settings := mustParse(t, "cpu_threshold: 80")
	must(t, ProductSchema.Validate(settings))
	settings.CPUThreshold, settings.PollInterval = math.NaN(), -1
	const want = "cpu_threshold must be between 0 and 100, not NaN\npoll_interval_seconds must be between 0.01 and 86400, not -1"
	if err := ProductSchema.Validate(settings); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for _, path := range append(problemFixtures(f), "testdata/full.yaml") {
		f.Add([]byte(readFixture(f, path)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		settings, _, err := ProductSchema.Parse("config.yaml", data)
		if err == nil {
			must(t, ProductSchema.Validate(settings))
			return
		}
		invalid, ok := errors.AsType[*Invalid](err)
		if !ok || strings.Count(err.Error(), "\n") != len(invalid.Problems)-1 || strings.Contains(err.Error(), "\x1b") {
			t.Errorf("want one plain line for each problem, got %q", err)
		}
	})
}
