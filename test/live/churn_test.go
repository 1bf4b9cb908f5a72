//go:build live && long

package live

import (
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/procfs"
)

// churn is a turn of ordinary work. Each spike is over before three polls in a row can see it.
const churn = `
for backend in "$A" "$B"; do
  echo "# $RANDOM" >>"/opt/$backend/$backend"; systemctl daemon-reload; systemctl restart "$backend"
done
echo "# $RANDOM" >>/etc/nginx/conf.d/pool.conf; systemctl reload nginx
curl -s -o /dev/null "127.0.0.1:$P/[1-50]" >/dev/null; logrotate --force /etc/logrotate.d/nginx
systemd-run -q --wait --collect sh -c 'echo "backup done, 0 errors"'
case $((turn % 3)) in
  0) for _ in $(seq "$(nproc)"); do timeout 1 sh -c 'while :; do :; done' & done; wait ;;
  1) fill "/srv/$C/upload" 19; sleep 0.7; rm "/srv/$C/upload" ;;
  2) python3 -c 'import time; held = b"x" * (300 << 20); time.sleep(0.5)' ;;
esac`

// busyMeter tells whether the CPUs, which a guest shares with this machine, really were busy for three seconds on end.
func busyMeter(t *testing.T) (wasBusy func() bool) {
	stop, answer := make(chan struct{}), make(chan bool, 1)
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		var idle []float64
		for busy := false; ; {
			select {
			case <-stop:
				answer <- busy
				return
			case <-t.Context().Done():
				return
			case <-time.After(time.Second):
			}
			if stat, err := proc.Stat(); err == nil {
				idle = append(idle, (stat.CPUTotal.Idle+stat.CPUTotal.Iowait)/float64(len(stat.CPU)))
				n := len(idle) - 1
				busy = busy || n >= 3 && idle[n]-idle[n-3] < 3*0.15
			}
		}
	}()
	return func() bool { close(stop); return <-answer }
}

func TestOrdinaryChurnIsNoIncident(t *testing.T) {
	h := Boot(t)
	h.Shell(`service "$A" Type=notify <<<"time.sleep(2); notify_ready(); serve($Q)"
service "$B" Type=notify <<<"time.sleep(2); notify_ready(); serve($R)"
echo "upstream pool { server 127.0.0.1:$Q max_fails=0; server 127.0.0.1:$R max_fails=0; }" >/etc/nginx/conf.d/pool.conf
site "listen $P; location / { proxy_pass http://pool; }"
volume "/srv/$C" size=20m; remember nginx`)
	h.Configure(fmt.Sprintf(`cpu_threshold: 90
watched_services: [nginx, %s, %s]
probes: [{url: "http://127.0.0.1:%d/"}]
remediation_allowlist: {restart_services: [nginx, %[1]s, %[2]s]}`, h.A, h.B, h.P))
	h.InstallService()

	wasBusy, turns := busyMeter(t), 0
	for end := time.Now().Add(10 * time.Minute); time.Now().Before(end); turns++ {
		h.Shell(fmt.Sprint("turn=", turns, churn))
		time.Sleep(8 * time.Second)
	}
	incidents := h.AllIncidents()
	if wasBusy() {
		t.Logf("this machine was busy, so CPU incidents are not counted: %d", len(incidents)-len(withoutCPU(incidents)))
		incidents = withoutCPU(incidents)
	}
	if len(incidents) > 0 || !h.WatchdogAlive() || !h.Holds("untouched nginx") {
		t.Fatalf("after %d turns of churn, want a running watchdog and no incident; got %+v", turns, incidents)
	}
	t.Logf("no incident in %d turns of churn", turns)
	h.Shell(`systemctl kill -s KILL nginx`)
	h.AwaitIncident("resolved", time.Minute)
}
