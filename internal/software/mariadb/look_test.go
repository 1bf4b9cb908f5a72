package mariadb_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/software/database"
	"hermes-sre/internal/software/mariadb"
	"hermes-sre/internal/software/softwaretest"
)

func wantCause(t *testing.T, found incident.Finding, kind cause.Kind, detail string) {
	t.Helper()
	if found.Cause.Kind != kind.Name || !strings.Contains(found.Cause.Summary, detail) || len(found.Plan) > 0 {
		t.Errorf("want %s with %q, got %+v, with the plan %v", kind.Name, detail, found.Cause, found.Plan)
	}
}

func TestAClientsErrorIsExplained(t *testing.T) {
	for _, c := range []struct {
		logged string
		kind   cause.Kind
		detail string
	}{
		{`(1045, "Access denied for user 'shop'@'192.0.2.7' (using password: YES)")`, cause.LoginRefused, "the account is only for localhost"},
		{`Access denied for user \'shop\'@\'localhost\' to database \'shop\'`, cause.LoginRefused, "access to database shop"},
		{`SQLSTATE[HY000] [1049] Unknown database 'shpo'`, cause.LoginRefused, "no database shpo"},
		{`Host 'web1' is blocked because of many connection errors; unblock with`, mariadb.BlockedHost, "max_connect_errors = 100"},
		{`(1129, "192.0.2.1' is blocked because of many connection errors")`, mariadb.BlockedHost, "the host 192.0.2.1,"},
		{`(126, "Incorrect key file for table './shop/visits.MYI'; try to repair it")`, mariadb.CrashedTable, "./shop/visits.MYI"},
		{`(1290, 'The MariaDB server is running with the --read-only option')`, cause.ReadOnlyServer, "a replica of db1:3306"},
		{`(145, "Table './shop/visits' is marked as crashed and should be repaired")`, mariadb.CrashedTable, "./shop/visits"},
	} {
		s := newServer(t)
		s.settings("10.11.19-MariaDB", "0", "1")
		s.answer("LIKE host", "host|matches", "localhost|0")
		s.answer("SLAVES STATUS", "Master_Host|Master_Port|Slave_IO_Running|Slave_SQL_Running", "db1|3306|Yes|Yes")
		s.Server.Refuse(c.logged)
		wantCause(t, s.Diagnose(), c.kind, c.detail)
	}
}

func TestAnAccountAtItsOwnLimit(t *testing.T) {
	s := newServer(t)
	var sessions []string
	for id := range 10 {
		sessions = append(sessions, fmt.Sprintf("%d|shop|shop|Sleep|60||", id+1))
	}
	s.processes(sessions...)
	s.answer("sum(max_user_connections)", "name|most", "shop|10")
	s.Server.Refuse(`(1226, "User 'shop' has exceeded the 'max_user_connections' resource (current value: 10)")`)
	wantCause(t, s.Diagnose(), database.ConnectionsUsedUp, "max_user_connections = 10")
}

func TestAServerThatIsTooFullToAsk(t *testing.T) {
	s := newServer(t)
	s.refuses = func(int) uint16 { return 1040 }
	worker := s.Run(sim.Spec{Name: "worker"})
	for range 9 {
		s.Server.Session(worker.Main(), sim.Program{Name: "thread"})
	}
	s.Server.Refuse("(1040, 'Too many connections')")
	wantCause(t, s.Diagnose(), database.ConnectionsUsedUp, "worker holds 9")
}

func TestALoginThatFailsIsNotRepeated(t *testing.T) {
	s := newServer(t)
	s.refuses = func(uid int) uint16 { return map[int]uint16{0: 1698}[uid] }
	s.Troubles()
	s.Troubles()
	if want := []int{0, 105, 105}; !slices.Equal(s.logins, want) {
		t.Errorf("it logged in from the users %v, want %v", s.logins, want)
	}
	s.refuses, s.logins = func(int) uint16 { return 1045 }, nil
	s.Troubles()
	s.Troubles()
	if len(s.logins) != 2 {
		t.Errorf("with no access, it logged in from the users %v", s.logins)
	}
}

