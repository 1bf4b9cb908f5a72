package redis_test

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	redigo "github.com/gomodule/redigo/redis"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/software/postgres"
	"hermes-sre/internal/software/redis"
	"hermes-sre/internal/software/softwaretest"
)

// replies holds a server's answer to each command, in the protocol's own syntax. The key "" answers all others.
type replies map[string]string

func bulk(text string) string { return fmt.Sprintf("$%d\r\n%s", len(text), text) }

func info(fields string) string { return bulk(strings.ReplaceAll(fields, " ", "\r\n")) }

func newSite(t *testing.T, answers replies) *softwaretest.Site {
	site := softwaretest.NewSite(t, redis.Program, sim.Spec{Name: "valkey-server", Port: 6379})
	site.Server.Speak(func(conn net.Conn) {
		commands, loggedIn := redigo.NewConn(conn, 0, 0), answers["password"] == ""
		for {
			command, err := redigo.Strings(commands.Receive())
			if err != nil {
				return
			}
			reply, known := answers[command[0]]
			switch {
			case command[0] == "AUTH" && command[1] == answers["password"]:
				reply, loggedIn = "+OK", true
			case !loggedIn:
				reply = "-NOAUTH Authentication required."
			case !known:
				reply = cmp.Or(answers[""], "-ERR unknown command")
			}
			if _, err := conn.Write([]byte(reply + "\r\n")); err != nil {
				return
			}
		}
	})
	return site
}

func expect(t *testing.T, got incident.Finding, kind cause.Kind, culprit, says string, steps int) {
	t.Helper()
	if got.Cause.Kind != kind.Name || got.Cause.Culprit != culprit || !strings.Contains(got.Cause.Summary, says) || len(got.Plan) != steps {
		t.Errorf("got %+v, with the plan %v", got.Cause, got.Plan)
	}
}

func TestAServerThatCannotSaveGivesTheReasonAndItsRemedy(t *testing.T) {
	for reason, remedy := range map[string]string{
		"Write error saving DB on disk: No space left on device":                                               "Free space",
		"Failed opening the temp RDB file temp-9.rdb (in server root dir /data) for saving: Permission denied": "account",
		"Can't save in background: fork: Cannot allocate memory":                                               "vm.overcommit_memory",
	} {
		site := newSite(t, replies{"INFO": info("rdb_last_bgsave_status:err"), "PING": "-MISCONF Errors writing"})
		site.Server.Log("9:C 05 Jan 2026 04:00:00.000 # "+reason, "1:M 05 Jan 2026 04:00:00.000 # Background saving error")
		unnoticed := site.Diagnose()
		expect(t, unnoticed, redis.CannotSave, site.Server.Name(), "blocks writes (MISCONF): “"+reason, 0)
		if !strings.Contains(unnoticed.Cause.Remedy, remedy) {
			t.Errorf("%s: the remedy is %q", reason, unnoticed.Cause.Remedy)
		}
		site.Server.Refuse("MISCONF Errors writing")
		expect(t, site.Diagnose(), redis.CannotSave, site.Server.Name(), reason, 0)
	}
}

func TestTheReasonIsReadFromALogThatTheServerDoesNotKeepOpen(t *testing.T) {
	site := newSite(t, replies{"INFO": info("rdb_last_bgsave_status:err"), "PING": "-MISCONF Errors writing"})
	site.WriteFile("/etc/valkey-server/valkey-server.conf", "logfile /var/log/valkey/valkey.log\n", time.Hour)
	line := "9:C " + site.Now().Format("02 Jan 2006 15:04:05.000") + " # Failed opening the temp RDB file for saving: Permission denied\n"
	site.WriteFile("/var/log/valkey/valkey.log", line, 0)
	expect(t, site.Diagnose(), redis.CannotSave, site.Server.Name(), "Permission denied", 0)
}

