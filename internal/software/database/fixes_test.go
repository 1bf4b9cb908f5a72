package database_test

import (
	"slices"
	"testing"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/software/database"
)

var (
	cancel = incident.Step{Action: "cancel_query", Target: "postgresql/shop"}
	end    = incident.Step{Action: "end_session", Target: "postgresql/shop"}
)

func TestEachFixActsOnItsOwnSession(t *testing.T) {
	s := newSite(t)
	s.lockQueue()
	if planned, asked := s.Diagnose().Plan[0], s.prepare(cancel).Step; !planned.Same(asked) {
		t.Errorf("the plan has %+v, and the same request became %+v", planned, asked)
	}
	wantIn(t, s.prepare(cancel).Preview, "“alter table orders” of migrate", "2 other statements", "The statement then fails")
	wantIn(t, s.prepare(end).Preview, "of psql", "blocks 3 statements", "written nothing")
	for _, step := range []incident.Step{cancel, end} {
		if detail, worked := s.prepare(step).Run(t.Context()); !worked {
			t.Errorf("%s: %s", step, detail)
		}
	}
	if want := []string{"cancel alter table orders", "end select ?"}; !slices.Equal(s.signalled, want) {
		t.Errorf("got %q", s.signalled)
	}
}

func TestEndingASessionThatHasWrittenNeedsApproval(t *testing.T) {
	s := newSite(t)
	holder, _ := s.lockQueue()
	holder.Wrote = true
	prepared := s.prepare(end)
	wantIn(t, prepared.Step.AskBecause, "has written")
	wantIn(t, prepared.Preview, "is lost")
}

func TestAFixLooksAgainBeforeItActs(t *testing.T) {
	for name, test := range map[string]struct {
		step   incident.Step
		change func(holder, migration *database.Session)
	}{
		"the statement got its lock":   {cancel, func(_, migration *database.Session) { migration.State = database.Active }},
		"another has its number":       {cancel, func(_, migration *database.Session) { migration.Mark++ }},
		"the holder went on":           {end, func(holder, _ *database.Session) { holder.For, holder.Since = time.Millisecond, 10 }},
		"the holder has written since": {end, func(holder, _ *database.Session) { holder.Wrote = true }},
		"the holder is a replica":      {end, func(holder, _ *database.Session) { holder.Role = database.Replication }},
	} {
		s := newSite(t)
		holder, migration := s.lockQueue()
		prepared := s.prepare(test.step)
		test.change(holder, migration)
		if detail, worked := prepared.Run(t.Context()); prepared.Refusal != nil || worked || len(s.signalled) > 0 {
			t.Errorf("%s: %s, and %q", name, detail, s.signalled)
		}
	}
}

func TestAFixOutlastsWaitersThatGiveUp(t *testing.T) {
	for _, test := range []struct {
		step  incident.Step
		left  int
		moved bool
	}{{cancel, 2, false}, {end, 1, false}, {cancel, 2, true}, {end, 1, true}} {
		s := newSite(t)
		s.lockQueue()
		prepared := s.prepare(test.step)
		s.sessions = s.sessions[:test.left]
		if test.moved {
			s.sessions[test.left-1].Since++
		}
		if detail, worked := prepared.Run(t.Context()); worked == test.moved {
			t.Errorf("%+v: %s", test, detail)
		}
		if s.prepare(test.step).Refusal == nil {
			t.Errorf("%s was bound afresh, though nobody waits", test.step)
		}
	}
}

func TestTheAllowListNamesAServerAndADatabase(t *testing.T) {
	for entry, allowed := range map[string]bool{"postgresql/shop": true, "*/sh*": true, "postgresql/blog": false, "mariadb/shop": false} {
		s := newSite(t)
		s.lockQueue()
		s.Config.Allowlist = config.Allowlist{"cancel_queries": {entry}}
		refusal := s.prepare(cancel).Refusal
		if (refusal == nil) != allowed {
			t.Errorf("%s: got %+v", entry, refusal)
		} else if refusal != nil {
			wantIn(t, refusal.ConfigLine, `cancel_queries: ["postgresql/shop"]`)
		}
	}
}
