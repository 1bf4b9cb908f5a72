package postgres_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/software/database"
	"hermes-sre/internal/software/postgres"
	"hermes-sre/internal/software/softwaretest"
)

// newSite gives the database sessions by the titles that PostgreSQL 15 shows on Debian.
func newSite(t *testing.T) (site *softwaretest.Site, session func(client *sim.Process, title string) *sim.Process) {
	site = softwaretest.NewSite(t, postgres.Program, sim.Spec{Name: "postgres", Port: 5432})
	return site, func(client *sim.Process, title string) *sim.Process {
		return site.Server.Session(client, sim.Program{Name: "postgres", Command: []string{"postgres: 15/main: " + title}})
	}
}

func TestALockQueueNamesTheClientThatHoldsTheLock(t *testing.T) {
	site, session := newSite(t)
	session(site.Spawn(sim.Program{Name: "backup"}), "postgres archive [local] idle in transaction")
	session(site.Spawn(sim.Program{Name: "psql"}), "postgres shop [local] idle in transaction")
	session(site.App.Main(), "shop shop 127.0.0.1(40122) SELECT waiting")
	session(site.Run(sim.Spec{Name: "migrate"}).Main(), "postgres shop [local] ALTER TABLE waiting")
	site.Server.Main().Slow(time.Hour)

	first := site.Diagnose()
	cause := first.Cause
	if cause.Kind != database.LockQueue.Name || !strings.HasPrefix(cause.Culprit, "psql") || cause.Confidence != incident.High ||
		!strings.Contains(cause.Summary, "“ALTER TABLE” of migrate") || len(first.Plan) > 0 {
		t.Errorf("got %+v, with the plan %v", cause, first.Plan)
	}
	session(site.App.Main(), "shop shop 127.0.0.1(40124) SELECT waiting")
	if later := site.Diagnose(); later.Cause.Culprit != cause.Culprit || later.Root != first.Root {
		t.Errorf("a longer queue changed the cause to %+v", later.Cause)
	}
}

func TestOneOfSeveralPossibleHoldersIsOnlyProbable(t *testing.T) {
	site, session := newSite(t)
	session(site.Spawn(sim.Program{Name: "pg_dump"}), "postgres shop [local] COPY")
	session(site.Spawn(sim.Program{Name: "psql"}), "postgres shop [local] idle in transaction")
	session(site.App.Main(), "shop shop 127.0.0.1(40122) UPDATE waiting")
	site.Server.Main().Slow(time.Hour)
	if cause := site.Diagnose().Cause; cause.Confidence != incident.Medium || !strings.HasPrefix(cause.Summary, "probably psql") {
		t.Errorf("got %+v", cause)
	}
}

func TestTheWaitsOfOtherClientsDoNotExcuseAHungApplication(t *testing.T) {
	site, session := newSite(t)
	session(site.Spawn(sim.Program{Name: "psql"}), "postgres shop [local] idle in transaction")
	session(site.Spawn(sim.Program{Name: "psql"}), "postgres shop [local] UPDATE waiting")
	site.App.Main().Hang()
	if cause := site.Diagnose().Cause; cause.Culprit != site.App.Name() {
		t.Errorf("got %+v", cause)
	}
}

func TestAServerThatIsFullEvenForUsIsReadFromItsTitles(t *testing.T) {
	site, session := newSite(t)
	site.Server.Main().Serve(socket, func(conn net.Conn, _ int) {
		backend := pgproto3.NewBackend(conn, conn)
		_, _ = backend.ReceiveStartupMessage()
		backend.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "53300", Message: "sorry, too many clients already"})
		_ = backend.Flush()
	})
	worker := site.Run(sim.Spec{Name: "worker"})
	for range 10 {
		session(worker.Main(), "shop shop 127.0.0.1(40122) idle in transaction")
	}
	site.Server.Refuse("FATAL: sorry, too many clients already")
	found := site.Diagnose()
	blind := func(e incident.Evidence) bool { return strings.Contains(e.Text, "pg_stat_activity could not be read") }
	if len(found.Plan) != 1 || found.Plan[0].Target != worker.Name() || !slices.ContainsFunc(found.Cause.Evidence, blind) {
		t.Errorf("got %+v, with the plan %v", found.Cause, found.Plan)
	}
}

const socket = "/run/postgresql/.s.PGSQL.5432"

func TestNoLoginIsAddedToOneThatWaitsForACatalog(t *testing.T) {
	site, session := newSite(t)
	site.Server.Main().Serve(socket, func(net.Conn, int) { t.Error("it logged in") })
	session(site.Spawn(sim.Program{Name: "psql"}), "postgres postgres [local] startup waiting")
	site.Troubles()
}

func TestAMessageThatAnnouncesTooMuchIsRefused(t *testing.T) {
	site, _ := newSite(t)
	site.Server.Main().Serve(socket, func(conn net.Conn, _ int) {
		_, _ = pgproto3.NewBackend(conn, conn).ReceiveStartupMessage()
		_, _ = conn.Write([]byte("R\x20\x00\x00\x00")) // 512 MiB
	})
	if blind := fmt.Sprint(site.Blind()); !strings.Contains(blind, "invalid body length") {
		t.Errorf("could not read %s", blind)
	}
}