func TestEachRefusalHasItsCause(t *testing.T) {
	for _, each := range []struct {
		complaint, state string
		kind             cause.Kind
		says             string
	}{
		{"ReadOnlyError: You can't write against a read only replica.", "role:slave master_host:10.0.0.2 master_port:6379 master_link_status:up",
			cause.ReadOnlyServer, "replica of 10.0.0.2:6379"},
		{"LOADING Valkey is loading the dataset in memory", "loading:1 loading_total_bytes:4096 loading_loaded_bytes:1024 loading_eta_seconds:90",
			cause.Recovering, "25% of 4.0 KiB is done, with about 1 min 30 s"},
		{"AuthenticationError: invalid username-password pair", "role:master", cause.LoginRefused, "refuses app: its password is wrong"},
		{"NOAUTH Authentication required.", "role:master", cause.LoginRefused, "sends no password"},
		{"NOREPLICAS Not enough good replicas to write.", "role:master", cause.ReplicaBehind, "min-replicas-to-write"},
	} {
		site := newSite(t, replies{"INFO": info(each.state)})
		site.Server.Refuse(each.complaint)
		expect(t, site.Diagnose(), each.kind, site.Server.Name(), each.says, 0)
	}
}

func TestASlowCommandIsNamedWithItsClientAndWithoutItsArguments(t *testing.T) {
	answers := replies{"INFO": info("role:master")}
	site := newSite(t, answers)
	site.Server.Accept(site.Run(sim.Spec{Name: "report"}).Main())
	sockets, _ := site.Sockets(t.Context())
	earlier := fmt.Sprintf("\r\n*6\r\n:6\r\n:%d\r\n:9000000\r\n*1\r\n%s\r\n%s\r\n%[3]s", site.Now().Unix()-5, bulk("save"), bulk(""))
	answers["SLOWLOG"] = fmt.Sprintf("*2\r\n*6\r\n:7\r\n:%d\r\n:2500000\r\n*2\r\n%s\r\n%s\r\n%s\r\n%s",
		site.Now().Unix(), bulk("keys"), bulk("card:4111*"), bulk(sockets[len(sockets)-1].Remote.String()), bulk("")) + earlier
	site.Server.Main().Slow(time.Hour)
	got := site.Diagnose()
	expect(t, got, redis.SlowCommand, "report", "slow command KEYS", 0)
	if shown := fmt.Sprint(got, site.State()); strings.Contains(shown, "4111") || !strings.Contains(shown, "slow command: KEYS") {
		t.Errorf("shown: %s", shown)
	}
}

func TestAServerThatSleepsInACommandIsNotRestarted(t *testing.T) {
	site := newSite(t, nil)
	site.Server.Main().Hang()
	site.Server.Main().Set(func(p *sim.Program) { p.WaitingIn = "hrtimer_nanosleep" })
	expect(t, site.Diagnose(), redis.SlowCommand, site.Server.Name(), "not hung", 0)
}

func TestAPausedServerIsNotTakenForAHungOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := newSite(t, nil)
		site.Config.WatchedServices = []string{"app"}
		site.Server.Speak(func(conn net.Conn) {
			for commands := redigo.NewConn(conn, 0, 0); commands.Err() == nil; {
				if command, _ := redigo.Strings(commands.Receive()); len(command) > 0 && command[0] == "HERMES-SRE" {
					_, _ = io.WriteString(conn, "-ERR unknown command\r\n")
				}
			}
		})
		site.Server.Main().Slow(time.Hour)
		began := time.Now()
		expect(t, site.Diagnose(), redis.Paused, site.Server.Name(), "CLIENT PAUSE", 0)
		if waited := time.Since(began); waited > time.Second {
			t.Errorf("the diagnosis waited for the server for %s", waited)
		}
	})
}

func TestAServerThatIsOnlyLateIsNotTakenForAPausedOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		site := newSite(t, nil)
		site.Config.WatchedServices = []string{"app"}
		resumes := time.Now().Add(300 * time.Millisecond)
		site.Server.Speak(func(conn net.Conn) {
			for commands := redigo.NewConn(conn, 0, 0); commands.Err() == nil; {
				_, _ = commands.Receive()
				time.Sleep(time.Until(resumes))
				_, _ = io.WriteString(conn, "-ERR unknown command\r\n")
			}
		})
		site.Server.Main().Slow(time.Hour)
		expect(t, site.Diagnose(), cause.Slow, site.Server.Name(), "still greets", 0)
	})
}