func TestAStatementThatIsStuckIsNotSentAgain(t *testing.T) {
	s := newServer(t)
	s.processes("7|root||Query|30|starting|/* hermes-sre */ SHOW ALL SLAVES STATUS")
	if s.Troubles(); s.ran("SLAVES STATUS") != 0 || s.ran("READ ONLY") != 1 {
		t.Errorf("it ran %q", s.statements)
	}
}

func TestAReplica(t *testing.T) {
	const columns = "Source_Host|Source_Port|Replica_IO_Running|Replica_SQL_Running|Seconds_Behind_Source|SQL_Delay|" +
		"Last_IO_Errno|Last_IO_Error|Last_SQL_Errno|Last_SQL_Error"
	for state, want := range map[string]string{
		"Yes|Yes|2|0|0||0|":       "",
		"No|No||0|0||0|":          "",
		"Yes|Yes|3610|3600|0||0|": "",
		"Yes|Yes|900|0|0||0|":     "is 15 min behind its primary db1:3306",
		"Connecting|Yes||0|1045|error connecting to master - retry-time: 60 message: Access denied|0|":        "error 1045, “Access denied”",
		"Yes|No||0|0||1062|Error 'Duplicate entry 'ann' for key 'PRIMARY'' on query. Query: 'INSERT ('ann')'": "entry ? for key 'PRIMARY'' on query. Query ?”",
	} {
		s := newServer(t)
		s.settings("8.4.0", "0", "1")
		s.answer("REPLICA STATUS", columns, "db1|3306|"+state)
		s.Troubles()
		s.Advance(time.Hour)
		got := s.Troubles()
		if (len(got) == 0) != (want == "") || len(got) > 0 && !strings.Contains(got[0].Text, want) {
			t.Errorf("%s: got %+v", state, got)
		}
	}
}

func TestCrashRecoveryIsToldWithItsProgress(t *testing.T) {
	site := softwaretest.NewSite(t, mariadb.Program, sim.Spec{Name: "mariadbd", Port: 3306})
	site.Server.Log("0 [Note] InnoDB: Starting crash recovery from checkpoint LSN=45670")
	site.Server.Log("0 [Note] InnoDB: To recover: LSN 9120345/88123456; 20411 pages")
	site.Server.Main().Slow(time.Hour)
	wantCause(t, site.Diagnose(), cause.Recovering, "To recover: LSN 9120345/88123456; 20411 pages")
	site.Server.Log("0 [Note] /usr/sbin/mariadbd: ready for connections.")
	if found := site.Diagnose(); found.Cause.Kind == cause.Recovering.Name {
		t.Errorf("once it is ready, got %+v", found.Cause)
	}
}

func TestAMistypedOptionIsFoundInTheConfig(t *testing.T) {
	site := softwaretest.NewSite(t, mariadb.Program, sim.Spec{Name: "mariadbd", Port: 3306})
	site.WriteFile("/etc/mysql/my.cnf", "[mysqld]\n!includedir /etc/mysql/conf.d/\n", 0)
	site.WriteFile("/etc/mysql/conf.d/site.cnf", "[mysqld]\n# max_conections = 1\nmax-conections = 500\n", 0)
	site.Server.Break(7, "0 [ERROR] /usr/sbin/mariadbd: unknown variable 'max-conections=500'", "0 [ERROR] Aborting")
	site.Config.Probes = nil
	site.Server.Restart()
	site.Advance(time.Minute)
	wantCause(t, site.Diagnose(), cause.BadConfig, "/etc/mysql/conf.d/site.cnf:3: unknown variable max-conections")
}

func TestAResultThatAnnouncesTooManyColumnsIsRefused(t *testing.T) {
	s := newServer(t)
	s.Server.Main().Serve(socket, func(conn net.Conn, _ int) {
		p := &packets{Conn: conn}
		p.write(handshake)
		p.read()
		p.write(okay)
		for strings.HasPrefix(p.read(), query) {
			p.write("\xfe\x00\x00\x00\x00\x00\x00\x01\x00")
		}
	})
	if blind := s.Blind(); len(blind) == 0 {
		t.Error("the server counts as read")
	}
}
