package database

import (
	"fmt"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/text/human"
)

// fix is an action on one session of a lock queue. Its target is a database, so nobody can aim it at a session of their choice.
// A step is bound to the session that was examined: From holds its ID and its Since, and StartTicks its Mark.
type fix struct {
	name    incident.Action
	key     string
	permits string
	doc     remediate.Doc

	// pick returns the session of a queue to act on, or else the reason why there is none.
	pick func(queue) (s Session, objection string)
	// alone gives the queue of a session on which the fix may act, for when those behind it have all given up.
	alone func(Session) (queue, bool)
	// doubt says why a person must approve, if one must.
	doubt   func(queue, Session) string
	preview func(*reading, queue, Session) string
	apply   func(Conn, Session) error
	// done is a format for the session's ID.
	done string
}

var cancelQuery = fix{
	name: "cancel_query", key: "cancel_queries", permits: "may cancel the first waiting statement of a lock queue in",
	doc: remediate.Doc{
		Target: "`server/database`", Does: "Cancels the first waiting statement of a lock queue, if others wait only because of it",
		Never: "The lock's holder, a statement that has stopped waiting, a backup, a replication stream or the server's own work",
	},
	pick: func(q queue) (Session, string) {
		switch {
		case q.first.Role != "":
			return Session{}, fmt.Sprintf("the first statement in the queue is %s, which is never cancelled", q.first.Role)
		case len(q.relieved()) == 0:
			return Session{}, "the other statements would go on waiting for the lock's holder"
		}
		return q.first, ""
	},
	alone: func(s Session) (queue, bool) { return queue{first: s, waiters: []Session{s}}, s.State == Waiting },
	doubt: func(queue, Session) string { return "" },
	preview: func(r *reading, q queue, s Session) string {
		return fmt.Sprintf("cancel %s of %s (session %d), which has been waiting%s, so that %s can run. "+
			"The statement then fails, and so may the deployment or job that sent it. %s",
			s.quoted(queryInSummary), r.client(s).Name, s.ID, r.lasting(s), counted(q.relieved(), "other statement"), r.dialect.CancelLoses)
	},
	apply: Conn.Cancel, done: "cancelled the waiting statement of session %d",
}

var endSession = fix{
	name: "end_session", key: "end_sessions", permits: "may end an idle session that blocks others in",
	doc: remediate.Doc{
		Target: "`server/database`", Does: "Ends the idle session that holds a lock which others wait for. One that has written waits for approval",
		Never: "A session that is at work, a backup, a replication stream, a prepared transaction or the server's own work",
	},
	pick: func(q queue) (Session, string) {
		if len(q.holders) == 0 || q.first.Suspects {
			return Session{}, "the server does not say who holds the lock"
		}
		// Ending one holder frees nothing while another remains that may not be ended.
		for _, holder := range q.holders {
			if holder.Role != "" {
				return Session{}, fmt.Sprintf("the lock is held by %s, which is never ended", holder.Role)
			}
			if !holder.IsIdle() || holder.For < leftIdle {
				return Session{}, "the lock's holder is at work"
			}
		}
		return q.holders[0], ""
	},
	alone: func(s Session) (queue, bool) {
		return queue{holders: []Session{s}, first: Session{Database: s.Database}}, s.IsIdle()
	},
	doubt: func(q queue, s Session) string {
		switch {
		case s.Wrote:
			return "its transaction has written, and that work would be lost"
		case q.first.Lock == VoluntaryLock && s.State == Idle:
			return "its program took the lock on purpose, and may still rely on it"
		}
		return ""
	},
	preview: func(r *reading, q queue, s Session) string {
		lost := "It has written nothing that is not committed"
		if s.Wrote {
			lost = "What its transaction has written is lost, and the rollback may take a while"
		}
		return fmt.Sprintf("end session %d of %s, which %s and blocks %s. %s. Its client must connect again",
			s.ID, r.client(s).Name, r.doing(s), counted(q.waiters, "statement"), lost)
	},
	apply: Conn.End, done: "ended session %d",
}

// counted gives "2 statements", or "statements" if none waits just now.
func counted(sessions []Session, noun string) string {
	if len(sessions) == 0 {
		return noun + "s"
	}
	return human.Count(len(sessions), noun)
}

func (f fix) step(access Access, dialect *Dialect, q queue, s Session) incident.Step {
	server := dialect.Types[0]
	if access.Entry != nil {
		server = access.Entry.Name
	}
	return incident.Step{
		Action: f.name, Target: server + "/" + q.first.Database,
		From: bindingOf(s), StartTicks: s.Mark, AskBecause: f.doubt(q, s),
	}
}

func bindingOf(s Session) string {
	if s.Since == 0 {
		return fmt.Sprint(s.ID)
	}
	return fmt.Sprintf("%d@%d", s.ID, s.Since)
}
