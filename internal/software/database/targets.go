package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/config"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/text/match"
)

func (f fix) action(dialects []*Dialect) remediate.Action {
	offers := map[string]string{}
	for _, dialect := range dialects {
		offers[dialect.Program] = dialect.Types[0] + "/*"
	}
	return remediate.Action{
		Name: f.name, Permits: f.permits, Doc: f.doc, Offers: offers, Transient: true,
		Allow:   config.List{Key: f.key, Rules: []config.Rule{config.Glob, namesDatabase}, Advise: adviseUnknownServer},
		Resolve: func(v *remediate.View, step incident.Step) remediate.Target { return f.resolve(v, dialects, step) },
		Prepare: func(v *remediate.View, step incident.Step) remediate.Task { return f.prepare(v, dialects, step) },
	}
}

const targetShape = "a type of server or a name from databases, and a database, such as postgresql/shop"

func namesDatabase(entry string) string {
	if server, database, _ := strings.Cut(entry, "/"); server == "" || database == "" {
		return fmt.Sprintf("must hold %s, not %s", targetShape, config.Quoted(entry))
	}
	return ""
}

func adviseUnknownServer(c *config.Config, entry string) string {
	known := typeNames()
	for _, listed := range config.SectionOf[Settings](c).Databases {
		known = append(known, listed.Name)
	}
	server, _, _ := strings.Cut(entry, "/")
	if slices.ContainsFunc(known, func(name string) bool { return match.Name(server, name) }) {
		return ""
	}
	return "which names no server; begin it with one of " + strings.Join(known, ", ")
}

// dialectOf finds the dialect of a type, or of a name in databases.
func dialectOf(dialects []*Dialect, c *config.Config, server string) *Dialect {
	for _, dialect := range dialects {
		isNamed := func(entry Entry) bool { return entry.Name == server }
		if slices.Contains(dialect.Types, server) || slices.ContainsFunc(dialect.entries(c), isNamed) {
			return dialect
		}
	}
	return nil
}

func (f fix) resolve(v *remediate.View, dialects []*Dialect, step incident.Step) remediate.Target {
	server, database, _ := strings.Cut(step.Target, "/")
	dialect := dialectOf(dialects, v.Config, server)
	if dialect == nil || database == "" {
		return remediate.Unresolved(step, "the target must be %s", targetShape)
	}
	// A step that somebody asks for by its target is bound here, so that it can be compared with the plan.
	if step.From == "" {
		if found, err := f.find(v, dialect, step); err == nil {
			found.conn.Close()
			step, server = found.step, strings.TrimSuffix(found.step.Target, "/"+database)
		}
	}
	return remediate.Target{Step: step, CoveredBy: func(entry string) bool {
		allowedServer, allowedDatabase, _ := strings.Cut(entry, "/")
		isAllowed := func(name string) bool { return match.Name(allowedServer, name) }
		return (isAllowed(server) || slices.ContainsFunc(dialect.Types, isAllowed)) && match.Name(allowedDatabase, database)
	}}
}

func (f fix) prepare(v *remediate.View, dialects []*Dialect, step incident.Step) remediate.Task {
	server, _, _ := strings.Cut(step.Target, "/")
	dialect := dialectOf(dialects, v.Config, server)
	examined, err := f.find(v, dialect, step)
	if err != nil {
		return remediate.Refuse(step, "%v", err)
	}
	examined.conn.Close()
	step = examined.step
	run := func(ctx context.Context) (string, error) {
		access := examined.access
		access.Ctx = ctx
		fresh, err := f.findIn(access, dialect, step)
		if err != nil {
			return "", err
		}
		defer fresh.conn.Close()
		if doubt := f.doubt(fresh.queue, fresh.session); doubt != "" && doubt != step.AskBecause {
			return "", fmt.Errorf("session %d has changed since it was examined: %s", fresh.session.ID, doubt)
		}
		return fmt.Sprintf(f.done, fresh.session.ID), f.apply(fresh.conn, fresh.session)
	}
	return remediate.Task{Step: step, Run: run, Preview: remediate.PreviewOf("%s", f.preview(examined.reading, examined.queue, examined.session))}
}

// subject is the session that a step is about, and the open connection on which it was found.
type subject struct {
	*reading
	conn    Conn
	queue   queue
	session Session
	step    incident.Step
}

var errNoQueue = errors.New("no statement waits for a lock there")

// find asks each server that the step's target may mean.
func (f fix) find(v *remediate.View, dialect *Dialect, step incident.Step) (subject, error) {
	server, _, _ := strings.Cut(step.Target, "/")
	failure := fmt.Errorf("no server of %s is running here or listed in databases", dialect.Program)
	for n, access := range slices.DeleteFunc(dialect.Servers(v), func(a Access) bool {
		return !slices.Contains(dialect.Types, server) && (a.Entry == nil || a.Entry.Name != server)
	}) {
		found, err := f.findIn(access, dialect, step)
		if err == nil {
			return found, nil
		}
		if n == 0 || errors.Is(failure, errNoQueue) {
			failure = err
		}
	}
	return subject{}, failure
}

// findIn reads a server afresh, and applies every guard.
func (f fix) findIn(access Access, dialect *Dialect, step incident.Step) (subject, error) {
	conn, err := dialect.Connect(access)
	if err != nil {
		return subject{}, fmt.Errorf("%s cannot be read: %w", dialect.Program, err)
	}
	activity, err := conn.Activity()
	if err != nil {
		conn.Close()
		return subject{}, fmt.Errorf("%s cannot be read: %w", dialect.Program, err)
	}
	r := &reading{Activity: activity, access: access, dialect: dialect}
	q, s, err := f.choose(r, step)
	if err != nil {
		conn.Close()
		return subject{}, err
	}
	bound := f.step(access, dialect, q, s)
	bound.AskBecause = cmp.Or(bound.AskBecause, step.AskBecause)
	return subject{r, conn, q, s, bound}, nil
}

// choose finds the session that a step is bound to, or else the one that the fix would pick in its database.
func (f fix) choose(r *reading, step incident.Step) (queue, Session, error) {
	_, database, _ := strings.Cut(step.Target, "/")
	isBound := func(s Session) bool { return bindingOf(s) == step.From && s.Mark == step.StartTicks }
	queues := slices.DeleteFunc(r.queues(), func(q queue) bool { return q.first.Database != database })
	failure := errNoQueue
	for _, q := range queues {
		switch s, objection := f.pick(q); {
		case objection != "":
			failure = errors.New(objection)
		case step.From != "" && !isBound(s):
			failure = errors.New("the queue has changed since it was examined")
		default:
			return q, s, nil
		}
	}
	// Clients with a short timeout leave the queue empty most of the time. A session that has not moved since
	// it was seen to hold them up would do so again.
	hasEmptied := !slices.ContainsFunc(queues, func(q queue) bool { return len(q.waiters) > 1 || !isBound(q.first) })
	for _, s := range r.Where(func(s Session) bool { return isBound(s) && s.Since != 0 && s.Database == database }) {
		if q, fits := f.alone(s); fits && hasEmptied && r.withRole(s).Role == "" {
			return q, s, nil
		}
	}
	return queue{}, Session{}, failure
}
