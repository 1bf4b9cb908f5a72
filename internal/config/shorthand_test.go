package config

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestValuesAreTakenAsPeopleTypeThem(t *testing.T) {
	for typed, meant := range map[string]string{
		"cpu_threshold: 85%":                    "cpu_threshold: 85",
		"disk_thresholds: {/my_data: 97 %}":     "disk_thresholds: {/my_data: 97}",
		`mem_threshold: "80"`:                   "mem_threshold: 80",
		`auto_remediate: "true"`:                "auto_remediate: true",
		"poll_interval_seconds: 30s":            "poll_interval_seconds: 30",
		"poll_interval_seconds: 500ms":          "poll_interval_seconds: 0.5",
		"settle_seconds: 5m":                    "settle_seconds: 300",
		"verify_seconds: 2 minutes":             "verify_seconds: 120",
		"cooldown_minutes: 1h30m":               "cooldown_minutes: 90",
		"watched_services: nginx.service":       "watched_services: [nginx.service]",
		"watched_services: nginx, shop-*":       "watched_services: [nginx, shop-*]",
		"probes: http://127.0.0.1/?a=1,2":       "probes: [{url: 'http://127.0.0.1/?a=1,2'}]",
		"probes: [HTTP://127.0.0.1/Up]":         "probes: [{url: 'http://127.0.0.1/Up'}]",
		"probes: {url: 'localhost:8080'}":       "probes: [{url: 'tcp://localhost:8080'}]",
		"probes: ['localhost:8080/health']":     "probes: [{url: 'http://localhost:8080/health'}]",
		"probes: ['shop.example:443/']":         "probes: [{url: 'https://shop.example:443/'}]",
		"host_name: 👩\u200d🚒":                   `host_name: "👩\u200d🚒"`,
		"notify: Slack":                         "notify: [{type: slack}]",
		"metrics_address: localhost:9877":       "{metrics_address: 127.0.0.1, metrics_port: 9877}",
		"notify: {type: slack, severities: p0}": "notify: [{type: slack, severities: [P0]}]",

		"probes: [{url: '[::1]:80', expect_status: 204, timeout_seconds: 2s}]":   "probes: [{url: 'http://[::1]:80', expect_status: 204, timeout_seconds: 2}]",
		"notify: {type: email, to: [a@example.com, b@example.com]}":              "notify: [{type: email, to: 'a@example.com, b@example.com'}]",
		"quiet_hours: {start: 22:00, end: 06:00, days: [Saturday, Sun]}":         "quiet_hours: [{start: 22:00, end: 06:00, days: [sat, sun]}]",
		"remediation_allowlist: {restart_services: nginx, max_log_age_days: 2w}": "remediation_allowlist: {restart_services: [nginx], max_log_age_days: 14}",
	} {
		if diff := cmp.Diff(mustParse(t, meant), mustParse(t, typed), cmpopts.IgnoreFields(Config{}, "lines")); diff != "" {
			t.Errorf("%s:\n%s", typed, diff)
		}
	}
}
