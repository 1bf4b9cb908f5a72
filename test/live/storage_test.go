//go:build live && long

package live

import (
	"regexp"
	"testing"
	"time"
)

// serverFault is a fault that one check must name, as its only finding.
type serverFault struct{ inject, mend, kind, why string }

func (h *Host) namesEach(faults []serverFault) {
	h.t.Helper()
	for _, fault := range faults {
		h.Shell(fault.inject)
		found := withoutCPU(checkOnce(h.t, h))
		if len(found) != 1 || found[0].Cause.Kind != fault.kind || !regexp.MustCompile(fault.why).MatchString(found[0].Cause.Summary) {
			h.t.Errorf("after %s, want only %s with /%s/, got %+v", fault.inject, fault.kind, fault.why, found)
		}
		// The requests that have failed meanwhile would count against the next check.
		h.Shell(fault.mend + "; await front_door_up; : >/var/log/nginx/access.log")
	}
}

func TestStorageOfTheNewestPostgreSQL(t *testing.T) {
	h := Boot(t)
	h.shareConda("postgresql", "postgresql=18.6")
	h.Shell(`postgres_newest 'wal_level = logical' 'archive_mode = on' "archive_command = 'test ! -e /run/full || ls /mnt/archive'" \
			'min_wal_size = 32MB' 'max_wal_size = 32MB' 'fsync = off'
		install -d -o postgres -m 700 /srv/replica
		runuser -u postgres -- env -C / /mnt/in/postgresql/bin/pg_basebackup -h /run/postgresql -D /srv/replica -R -c fast --no-sync
		systemd-run -q -u replica -p User=postgres /mnt/in/postgresql/bin/postgres -D /srv/replica -p 5433
		await replica_streams 2>/dev/null
		postgres_writing_site "$A"; await front_door_up`)
	h.Configure(h.Shell(`more_fixes='drop_replication_slots: [postgresql/retired]' usual_config nginx "$A" database replica`))
	if found := withoutCPU(checkOnce(t, h)); len(found) > 0 {
		t.Errorf("a healthy pair of servers shows %+v", found)
	}
	const (
		reload   = "; pg_sql 'select pg_reload_conf()'; sleep 1"
		hba      = " /srv/database/pg_hba.conf"
		settings = " /srv/database/postgresql.conf"
	)
	h.namesEach([]serverFault{
		{"sed -i '1i host shop all 127.0.0.0/8 reject'" + hba + reload, "sed -i 1d" + hba + reload, "login_refused", `pg_hba\.conf:1 rejects`},
		{
			`pg_sql "alter role shop valid until '2020-01-01'"`, `pg_sql "alter role shop valid until 'infinity'"`,
			"login_refused", `expired password`,
		},
		{"echo 'host all all 10.0.0.0/99 md5' >>" + hba + reload, "sed -i '$d'" + hba + reload, "bad_config", `pg_hba\.conf:\d+.*CIDR mask`},
		{"echo 'work_mem = 12XB' >>" + settings + reload, "sed -i '$d'" + settings + reload, "bad_config", `postgresql\.conf:\d+.*12XB`},
		{
			"echo 'default_transaction_read_only = on' >>" + settings + reload, "sed -i '$d'" + settings + reload,
			"read_only_server", `default_transaction_read_only on in \S+postgresql\.conf:\d+`,
		},
		{
			"pg_sql 'alter role shop set default_transaction_read_only = on'", "pg_sql 'alter role shop reset all'",
			"read_only_server", `on for role shop`,
		},
		{
			`sed -i s/:5432/:5433/ "/etc/$A.env"; systemctl restart "$A"; await curl -so /dev/null "127.0.0.1:$Q"`,
			`sed -i s/:5433/:5432/ "/etc/$A.env"; systemctl restart "$A"`,
			"read_only_server", `read-only replica of \S+5432`,
		},
		{
			"replica_sql 'select pg_wal_replay_pause()'; front_door_up; sleep 1", "replica_sql 'select pg_wal_replay_resume()'",
			"replica_behind", `replay is paused`,
		},
		{
			"touch /run/full; write_wal 1; sleep 11", `rm /run/full; write_wal 1; sleep 3`,
			"archive_behind", `exit code 2.*/mnt/archive`,
		},
	})
	h.MCP().Call("inspect_service", `{"unit": "database"}`, `Replica walreceiver.*streaming`, `transaction ids`)

	h.Shell(`pg_sql "select pg_create_logical_replication_slot('retired', 'pgoutput')"; write_wal 3`)
	h.StartWatchdog()
	waiting := h.AwaitIncident("awaiting_approval", time.Minute)
	h.says(true, `retired`, `pg_sql 'select slot_name from pg_replication_slots'`)
	h.Must("hermes-sre", "approve", waiting.ID, "--config", ConfigPath)
	h.AwaitIncident("resolved", time.Minute)
	h.says(true, `^0`, `systemctl stop hermes-sre; pg_sql 'select count(*) from pg_replication_slots'`)

	// The counter is moved on by 1.2 billion, past a slot that keeps the old rows of the catalogs.
	h.Configure(h.Shell(`usual_config nginx "$A" database`))
	h.namesEach([]serverFault{{
		`pg_sql "select pg_create_logical_replication_slot('forgotten', 'pgoutput')" "alter system set max_wal_size = '1GB'"
		systemctl stop replica database
		runuser -u postgres -- sh -ec 'cd /srv/database; /mnt/in/postgresql/bin/pg_resetwal -x $((0x478 * 0x100000)) . >/dev/null'
		systemctl start database; await pg_isready -q`,
		"true", "wraparound", `55% of the transaction ids.*slot forgotten`,
	}})
}

