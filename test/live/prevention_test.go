//go:build live && long

package live

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// awaitCause waits for an incident that has a kind of cause, and has ended or not.
func (h *Host) awaitCause(kind string, resolved bool) (found Incident) {
	h.t.Helper()
	h.Await(fmt.Sprintf("an incident of %s with resolved=%t", kind, resolved), 150*time.Second, func() bool {
		incidents := h.Incidents()
		n := slices.IndexFunc(incidents, func(i Incident) bool { return i.Cause.Kind == kind })
		if n >= 0 {
			found = incidents[n]
		}
		return n >= 0 && (found.Status == "resolved") == resolved
	})
	return found
}

// skillSays has the skill of an incident written again, and checks its text.
func (h *Host) skillSays(i Incident, patterns ...string) {
	h.t.Helper()
	h.MCP().Call("create_prevention_skill", fmt.Sprintf(`{"incident_id": %q}`, i.ID), patterns...)
}

func TestRemediesOfPostgreSQLTurnFromOpenToDone(t *testing.T) {
	t.Parallel()
	h := Boot(t)
	c := h.Prepare("postgres-lock-queue")
	h.Configure(c.Config)
	h.InstallService()
	h.Must("hermes-sre", "silence", "cpu", "--for", "1h")
	var locked Incident
	for range 2 {
		c.Inject()
		h.awaitCause("lock_queue", false)
		c.Mend()
		locked = h.awaitCause("lock_queue", true)
		h.Shell(`pg_sql 'alter table orders drop column if exists paid'`)
	}
	const idle = "idle_in_transaction_session_timeout"
	h.skillSays(locked, "Open .*`"+idle+"=0`.*/etc/postgresql/.*/postgresql.conf", "Open .*`lock_timeout=0`", "A restart of the server")
	h.says(true, idle+" = '1min'", "hermes-sre briefing")

	h.Shell(`pg_left_open 'select 1'`)
	if warning := h.awaitCause("early_warning", false); warning.Severity != "P3" {
		t.Errorf("an idle transaction raised %+v", warning)
	}
	c.Mend()
	h.awaitCause("early_warning", true)

	h.Shell(`pg_sql "alter system set ` + idle + ` = '1min'"`)
	h.skillSays(locked, "Open .*`"+idle+"=0`")
	h.Shell(`pg_sql "alter role shop set lock_timeout = '5s'" 'select pg_reload_conf()'`)
	h.says(false, "", "hermes-sre briefing | grep _timeout")
	h.says(true, "Done [^\n]*`"+idle+"=1min`.*Done [^\n]*`lock_timeout=5s`", "cat /var/lib/hermes-sre/skills/*lock-queue*/SKILL.md")

	h.Shell(`pkill -KILL -x postgres`)
	h.awaitCause("dependency_down", false)
	killed := h.awaitCause("dependency_down", true)
	h.Shell(`mkdir "/etc/systemd/system/$PG.service.d"; printf '[Service]\nRestart=on-failure\n' >"/etc/systemd/system/$PG.service.d/override.conf"`)
	h.skillSays(killed, "Open .*`Restart=no`.*/etc/systemd/system/postgresql@.*-main.service.d/override.conf")
	h.Must("systemctl", "daemon-reload")
	h.skillSays(killed, "Done .*`Restart=on-failure`")
}

// runUp is a fault of a server, and the way to it. The scripts run in the order of the fields.
type runUp struct {
	kind                       string
	prepare, config            string
	fault, mend, approach      string
	warning, open, remedy, set string
}

const streams = `for _ in {1..%d}; do stray curl -sN "127.0.0.1:$P/events"; sleep 0.1; done`

