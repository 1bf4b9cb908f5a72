package mcp

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/hosttest"
)

const shopSite = "http {\n  server {\n    listen 80;\n    location /api/ {\n      proxy_pass http://127.0.0.1:8080%s;\n    }\n  }\n}\n"

func (r *rig) watchFor(minutes int) {
	loop := r.engine.Watchdog()
	for range minutes {
		hosttest.Must(loop.Poll(r.t.Context()))(r.t)
		r.Advance(time.Minute)
	}
}

func TestAnEditThatRanWellIsFoundFromTheURLThatItBroke(t *testing.T) {
	r := newRig(t)
	r.WriteFile("/etc/nginx/nginx.conf", fmt.Sprintf(shopSite, ""), 2*time.Hour)
	r.Nginx.Set(func(unit *host.Unit) { unit.CanReload = true })
	r.watchFor(3)
	r.WriteFile("/etc/nginx/nginx.conf", fmt.Sprintf(shopSite, "/"), 0)
	r.Advance(time.Second)
	r.Nginx.Reload()
	r.watchFor(3)

	const orders = "http://127.0.0.1/api/orders"
	r.Redis.ServePage("three orders", 0)
	if text := r.call("try_url", `{"url": "`+orders+`"}`, "answers 200", "12 bytes", "as /orders, by /etc/nginx/nginx.conf:5"); strings.Contains(text, "three") {
		t.Error("the body was shown")
	}
	r.call("read_config", `{"unit": "nginx"}`, `5 - proxy_pass http://127.0.0.1:8080;\n.*5 \+ proxy_pass http://127.0.0.1:8080/;`, "4: location /api/")
	r.call("inspect_service", `{"unit": "nginx"}`, `since .*, 1 h 6 min ago`, `reloaded .*3 min ago`)
	r.call("get_changes", `{"unit": "nginx", "since_minutes": 5}`, "nginx was reloaded")
	r.call("diagnose", `{"subject": "http://other.example/"}`, "was not tried.*those are: http://127.0.0.1/")

	r.Gateway.FailRequests(500, "ERROR no such table")
	r.call("diagnose", `{"subject": "`+orders+`"}`, orders+" answers 500", "INC-1")
}

func TestALinkThatAnEditorReplacedShowsItsEditedLines(t *testing.T) {
	r := newRig(t)
	r.WriteFile("/etc/nginx/shop.conf", fmt.Sprintf(shopSite, ""), 2*time.Hour)
	r.Delete("/etc/nginx/nginx.conf")
	r.Link("/etc/nginx/shop.conf", "/etc/nginx/nginx.conf")
	r.Nginx.Restart()
	r.watchFor(3)
	r.Delete("/etc/nginx/nginx.conf")
	r.WriteFile("/etc/nginx/nginx.conf", fmt.Sprintf(shopSite, "/"), 0)
	r.call("read_config", `{"file": "/etc/nginx/nginx.conf"}`, `not loaded yet\n.*5 - proxy_pass .*8080;\n.*5 \+ proxy_pass .*8080/;`)
}

func TestNewCodeIsAChangeOfTheUnitThatRunsIt(t *testing.T) {
	r := newRig(t)
	r.Gateway.Set(func(unit *host.Unit) { unit.Directory = "/srv/shop" })
	r.WriteFile("/srv/shop/views/orders.py", "import missing\n", time.Minute)
	r.call("get_changes", `{"unit": "gateway", "since_minutes": 5}`, "/srv/shop/views/orders.py was added or changed")
	r.Delete("/srv/shop/views/orders.py")
	r.call("get_changes", `{"unit": "gateway", "since_minutes": 5}`, "1 change", "something in /srv/shop/views was removed")
}

func TestAJumpInClientErrorsIsAWarning(t *testing.T) {
	for name, format := range map[string]string{
		"combined": `203.0.113.9 - - "GET %s HTTP/1.1" %d 12 "-" "curl"`,
		"json":     `{"level":"info","request":{"proto":"HTTP/1.1","uri":"%s"},"status":%d}`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			const warnings = `{"unit": "gateway", "level": "warning"}`
			for n := range 10_000 {
				if n%20 == 0 {
					r.Gateway.Log(fmt.Sprintf(format, "/favicon.ico", 404))
				}
				r.Gateway.Log(fmt.Sprintf(format, "/api/orders", 200))
			}
			r.call("get_logs", warnings, "0 entries")
			r.Advance(time.Minute)
			for range 40 {
				r.Gateway.Log(fmt.Sprintf(format, "/api/orders", 404), fmt.Sprintf(format, "/", 200))
			}
			r.call("get_logs", warnings, `A jump in 404 .*: 40 of \d\d requests`, `warning, 40 times.*\n.*/api/orders`)
			r.call("get_logs", `{"unit": "gateway", "level": "error"}`, "0 entries")
		})
	}
}
