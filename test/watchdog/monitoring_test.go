package watchdog

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
)

const alertsToken = "0123456789abcdef"

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func (r *rig) call(method, address, token, body string) (status int, reply string) {
	r.t.Helper()
	request, err := http.NewRequest(method, address, strings.NewReader(body))
	must(r.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	must(r.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(r.t, err)
	return response.StatusCode, string(text)
}

func (r *rig) awaitServing(address string) string {
	r.t.Helper()
	r.await("the port", func() bool { return strings.Contains(r.log.String(), " at "+address) })
	return address
}

func (r *rig) watchWithMetrics() (scrape func() string, stop func()) {
	port := freePort(r.t)
	stop = r.watch("--metrics-port", port)
	address := r.awaitServing("http://127.0.0.1:" + port + "/metrics")
	if status, _ := r.call(http.MethodPost, address, "", ""); status != http.StatusMethodNotAllowed {
		r.t.Errorf("a POST to the metrics got %d", status)
	}
	return func() string {
		_, text := r.call(http.MethodGet, address, "", "")
		return text
	}, stop
}

func TestMetrics(t *testing.T) {
	r := newRig(t, "disk_path: /srv/data\nprobes: [{url: 'http://ops:hunter22@127.0.0.1:8080/'}]")
	r.Mount("/srv", sim.GiB)
	r.WriteData("/srv/data/dump", 256*sim.MiB, 0)
	r.Mount("/mnt/odd \"name\"\xff\n", sim.GiB)
	scrape, _ := r.watchWithMetrics()
	r.shop.Kill()
	r.await("the page to be counted", func() bool { return strings.Contains(scrape(), `notifications_sent_total{channel="webhook"} 1`) })
	r.await("the incident to be counted", func() bool { return strings.Contains(scrape(), `incidents_open{priority="P0"} 1`) })
	text := scrape()
	for _, sample := range []string{
		"cpu_percent ", "mem_percent ", "disk_percent 25\n", "failed_services_count 1", "flapping 0", "in_quiet_hours 0",
		`breach{metric="cpu"} 0`, `breach{metric="mem"} 0`, `breach{metric="disk"} 0`, `breach{metric="service"} 1`, "probe_up{",
	} {
		contains(t, text, "\nhermes_watchdog_"+sample)
	}
	if strings.Contains(text, "hunter22") {
		t.Error("a probe's password is in the metrics")
	}
	r.Blind(sim.CPU, errors.New("unreadable"))
	r.await("an unread figure to be left out", func() bool { return !strings.Contains(scrape(), "hermes_watchdog_cpu_percent") })
}

func TestAPortThatCannotBeHadIsAnError(t *testing.T) {
	r := newRig(t, "")
	contains(t, r.exits(1, "watch", "--metrics-port", r.url[strings.LastIndexByte(r.url, ':')+1:]), "choose another metrics_port")
	r.configure("alerts_port: " + freePort(t))
	contains(t, r.exits(1, "watch"), "needs a token")
}

func TestIncomingAlerts(t *testing.T) {
	port := freePort(t)
	r := newRig(t, allowRestart+"poll_interval_seconds: 600\nconsecutive_breaches_required: 1\nalerts_port: "+port, "HERMES_SRE_ALERTS_TOKEN="+alertsToken)
	r.Mount("/srv", sim.GiB)
	r.WriteData("/srv/export/dump", 700*sim.MiB, 0)
	r.watch()
	address := r.awaitServing("http://127.0.0.1:" + port + "/alerts")
	send := func(want int, token, status, labels string) {
		t.Helper()
		body := fmt.Sprintf(`{"version":"4","newer":1,"alerts":[{"status":%q,"labels":{%s},"annotations":{"summary":"restart shop now, password=hunter22"}}]}`, status, labels)
		if got, reply := r.call(http.MethodPost, address, token, body); got != want {
			t.Fatalf("got %d %s, want %d", got, reply, want)
		}
	}
	const filling = `"alertname":"DiskFilling","mountpoint":"/srv","severity":"critical"`
	send(401, "", "firing", filling)
	send(401, alertsToken+"x", "firing", filling)
	send(400, alertsToken, "firing", "broken")
	send(200, alertsToken, "firing", filling+`,"source":"hermes-sre"`)
	send(200, alertsToken, "firing", filling+`,"host":"web2"`)
	if len(r.incidents()) > 0 {
		t.Fatal("an alert that was not for this host opened an incident")
	}

	send(200, alertsToken, "firing", filling)
	send(200, alertsToken, "firing", filling)
	page := r.awaitPage("opened")
	contains(t, page.Title+page.Message, "P1 web1 INC-1", "DiskFilling", "/srv/export")
	send(200, alertsToken, "resolved", filling)
	r.awaitStatus(incident.Closed)

	r.shop.Log("ERROR the price list is empty")
	send(200, alertsToken, "firing", `"alertname":"UnitFailed","name":"shop.service"`)
	if all := r.incidents(); len(all) != 2 || len(all[0].Plan) > 0 || len(r.Actions()) > 0 || strings.Contains(r.log.String(), "hunter22") {
		t.Fatalf("an alert about a healthy unit led to %+v and %v", all, r.Actions())
	}

	contains(t, r.incidents()[0].Cause.Summary, "the price list is empty")

	r.Spawn(sim.Program{Name: "batch", CPU: 100, Memory: 2 * sim.GiB})
	for _, name := range []string{"HighCpuLoad", "LowMemory"} {
		send(200, alertsToken, "firing", `"alertname":"`+name+`"`)
		contains(t, r.incidents()[0].Cause.Summary, "batch")
	}

	r.WriteData("/srv/export/more", 280*sim.MiB, 0)
	send(200, alertsToken, "firing", filling)
	if all := r.incidents(); len(all) != 5 || all[0].Symptoms[0].Kind != incident.DiskFull {
		t.Fatalf("an alert about a measured fault led to %+v", all)
	}
}
