//go:build live

package live

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

type alertGroup struct {
	Alerts []groupedAlert
}

type groupedAlert struct {
	Status              string
	Labels, Annotations map[string]string
}

const prometheusConfig = `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [/etc/prometheus/rules.yaml, /etc/prometheus/own.yaml]
alerting: {alertmanagers: [{static_configs: [{targets: ["127.0.0.1:9093"]}]}]}
scrape_configs:
  - job_name: hermes-sre
    static_configs:
      - {targets: ["127.0.0.1:9871"], labels: {instance: web1}}
      - {targets: ["127.0.0.1:9872"], labels: {instance: web2}}
`

// ownRule is one of an operator's own, which fires long before the watchdog's threshold.
const ownRule = `
groups:
  - name: own
    rules:
      - alert: DiskFilling
        expr: hermes_watchdog_filesystem_percent{mountpoint="/srv"} > 50
        labels: {severity: warning}
`

func example(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile("../../examples/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// seriesOf asks Prometheus, and counts the series that it answers with.
func (h *Host) seriesOf(query string) int {
	h.t.Helper()
	var reply struct {
		Data struct{ Result []json.RawMessage }
	}
	_ = json.Unmarshal([]byte(h.Run("curl", "-s", "127.0.0.1:9090/api/v1/query", "--data-urlencode", "query="+query).Stdout), &reply)
	return len(reply.Data.Result)
}

// It runs alone: beside other guests, an alert for the busy CPUs would join the group that it counts.
func TestTwoWatchdogsUnderPrometheusAndAlertmanager(t *testing.T) {
	const token = "0123456789abcdef"
	h := Boot(t)
	h.startReceiver()
	h.WriteFile("/etc/prometheus/prometheus.yml", prometheusConfig, 0o644)
	h.WriteFile("/etc/prometheus/rules.yaml", example(t, "prometheus-rules.yaml"), 0o644)
	h.WriteFile("/etc/prometheus/own.yaml", ownRule, 0o644)
	h.WriteFile("/etc/prometheus/web1-token", token, 0o644)
	h.WriteFile("/etc/prometheus/alertmanager.yml", strings.NewReplacer(
		"pager.example.com", fmt.Sprint("127.0.0.1:", h.R), "web1.example.com", "127.0.0.1",
		"route:\n", "route:\n  group_interval: 2s\n", "group_wait: 10s", "group_wait: 3s",
	).Replace(example(t, "alertmanager.yaml")), 0o644)
	h.WriteFile("/etc/default/prometheus-alertmanager", `ARGS="--cluster.listen-address="`, 0o644)
	h.WriteFile(secretsPath, "ALERTMANAGER_URL=http://127.0.0.1:9093\nHERMES_SRE_ALERTS_TOKEN="+token, 0o600)
	h.Shell(`service $A <<<'serve('$P')'; service $B <<<'serve('$Q')'; volume /srv size=20m; systemctl start prometheus prometheus-alertmanager`)

	// Each watchdog has a service of its own, as if on a host of its own.
	h.Configure(fmt.Sprintf("host_name: web2\nstate_dir: /var/lib/web2\nwatched_services: [%s]\nignore_units: [%s]", h.B, h.A))
	h.Shell(`mv /etc/hermes-sre/{config,web2}.yaml; systemd-run -q -u web2 /mnt/in/hermes-sre watch --config /etc/hermes-sre/web2.yaml --metrics-port 9872`)
	h.Configure(fmt.Sprintf("host_name: web1\nwatched_services: [%s]\nignore_units: [%s]\nmetrics_port: 9871\nalerts_port: 9878", h.A, h.B))
	h.StartWatchdog()
	h.Await("Prometheus to scrape both", time.Minute, func() bool { return h.seriesOf("hermes_watchdog_info") == 2 })
	// Two of the predecessor's names break Prometheus's conventions, and must stay.
	if complaints := h.Shell(`curl -s 127.0.0.1:9871/metrics | promtool check metrics 2>&1 | grep -Ev 'failed_services_count|in_quiet_hours|^$' || true`); complaints != "" {
		t.Error(complaints)
	}
	h.Shell(`ss -Hltn sport 9871 | grep -q 127.0.0.1:9871`)

	h.Shell(`systemctl kill -s KILL $A $B`)
	h.Await("one notification for both hosts", time.Minute, func() bool {
		return slices.ContainsFunc(received[alertGroup](h), func(group alertGroup) bool {
			var said string
			for _, alert := range group.Alerts {
				said += alert.Status + " " + alert.Labels["host"] + " " + alert.Annotations["description"]
			}
			return len(group.Alerts) == 2 && strings.Contains(said, "firing web1") && strings.Contains(said, "firing web2") && strings.Contains(said, "SIGKILL")
		})
	})

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal([]byte(example(t, "grafana-dashboard.json")), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panels: ", err)
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			h.Await("data for "+target.Expr, 10*time.Second, func() bool { return h.seriesOf(strings.ReplaceAll(target.Expr, "$instance", ".*")) > 0 })
		}
	}
	h.Shell(`systemctl start $A $B`)
	// Alertmanager sends what it has at each group_interval, so the two recoveries may come together or apart.
	for _, name := range []string{"web1", "web2"} {
		h.Await("the recovery of "+name, time.Minute, func() bool {
			return slices.ContainsFunc(received[alertGroup](h), func(group alertGroup) bool {
				return slices.ContainsFunc(group.Alerts, func(a groupedAlert) bool {
					return a.Status == "resolved" && a.Labels["alertname"] == "HermesSREIncident" && a.Labels["host"] == name
				})
			})
		})
	}

	h.Shell(`mkdir /srv/export; fill /srv/export/dump 13; systemctl stop web2`)
	if found := h.AwaitIncident("escalated", time.Minute); found.Subject != "DiskFilling" || !strings.Contains(found.Cause.Summary, "/srv/export") {
		t.Errorf("the alert became %+v", found)
	}
	h.Shell(`rm /srv/export/dump`)
	h.AwaitIncident("closed", time.Minute)
	if all := h.Incidents(); len(all) != 2 {
		t.Errorf("alerts went round in a circle: %+v", all)
	}
	if h.seriesOf(`ALERTS{alertname="HermesSREDown",instance="web2"}`) != 1 {
		t.Error("no rule noticed that a watchdog is gone")
	}
}
