//go:build live && long

package live

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// callWithout is Call for a result that must not show a secret. All that these tests plant begin with "hunter".
func (c *MCPClient) callWithout(name, arguments string, patterns ...string) {
	c.t.Helper()
	if strings.Contains(c.Call(name, arguments, patterns...), "hunter") {
		c.t.Errorf("%s shows a secret", name)
	}
}

func TestAMemberFollowsABrokenPathToItsEdit(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	h.Shell(`gunicorn_site $A $Q <<'PY'
app.add_url_rule("/", "index", lambda: "hunter-body")
app.add_url_rule("/api/orders", "orders", lambda: "hunter-body")
@app.before_request
def note(): open("/tmp/asked", "a").write(f"{request.path} {request.headers.get('X-Token')}\n")
PY
site "listen $P;
  location / { proxy_pass http://127.0.0.1:$Q; proxy_set_header X-Api-Key hunter-header; }
  location /api/ { proxy_pass http://127.0.0.1:$Q; }
  location /status { stub_status; }"
echo '# hunter-comment' | tee /root/notes >/etc/nginx/conf.d/tls.key; chmod 600 /root/notes
ln -s /root/notes /etc/nginx/conf.d/notes.conf
long_installed /etc/nginx; systemctl restart nginx
printf '{\n\tadmin 127.0.0.1:%s\n}\n' $R | placed /etc/caddy/Caddyfile; systemctl start caddy`)
	h.Configure(fmt.Sprintf("watched_services: [nginx, %s]\nprobes: [{url: 'http://127.0.0.1:%d/', headers: {X-Token: hunter-token}}, "+
		"{url: 'http://127.0.0.1:%d/config/'}]", h.A, h.P, h.R))
	h.InstallService()
	client := h.AddUser("member", "hermes-sre").MCP()
	const nginx = `{"unit": "nginx"}`
	h.Await("a version on record", time.Minute, func() bool { return strings.Contains(client.Call("read_config", nginx), "Nothing has changed") })

	orders := fmt.Sprintf("http://127.0.0.1:%d/api/orders", h.P)
	client.callWithout("try_url", `{"url": "`+orders+`"}`, "answers 200", "11 bytes")
	h.Shell(`ask() { for _ in {1..30}; do curl -s -o /dev/null ` + orders + `; done; }
ask; sed -i "/location .api/s/$Q;/$Q\/;/" /etc/nginx/sites-enabled/default; systemctl reload nginx
await status_is 404 ` + orders + `; ask; echo >>/srv/$A/app.py`)

	client.callWithout("diagnose", `{"subject": "`+orders+`"}`, "answers 404", `as /orders, by /etc/nginx/sites-\w+/default:3`)
	client.callWithout("get_logs", `{"unit": "nginx", "level": "warning"}`, "A jump in 404", "/api/orders")
	client.callWithout("read_config", nginx, fmt.Sprintf(`3 \+ .*:%d/;`, h.Q), "/root/notes .*not shown")
	client.callWithout("read_config", fmt.Sprintf(`{"unit": %q}`, h.A), "ExecStart=/usr/bin/gunicorn")
	client.callWithout("inspect_service", nginx, "reloaded .*without a restart")
	client.callWithout("get_changes", `{"since_minutes": 10}`, "nginx was reloaded", "app.py was added or changed")
	for _, file := range []string{"/etc/shadow", "/root/notes", "/etc/nginx/conf.d/tls.key", "/etc/nginx/../../root/notes", secretsPath} {
		client.callWithout("read_config", `{"file": "`+file+`"}`, "did nothing")
	}
	for _, address := range []string{fmt.Sprint(h.P, "/status"), fmt.Sprint(h.R, "/config/"), fmt.Sprint(h.Q, "/")} {
		client.callWithout("try_url", `{"url": "http://127.0.0.1:`+address+`"}`, "did nothing")
	}
	if asked := h.Shell(`sort -u /tmp/asked | grep hunter`); strings.TrimSpace(asked) != "/ hunter-token" {
		t.Errorf("the probe's header went to:\n%s", asked)
	}
}

func TestAMemberReadsTheConfigsOfDatabasesAndContainers(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	h.Shell(`postgres_up; mariadb_up; wordpress_up; redis_up
echo 'masterauth hunter-redis' >>/etc/redis/redis.conf
pg_sql "alter system set statement_timeout = '1ms'" "alter system set primary_conninfo = 'password=hunter-replica'"
pg_sql "alter role shop set lock_timeout = '5ms'" "alter database shop set app.colour = 'hunter-setting'"
maria_sql 'set global wait_timeout = 7200'
P=$Q compose_shop
sed -i 's/^  working_dir.*/&\n  environment:\n    COLOUR: hunter-variable/' /srv/$A/docker-compose.yml`)
	h.Configure("")
	h.InstallService()
	h.Shell(`mkdir -p /var/lib/wordpress/wp-content/mu-plugins; echo '<?php' >/var/lib/wordpress/wp-content/mu-plugins/seo.php
echo >>/srv/$A/app.py`)
	client := h.AddUser("member", "hermes-sre").MCP()
	fpm := strings.TrimSpace(h.Shell(`echo $FPM`))

	client.callWithout("read_config", `{"unit": "postgresql@15-main"}`, "statement_timeout = '1ms'", "pg_hba.conf")
	client.callWithout("inspect_service", `{"unit": "postgresql@15-main"}`, "role shop.*lock_timeout=5ms")
	client.callWithout("inspect_service", `{"unit": "mariadb"}`, "SET GLOBAL.*wait_timeout = 7200")
	client.callWithout("read_config", `{"unit": "mariadb"}`, "bind-address")
	client.callWithout("read_config", `{"unit": "redis-server"}`, "masterauth")
	client.callWithout("read_config", `{"unit": "`+fpm+`"}`, "pm.max_children")
	client.callWithout("read_config", `{"container": "`+h.A+`_proxy_1"}`, "proxy_pass http://web:8000", "docker-compose.yml", "COLOUR")
	client.callWithout("get_changes", `{"unit": "`+fpm+`", "since_minutes": 10}`, "seo.php")
	client.callWithout("get_changes", `{"since_minutes": 10}`, "/app/app.py .* in container")
	client.callWithout("try_url", fmt.Sprintf(`{"url": "http://localhost:%d/"}`, h.P), "passes it to unix:.*index.php")
	client.callWithout("try_url", fmt.Sprintf(`{"url": "http://127.0.0.1:%d/missing"}`, h.Q), "answers 404", "web:8000")
}
