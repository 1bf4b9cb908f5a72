package inspect

import (
	"context"
	"fmt"
	"testing"

	"hermes-sre/internal/api"
	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/host/sim"
)

// tap notes each request that is sent.
type tap struct {
	host.Observer
	sent []string
}

func (t *tap) Probe(ctx context.Context, probe host.Probe) host.ProbeResult {
	result := t.Observer.Probe(ctx, probe)
	if result.Failure != host.NotTried {
		t.sent = append(t.sent, fmt.Sprintf("%s as %s, %d headers", probe.URL, probe.HostName(), len(probe.Headers)))
	}
	return result
}

func TestAURLIsTriedOnlyOnTheSitesOfThisHost(t *testing.T) {
	r := newRig(t)
	network := &tap{Observer: r.Shop}
	r.from.Machine = network
	r.WriteFile("/etc/nginx/nginx.conf", `http {
  server {
    listen 80;
    server_name shop.example *.shop.example;
    location / { proxy_pass http://127.0.0.1:8080; }
    location /status { stub_status; }
    location /queues/ { proxy_pass http://127.0.0.1:15672/; }
    location /engine/ { proxy_pass http://unix:/var/run/docker.sock:/; }
  }
  server { listen 8081; location / { stub_status; } }
  server { listen 9000; }
}`, 0)
	r.Run(sim.Spec{Name: "payroll", Port: 9000})
	r.Run(sim.Spec{Name: "caddy", Port: 2020})
	r.cfg.MetricsPort, r.cfg.AlertsPort = 9464, 9465
	r.cfg.Probes = []config.Probe{{URL: "http://bob:secret@127.0.0.1:8080/health?full=1", Headers: map[string]string{"X-Token": "secret"}}}
	for _, address := range []string{":8081", ":9464", ":9465", ":2019", ":2020", ":2375", ":15672", ":6379"} {
		r.cfg.Probes = append(r.cfg.Probes, config.Probe{URL: "http://127.0.0.1" + address + "/"})
	}
	r.cfg.Probes = append(r.cfg.Probes, config.Probe{URL: "http://203.0.113.9:8080/"})

	for asked, want := range map[string]string{
		"http://SHOP.example/api?page=2#top":  "http://127.0.0.1/api?page=2 as shop.example, 0 headers",
		"http://www.shop.example":             "http://127.0.0.1/ as www.shop.example, 0 headers",
		"http://localhost/":                   "http://127.0.0.1/ as localhost, 0 headers",
		"http://127.0.0.1:8080/health?full=1": "http://bob:secret@127.0.0.1:8080/health?full=1 as 127.0.0.1, 1 headers",
		"http://127.0.0.1:8080/health?full=2": "http://127.0.0.1:8080/health?full=2 as 127.0.0.1, 0 headers",
		"http://127.0.0.1:8080/other":         "http://127.0.0.1:8080/other as 127.0.0.1, 0 headers",
	} {
		network.sent = nil
		if _, err := r.TryURL(t.Context(), api.URLQuery{URL: asked}); err != nil {
			t.Errorf("%s gave %v", asked, err)
		}
		same(t, network.sent, []string{want})
	}

	network.sent = nil
	for want, urls := range map[api.ProblemKind][]string{
		api.Forbidden: {
			"http://shop.example/status", "http://shop.example/%73tatus", "http://shop.example/queues/", "http://shop.example/engine/info",
			"http://127.0.0.1:8081/", "http://127.0.0.1:9464/", "http://127.0.0.1:9465/", "http://127.0.0.1:2019/", "http://127.0.0.1:2020/",
			"http://127.0.0.1:2375/", "http://127.0.0.1:15672/", "http://127.0.0.1:6379/",
		},
		api.NotFound: {"http://other.example/", "http://203.0.113.9/", "https://shop.example/", "http://127.0.0.1:22/", "http://127.0.0.1:9000/"},
		api.NotNow:   {"http://203.0.113.9:8080/"},
		api.BadRequest: {
			"", "shop.example", "file:///etc/shadow", "tcp://127.0.0.1:80", "http://bob@shop.example/", "http://shop.example:99999/",
			"http://shop.example/a/../status", "http://shop.example/a/%2e%2e/status", "http://shop.example//status",
			"http://shop.example/?a HTTP/1.1", "http://shop.example/\r\nHost: other",
		},
	} {
		for _, asked := range urls {
			if got := kindOf(r.TryURL(t.Context(), api.URLQuery{URL: asked})); got != want {
				t.Errorf("%q gave %s, want %s", asked, got, want)
			}
		}
	}
	same(t, network.sent, nil)
}

func TestTheRouteNamesARuleThatAnswersFirst(t *testing.T) {
	const place = "/etc/nginx/nginx.conf:1"
	for condition, want := range map[string]string{
		"-f /srv/deploying": "nginx answers it with 503, by " + place + ", since /srv/deploying exists",
		"-f /srv/other":     "nginx passes it to 127.0.0.1:8080 as /, by " + place,
		"$closed": "nginx probably passes it to 127.0.0.1:8080 as /, by " + place +
			"; or it answers 503 itself, by " + place + ", whose condition cannot be judged",
	} {
		r := newRig(t)
		r.WriteFile("/srv/deploying", "", 0)
		r.WriteFile("/etc/nginx/nginx.conf", "http { server { listen 80; if ("+condition+") { return 503; } "+
			"location / { proxy_pass http://127.0.0.1:8080; } location /status { stub_status; } } }", 0)
		r.Nginx.FailRequests(503)
		same(t, hosttest.Must(r.TryURL(t.Context(), api.URLQuery{URL: "http://localhost/"}))(t).Route, want)
		same(t, kindOf(r.TryURL(t.Context(), api.URLQuery{URL: "http://localhost/status"})), api.Forbidden)
	}
}
