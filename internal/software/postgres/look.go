package postgres

import (
	"errors"
	"fmt"

	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/database"
	"hermes-sre/internal/software/postgres/login"
)

// look is one visit to a server, over one connection.
type look struct {
	*diagnose.Server
	// conn is nil without a login, and err then says why.
	conn *conn
	err  error
	// sessions come from the process titles if the server cannot be asked.
	sessions *database.Look
}

// explainers are tried in their order.
var explainers = []func(*look) *diagnose.Fault{
	explainRecovery,
	func(l *look) *diagnose.Fault { return l.sessions.Explain() },
	explainSlot, explainArchive, explainWraparound, explainRejection, explainReadOnly, explainSpill,
	func(l *look) *diagnose.Fault { return l.sessions.ExplainWait() },
}

// checks are the parts of the health check that need a login.
var checks = []func(*look) ([]diagnose.Trouble, error){checkSlots, checkArchive, checkStandby, checkFollowers, checkWraparound, checkConfig}

// reports each add their lines to what inspect shows of the sessions. They need a login.
var reports = []func(*look) []string{reportReplication, reportSlots, reportArchive, reportWraparound, reportConfig, reportOverrides}

// linesOfAKind bounds each list in a report.
const linesOfAKind = 5

// lookAt logs in and reads the sessions. The caller closes the look.
func lookAt(server *diagnose.Server) *look {
	l, access := &look{Server: server}, Dialect.AccessTo(server)
	var activity database.Activity
	l.err = diagnose.Memory[login.Attempts](server).Try(server.Now(), func() (err error) {
		l.conn, err = connect(access)
		if err == nil {
			activity, err = l.conn.Activity()
		}
		return err
	})
	if !server.Saw("the sessions of "+server.Label, l.err) {
		l.close()
		activity = database.Activity{Source: "the login", Full: login.Code(l.err) == login.TooManyConnections}
		if len(server.Processes) > 0 {
			activity = activityFromTitles(server, access, activity.Full)
		}
	}
	l.sessions = database.NewLook(server, Dialect, activity)
	return l
}

func (l *look) close() {
	if l.conn != nil {
		l.conn.Close()
		l.conn = nil
	}
}

// Sessions reads the sessions of a server, for the pooler in front of it.
func Sessions(server *diagnose.Server) *database.Look {
	l := lookAt(server)
	l.close()
	return l.sessions
}

func explain(server *diagnose.Server) *diagnose.Fault {
	l := lookAt(server)
	defer l.close()
	if l.conn != nil {
		l.sessions.CatchQueue(l.conn)
	}
	for _, explainer := range explainers {
		if fault := explainer(l); fault != nil {
			return l.withBlindSpot(fault)
		}
	}
	return nil
}

func explainLoad(server *diagnose.Server) *diagnose.Fault {
	l := lookAt(server)
	l.close()
	return l.withBlindSpot(l.sessions.ExplainLoad(server.Busy))
}

// withBlindSpot says in the record of a fault that it was found without a login.
func (l *look) withBlindSpot(fault *diagnose.Fault) *diagnose.Fault {
	if fault != nil && l.err != nil {
		fault.Evidence = append(fault.Evidence, diagnose.Evidence{Source: "login", Text: "pg_stat_activity could not be read: " + l.err.Error()})
	}
	return fault
}

func health(server *diagnose.Server) ([]diagnose.Trouble, error) {
	l := lookAt(server)
	defer l.close()
	troubles := l.sessions.Troubles()
	if l.conn == nil && diagnose.Memory[login.Attempts](server).IsShutOut(l.err) {
		return troubles, fmt.Errorf("%w: %w", detect.ErrFromOutside, l.err)
	}
	if l.conn == nil {
		return troubles, l.err
	}
	var failures error
	for _, check := range checks {
		found, err := check(l)
		troubles, failures = append(troubles, found...), errors.Join(failures, err)
	}
	return troubles, failures
}

func inspect(server *diagnose.Server) []string {
	l := lookAt(server)
	defer l.close()
	lines := l.sessions.Lines()
	if l.conn == nil {
		return lines
	}
	for _, report := range reports {
		lines = append(lines, report(l)...)
	}
	return lines
}