func TestAScriptThatKeepsRunningIsNamed(t *testing.T) {
	const busy = "BUSY Valkey is busy running a script."
	site := newSite(t, replies{"": "-" + busy})
	site.Server.Refuse(busy)
	expect(t, site.Diagnose(), redis.SlowCommand, site.Server.Name(), "script", 0)
}

func TestTheClientThatTakesEverySlotIsRestarted(t *testing.T) {
	const full = "ERR max number of clients reached"
	site := newSite(t, replies{"": "-" + full})
	worker := site.Run(sim.Spec{Name: "worker"})
	for range 30 {
		site.Server.Accept(worker.Main())
	}
	site.Server.Refuse(full)
	got := site.Diagnose()
	expect(t, got, redis.ClientLimit, "worker", "worker holds 30 of its 30 connections", 1)
	if got.Plan[0].Target != worker.Name() {
		t.Errorf("the plan is %v", got.Plan)
	}
}

func TestOnlyABrokenOrLateReplicaIsATrouble(t *testing.T) {
	const replica = "role:slave master_host:10.0.0.2 master_port:6379 "
	for state, want := range map[string]string{
		replica + "master_link_status:up master_last_io_seconds_ago:9":          "",
		replica + "master_link_status:down master_sync_in_progress:1":           "",
		"role:master slave0:ip=10.0.0.3,port=6379,state=online,offset=1,lag=1":  "",
		replica + "master_link_status:down master_link_down_since_seconds:60":   "link to the primary at 10.0.0.2:6379 is down",
		replica + "master_link_status:up master_last_io_seconds_ago:45":         "heard nothing from 10.0.0.2:6379 for 45 s",
		"role:master slave0:ip=10.0.0.3,port=6379,state=online,offset=1,lag=40": "at 10.0.0.3:6379 is late",
	} {
		site := newSite(t, replies{"INFO": info(state)})
		site.Troubles()
		site.Advance(time.Minute)
		if got := site.Troubles(); (len(got) == 0) != (want == "") || (want != "" && !strings.Contains(got[0].Text, want)) {
			t.Errorf("%s: got %+v", state, got)
		}
	}
}

func TestAServerIsReadWithThePasswordInItsOwnConfig(t *testing.T) {
	site := newSite(t, replies{"password": "hunter2", "INFO": info("redis_version:7.2.4 valkey_version:9.1.0 role:master")})
	site.WriteFile("/etc/valkey-server/valkey-server.conf", "requirepass old\nrequirepass \"hunter2\"\n", time.Hour)
	if state := site.State(); len(state) == 0 || state[0] != "Valkey 9.1.0, a primary" {
		t.Errorf("got %q", state)
	}
}

func TestARefusalIsNotBlamedOnAnotherServerInTheClientsConfig(t *testing.T) {
	site := newSite(t, replies{"INFO": info("role:master")})
	site.Know(postgres.Program)
	api := site.Run(sim.Spec{Name: "api", Port: 9000})
	site.Config.Probes = []config.Probe{{URL: api.URL(), Timeout: 5}}
	site.WriteFile("/etc/api/api.conf", "database 127.0.0.1:5432;\n", time.Hour)
	api.FailRequests(500, "ERROR NOAUTH Authentication required.")
	expect(t, site.Diagnose(), cause.LoginRefused, site.Server.Name(), "refuses api", 0)
}

func TestAReplicaOfNothingThatIsWrittenToIsOneFinding(t *testing.T) {
	site := newSite(t, replies{"INFO": info("role:slave master_host:127.0.0.1 master_port:7777 master_link_status:down uptime_in_seconds:900")})
	site.Server.Refuse("READONLY You can't write against a read only replica.")
	expect(t, site.Diagnose(), cause.ReadOnlyServer, site.Server.Name(), "replica of 127.0.0.1:7777", 0)
}
