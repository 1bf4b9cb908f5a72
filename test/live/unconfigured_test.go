//go:build live && long

package live

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

var quietFor = flag.Duration("quiet-for", time.Hour, "how long the host with no config must stay without an incident")

// threeSites are WordPress and a Flask site behind the host's nginx, and a Compose project with an nginx of its own on port R.
const threeSites = `
mariadb_up
wordpress_up
gunicorn_site "$B" "$Q" --workers 2 <<'PY'
app.add_url_rule("/", "index", lambda: "Welcome")
app.add_url_rule("/orders/<int:id>", "order", lambda id: {"id": id} if id % 10 else ("No such order", 404))
PY
echo "server { listen $P; server_name orders.example; location / { proxy_pass http://127.0.0.1:$Q; } }" >/etc/nginx/sites-enabled/orders
systemctl reload nginx
systemctl enable -q nginx mariadb "$FPM"
P=$R compose_shop
await curl -fs -m 3 -o /dev/null "127.0.0.1:$R"
remember nginx`

// tenSeconds is a turn of visitors. A scanner comes by each minute, and the logs are rotated every other minute.
const tenSeconds = `
get() { curl -s -m 30 "$@" >/dev/null || true; }
get "127.0.0.1:$P/" "127.0.0.1:$P/?p=1" "127.0.0.1:$P/wp-includes/css/dashicons.min.css" "127.0.0.1:$R/?visit=[1-3]"
get -H 'Host: orders.example' "127.0.0.1:$P/" "127.0.0.1:$P/orders/[$((turn * 5))-$((turn * 5 + 4))]"
if ((turn % 6 == 2)); then
  for site in "127.0.0.1:$P" "127.0.0.1:$R"; do
    get -A scanner "$site/{.env,.git/config,admin.php,wp-config.php,backup.sql,cgi-bin/test}" "$site/guess-$turn-[1-40]"
  done
  get -A scanner -H 'Host: orders.example' "127.0.0.1:$P/orders/[10-400:10]"
  get -A scanner -k "https://127.0.0.1:$P/"
fi
if ((turn % 12 == 8)); then logrotate --force /etc/logrotate.d/{nginx,php*-fpm,mariadb}; fi`

func TestAHostWithNoConfigStaysQuiet(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	h.Shell(threeSites)
	h.Must("hermes-sre", "service", "install", "--yes")
	h.Await("an answer from the service", time.Minute, func() bool { return strings.Contains(h.Run("hermes-sre", "check").Stdout, "Watched:") })
	watched := h.Run("hermes-sre", "check").Stdout
	t.Log(watched)
	for _, name := range []string{
		"mariadb", "nginx", "php8.2-fpm", h.B, h.A + "_web_1", h.A + "_proxy_1",
		fmt.Sprintf("http://127.0.0.1:%d/", h.P), fmt.Sprintf("http://orders.example:%d/", h.P), fmt.Sprintf("http://127.0.0.1:%d/", h.R),
	} {
		if _, list, _ := strings.Cut(watched, "Watched:"); !strings.Contains(list, name) {
			t.Errorf("%s is not watched", name)
		}
	}

	wasBusy, turns := busyMeter(t), 0
	for end := time.Now().Add(*quietFor); time.Now().Before(end); turns++ {
		h.Shell(fmt.Sprint("turn=", turns, tenSeconds))
		time.Sleep(10 * time.Second)
	}
	incidents := h.AllIncidents()
	if wasBusy() {
		t.Logf("this machine was busy, so CPU incidents are not counted: %d", len(incidents)-len(withoutCPU(incidents)))
		incidents = withoutCPU(incidents)
	}
	if len(incidents) > 0 || !h.WatchdogAlive() || !h.Holds("untouched nginx") {
		t.Fatalf("after %d turns of traffic, want a running watchdog and no incident; got %+v", turns, incidents)
	}

	h.Shell(`systemctl stop "$B"`)
	h.Await("a P0 for the site that was then stopped", 3*time.Minute, func() bool {
		return slices.ContainsFunc(h.Incidents(), func(i Incident) bool { return i.Severity == "P0" && strings.Contains(i.Cause.Culprit, h.B) })
	})
}
