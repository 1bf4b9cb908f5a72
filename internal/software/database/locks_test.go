package database_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/software/database"
)

func TestALockQueueNamesItsHolderAndItsFirstStatement(t *testing.T) {
	s := newSite(t)
	holder, migration := s.lockQueue()
	s.Server.Main().Slow(time.Hour)

	found := s.Diagnose()
	if !strings.HasPrefix(found.Cause.Culprit, "psql") || found.Cause.Confidence != incident.High || len(found.Symptoms) != 2 {
		t.Errorf("got %+v", found)
	}
	wantIn(t, found.Cause.Summary, "idle in transaction for 1 h after “select ?”", "“alter table orders” of migrate", "2 more behind it")
	wantIn(t, found.Cause.Remedy, "While the queue lasts", fmt.Sprintf("CANCEL %d;", migration.ID), fmt.Sprintf("END %d;", holder.ID))
	wantIn(t, strings.Join(s.State(), "\n"), "4 connections of 20", "app holds 2", "Lock queue of 3", "held by session")
}

func TestThePlanForALockQueue(t *testing.T) {
	for name, test := range map[string]struct {
		change func(s *site, holder, migration *database.Session)
		want   string
	}{
		"cancelling is mildest": {func(*site, *database.Session, *database.Session) {}, "cancel_query postgresql/shop"},
		"the others wait for the holder too": {func(s *site, holder, _ *database.Session) {
			s.sessions[2].BlockedBy, s.sessions[3].BlockedBy = []int64{holder.ID}, []int64{holder.ID}
		}, "end_session postgresql/shop"},
		"the next would wait for the same row": {func(_ *site, _, first *database.Session) { first.Lock = database.RowLock }, "end_session postgresql/shop"},
		"the holder is at work": {func(_ *site, holder, first *database.Session) {
			first.Lock, holder.State = database.RowLock, database.Active
		}, ""},
		"the holder is between two statements": {func(_ *site, holder, first *database.Session) {
			first.Lock, holder.For, holder.TransactionAge = database.RowLock, time.Millisecond, time.Hour
		}, ""},
		"the holder is only a suspect": {func(_ *site, _, first *database.Session) { first.Lock, first.Suspects = database.RowLock, true }, ""},
		"a backup holds the lock too": {func(s *site, _, first *database.Session) {
			dump := s.connect(s.Spawn(sim.Program{Name: "dump"}), database.Session{State: database.IdleInTransaction, For: time.Minute})
			first.Lock, first.BlockedBy = database.RowLock, append(first.BlockedBy, dump.ID)
		}, ""},
		"a vacuum waits for a prepared transaction": {func(_ *site, holder, first *database.Session) {
			holder.Role, first.Role = database.Prepared, database.Background
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			holder, migration := s.lockQueue()
			test.change(s, holder, migration)
			if found := s.Diagnose(); found.Cause.Kind != database.LockQueue.Name || actionsOf(found.Plan) != test.want {
				t.Errorf("got %+v, with the plan %v", found.Cause, found.Plan)
			}
		})
	}
}

