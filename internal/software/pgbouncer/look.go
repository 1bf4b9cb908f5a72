package pgbouncer

import (
	"fmt"
	"strconv"
	"time"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/database"
	"hermes-sre/internal/software/pgbouncer/console"
	"hermes-sre/internal/software/postgres/login"
	"hermes-sre/internal/text/human"
)

// look is one reading of a pooler. Without its console, only the log and the sockets are left.
type look struct {
	*diagnose.Server
	console.State
	err     error
	clients *database.Look
}

func lookAt(server *diagnose.Server) *look {
	l, access := &look{Server: server}, console.Dialect.AccessTo(server)
	l.err = diagnose.Memory[login.Attempts](server).Try(server.Now(), func() (err error) {
		l.State, err = console.Read(access)
		return err
	})
	activity := database.Activity{Source: "SHOW CLIENTS"}
	for _, client := range l.Clients {
		activity.Sessions = append(activity.Sessions, client.Session)
	}
	if most, err := strconv.Atoi(l.Settings["max_client_conn"]); err == nil {
		activity.Limits = []database.Limit{{Setting: fmt.Sprintf("max_client_conn = %d", most), Max: most}}
	}
	if !server.Saw("the console of "+server.Label, l.err) && server.ClientLogs(saysFull) {
		activity = access.FullActivity("max_client_conn")
	}
	l.clients = database.NewLook(server, console.Dialect, activity)
	return l
}

// explain looks at the pools first: clients that wait for one pile up until they reach max_client_conn.
func explain(server *diagnose.Server) *diagnose.Fault {
	l := lookAt(server)
	if fault := l.explainPools(); fault != nil {
		return fault
	}
	return l.clients.Explain()
}

const (
	troubleWaiting = "clients waiting"
	// waitLasts is how long clients wait for a server before a health check reports it.
	waitLasts = 10 * time.Second
)

func health(server *diagnose.Server) ([]diagnose.Trouble, error) {
	l := lookAt(server)
	if l.err != nil {
		return nil, l.err
	}
	troubles := l.clients.Troubles()
	if pools := l.starved(); len(pools) > 0 {
		trouble := diagnose.Trouble{
			Name: troubleWaiting, Severity: incident.P1, Lasting: waitLasts,
			Text: fmt.Sprintf("%s has %s waiting for a connection to database %s",
				server.Label, human.Count(len(pools[0].waiting), "client"), pools[0].database),
		}
		// Shorter waits count from the first check that saw them, since clients that give up are replaced by others.
		if wait := pools[0].longestWait(); wait >= waitLasts {
			trouble.Since = server.Now().Add(-wait)
		}
		troubles = append(troubles, trouble)
	}
	return troubles, nil
}

// poolsShown bounds the pools that inspect lists.
const poolsShown = 10

func inspect(server *diagnose.Server) []string {
	l := lookAt(server)
	if l.err != nil {
		return nil
	}
	lines := l.clients.Lines()
	pools := l.pools()
	for _, p := range pools[:min(len(pools), poolsShown)] {
		lines = append(lines, p.String())
	}
	return lines
}

func readSetting(server *diagnose.Server, name string) (diagnose.Setting, error) {
	l := lookAt(server)
	return diagnose.Setting{Value: l.Settings[name], File: l.Settings["conffile"]}, l.err
}