var runUps = map[string]runUp{
	"slot": {
		kind:    "slot_behind",
		prepare: `wal_volume 200; postgres_up 'min_wal_size = 4MB' 'max_wal_size = 16MB'`, config: `unprobed_config "$PG"`,
		fault:    `pg_sql "select pg_create_physical_replication_slot('first', true)"; write_wal 20`,
		mend:     `pg_sql "select pg_drop_replication_slot('first')"`,
		approach: `pg_sql checkpoint "select pg_create_physical_replication_slot('second', true)"; write_wal 14`,
		warning:  "slot second keeps", open: "max_slot_wal_keep_size=-1",
		remedy: `pg_sql "alter system set max_slot_wal_keep_size = '100MB'" 'select pg_reload_conf()'`, set: "max_slot_wal_keep_size=100MB",
	},
	"binary-logs": {
		kind: "binary_logs",
		prepare: `volume /var/log/mysql size=40m; chown mysql: /var/log/mysql
mariadb_up 'log_bin = /var/log/mysql/mysql-bin.log' 'binlog_format = row' 'max_binlog_size = 2M' 'expire_logs_days = 0'`,
		config:   `unprobed_config mariadb`,
		fault:    `while below /var/log/mysql 91; do maria_sql 'update orders set note = reverse(note)'; done`,
		mend:     `maria_sql 'reset master'`,
		approach: `while below /var/log/mysql 62; do maria_sql 'update orders set note = reverse(note)'; done`,
		warning:  "binary logs of mariadb take", open: "binlog_expire_logs_seconds=0",
		remedy: `maria_sql 'set global binlog_expire_logs_seconds = 259200'`, set: "binlog_expire_logs_seconds=259200",
	},
	"php-fpm": {
		kind:    "workers_stuck",
		prepare: `php_shop "/srv/$A"; fpm_front "/srv/$A"`, config: `front_door nginx "$FPM"; echo 'auto_remediate: false'`,
		fault: `impatient 6 "127.0.0.1:$P/export.php"`, mend: `systemctl restart "$FPM"`,
		approach: `impatient 4 "127.0.0.1:$P/export.php"`,
		warning:  "pool www in .* of its 5 workers busy", open: "request_terminate_timeout`.*pool.d/www.conf",
		remedy: `echo 'request_terminate_timeout = 60s' >>"$FPM_POOLS/www.conf"`, set: "request_terminate_timeout=60s",
	},
	"nginx": {
		kind: "connection_limit",
		prepare: `node_site "$A" "$Q" <<<"req.url == '/events' ? res.write('hello') : res.end('ok');"
sed -i 's/^worker_processes.*/worker_processes 1;/; s/worker_connections.*/worker_connections 48;/' /etc/nginx/nginx.conf
aged /etc/nginx/nginx.conf; nginx_front "$Q" 'proxy_buffering off;'`,
		config: `front_door nginx "$A"`, fault: fmt.Sprintf(streams, 26), mend: `pkill -x curl`, approach: fmt.Sprintf(streams, 17),
		warning: "a worker of nginx holds", open: "worker_connections=48`.*worker_connections 96;",
		remedy: `sed -i 's/worker_connections.*/worker_connections 96;/' /etc/nginx/nginx.conf`, set: "worker_connections=96",
	},
	"haproxy": {
		kind: "connection_limit",
		prepare: `node_site "$A" "$Q" <<<"req.url == '/events' ? res.write('hello') : res.end('ok');"
printf '\tmaxconn 20\n\ttimeout server 1h\n\ttimeout client 1h\n' >>/etc/haproxy/haproxy.cfg; haproxy_front "$A:$Q"`,
		config: `front_door haproxy "$A"`, fault: fmt.Sprintf(streams, 21),
		mend: `pkill -x curl; systemctl restart haproxy`, approach: fmt.Sprintf(streams, 17),
		warning: "haproxy holds 1. connections", open: "maxconn=20`.*haproxy.cfg` to 40",
		remedy: `pkill -x curl; sed -i 's/maxconn 20/maxconn 40/' /etc/haproxy/haproxy.cfg; systemctl restart haproxy; await answers "127.0.0.1:$P"`,
		set:    "maxconn=40",
	},
}

func TestAServersFaultIsWarnedOfEarlierTheNextTime(t *testing.T) {
	t.Parallel()
	for name, test := range runUps {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := Boot(t)
			h.Shell(test.prepare)
			h.Configure(h.Shell(test.config))
			h.InstallService()
			h.Shell(test.fault)
			h.awaitCause(test.kind, false)
			h.Shell(test.mend)
			outage := h.awaitCause(test.kind, true)
			h.Await("the skill, unasked", 30*time.Second, func() bool { return h.Holds(`test -s /var/lib/hermes-sre/skills/*/SKILL.md`) })
			h.skillSays(outage, "early warning opens", "Open .*`"+test.open)

			h.Shell(test.approach)
			h.Await("the early warning", 90*time.Second, func() bool {
				return h.Holds(fmt.Sprintf(`hermes-sre history list --json | grep -qE 'early warning: [^"]*%s'`, test.warning))
			})
			h.Shell(test.remedy)
			h.skillSays(outage, "Done .*`"+test.set+"`")
		})
	}
}