func TestValkey(t *testing.T) {
	h := Boot(t)
	h.shareConda("valkey", "valkey-server=9.1.0")
	h.Shell(`install -d -o redis /srv/valkey
		printf '%s\n' 'dir /srv/valkey' 'save 3600 1' 'busy-reply-threshold 200' 'loading-process-events-interval-bytes 1024' >/etc/valkey.conf
		printf '%s\n' '[Service]' User=redis 'ExecStart=/mnt/in/valkey/bin/valkey-server /etc/valkey.conf' >/etc/systemd/system/valkey.service
		aged /etc/valkey.conf /etc/systemd/system/valkey.service
		systemctl start valkey; redis_site "$A"; await front_door_up`)
	h.Configure(h.Shell(`usual_config nginx "$A" valkey`))
	h.MCP().Call("inspect_service", `{"unit": "valkey"}`, `Valkey 9\.1\.0, a primary`, `saving: ok`)
	h.namesEach([]serverFault{
		{
			"chown root /srv/valkey; redis-cli bgsave; sleep 1", "chown redis /srv/valkey; redis-cli bgsave",
			"cannot_save", `blocks writes.*Permission denied`,
		},
		{
			`systemd-run -q --collect -u "$B" redis-cli eval 'while true do end' 0; sleep 1`, "redis-cli script kill",
			"slow_command", `Lua script.*Its client is probably`,
		},
		{`redis-cli replicaof 127.0.0.1 "$R"`, "redis-cli replicaof no one", "read_only_server", `read-only replica of 127\.0\.0\.1`},
		{
			`redis-cli eval "for n = 1, 9000 do redis.call('set', n, redis.sha1hex(n)) end" 0
			echo 'key-load-delay 10000' >>/etc/valkey.conf; systemctl restart valkey; sleep 3`,
			"sed -i '$d' /etc/valkey.conf; systemctl restart valkey", "recovering", `loading its data.*\d+% of`,
		},
		{
			`echo "requirepass $C-secret" >>/etc/valkey.conf; systemctl restart valkey; systemctl restart "$A"; await curl -so /dev/null "127.0.0.1:$Q"`,
			`redis-cli -a "$C-secret" config set requirepass '' 2>/dev/null`, "login_refused", `sends no password`,
		},
	})
}