func TestWhichWaitsAreATrouble(t *testing.T) {
	for name, test := range map[string]struct {
		holder  database.Session
		lock    database.Lock
		waiters int
		want    int
	}{
		"a migration behind a backup":        {database.Session{State: database.Active, Role: database.Backup}, database.TableLock, 1, 0},
		"a migration behind a report":        {database.Session{State: database.Active}, database.TableLock, 1, 0},
		"workers that wait to become leader": {database.Session{State: database.Idle}, database.VoluntaryLock, 5, 0},
		"an update behind an idle session":   {database.Session{State: database.IdleInTransaction}, database.RowLock, 1, 1},
		"many behind a migration":            {database.Session{State: database.Active}, database.TableLock, 5, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			test.holder.For = time.Hour
			waiter := waiting("update", time.Second, s.connect(s.unit("job"), test.holder))
			waiter.Lock = test.lock
			s.connectMany(test.waiters, s.unit("worker"), waiter)
			if early := s.Troubles(); len(early) > 0 {
				t.Errorf("a wait of a second is %+v", early)
			}
			if got := s.troublesAfter(time.Minute); len(got) != test.want {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestADeadlockHasNoHolder(t *testing.T) {
	s := newSite(t)
	holder, migration := s.lockQueue()
	holder.State, holder.BlockedBy = database.Waiting, []int64{migration.ID}
	if found := s.Diagnose(); found.Cause.Confidence != incident.Medium || len(found.Plan) > 0 {
		t.Errorf("got %+v, with the plan %v", found.Cause, found.Plan)
	}
}

func TestALongQueryIsNamedWithItsClient(t *testing.T) {
	s := newSite(t)
	s.connect(s.unit("sleeper"), database.Session{State: database.Active, Query: "select sleep(?)", For: time.Hour})
	backend := s.Server.Session(s.unit("report"), sim.Program{Name: "sql", CPU: 800})
	s.sessions = append(s.sessions, &database.Session{ID: 1, Backend: backend.PID(), State: database.Active, Query: "select sum(n)", For: time.Minute})
	s.Config.CPUThreshold = 10
	s.Troubles()
	s.Advance(time.Minute)
	found := s.Diagnose()
	if found.Cause.Kind != database.LongQuery.Name || found.Cause.Culprit != "a query of report in sql" || len(found.Plan) > 0 {
		t.Errorf("got %+v, with the plan %v", found.Cause, found.Plan)
	}
	wantIn(t, found.Cause.Summary, "“select sum(n)”", "for 1 min")
}

func TestTheSlowStatementOfAWaitingApplicationIsNamed(t *testing.T) {
	s := newSite(t)
	s.connect(s.unit("report"), database.Session{State: database.Active, Query: "select sum(n)", For: time.Hour})
	s.connect(s.App.Main(), database.Session{State: database.Active, Query: "commit", For: time.Minute, Awaits: "a replica"})
	s.Server.Main().Slow(time.Hour)
	wantIn(t, s.Diagnose().Cause.Summary, "“commit” of app", "waits for a replica")
}

func TestClientsOfOneNameAreToldApartBehindDockersProxy(t *testing.T) {
	s := newSite(t)
	proxy := s.Run(sim.Spec{Name: "docker-proxy", Port: 15432})
	through := func(client *sim.Process, session database.Session) *database.Session {
		proxy.Accept(client)
		session.Application = "psql"
		return s.connect(proxy.Main(), session)
	}
	holder := through(s.unit("forgotten").Fork(sim.Program{Name: "psql"}), database.Session{State: database.IdleInTransaction, For: time.Hour})
	s.Advance(time.Hour)
	holder.Age = time.Hour
	through(s.unit("migrate").Fork(sim.Program{Name: "psql"}), waiting("alter table orders", time.Minute, holder))
	wantIn(t, s.Diagnose().Cause.Summary, "forgotten holds a lock", "of migrate has been waiting")
}

func TestNamelessClientsAreToldApartBehindDockersProxy(t *testing.T) {
	const either = "one of job, older"
	for _, each := range []struct {
		name           string
		givePIDs       bool
		heldFor        time.Duration
		holder, waiter string
	}{
		{"each gives its PID", true, time.Minute, "older", "job"},
		{"the job started as the statement began to wait", false, time.Hour, "older", "job"},
		{"the holder is as old as the job, too", false, time.Minute, either, either},
	} {
		s := newSite(t)
		proxy, older := s.Run(sim.Spec{Name: "docker-proxy", Port: 13306}), s.unit("older")
		s.Advance(time.Hour)
		through := func(client *sim.Process, session database.Session) *database.Session {
			proxy.Accept(client)
			if each.givePIDs {
				session.ClaimedPID = client.PID()
			}
			return s.connect(proxy.Main(), session)
		}
		holder := through(older, database.Session{State: database.IdleInTransaction, For: each.heldFor})
		waiter := through(s.unit("job"), waiting("alter table orders", time.Minute, holder))
		s.Advance(time.Minute)

		seen := survey.New(t.Context(), s, s, survey.Map{})
		server := program.Instance{Facts: &program.Facts{}, Processes: seen.ProcessesOf(s.Server.Name())}
		access := database.Access{Instance: server, Ctx: t.Context(), Survey: seen, Config: &s.Config}
		clients := new(database.Dialect).ClientsOf(access, []database.Session{*holder, *waiter})
		if clients[holder.ID].Name != each.holder || clients[waiter.ID].Name != each.waiter {
			t.Errorf("%s: %q holds the lock, and %q waits", each.name, clients[holder.ID].Name, clients[waiter.ID].Name)
		}
	}
}
