// Package console reads PgBouncer's admin console. It stands apart because PostgreSQL's sessions are traced through it too.
package console

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"hermes-sre/internal/host/program"
	"hermes-sre/internal/software/database"
	"hermes-sre/internal/software/postgres/login"
)

// Dialect is PgBouncer's part of the model of sessions. No fix acts on one of its sessions.
var Dialect = &database.Dialect{
	Program: "PgBouncer",
	Types:   []string{"pgbouncer"},
	ConnectionRemedy: "Have that client close its connections, or give it a smaller pool. client_idle_timeout closes forgotten ones. " +
		"If the clients need them all, raise max_client_conn, and the limit on open files with it.",
}

const (
	// admin names the console's database, and the user that needs no password on the socket from PgBouncer's own account.
	admin = "pgbouncer"
	// timeout bounds all the commands of one reading.
	timeout = 2 * time.Second
)

// Row is one row of a SHOW command, by the names of its columns, which differ between versions.
type Row map[string]string

// Int returns a column as a number, or 0.
func (r Row) Int(column string) int {
	number, _ := strconv.Atoi(r[column]) // A column that this version lacks counts as 0.
	return number
}

// State is one reading of the console. It leaves out the console's own pool and clients.
type State struct {
	Pools, Databases []Row
	Settings         map[string]string
	Clients          []Client
	// Paused is set by a PAUSE of all databases. A version before 1.19 does not say, and leaves KnowsPause unset.
	Paused, KnowsPause bool
}

// Client is a connection to PgBouncer.
type Client struct {
	database.Session
	// ServerPID is the backend in PostgreSQL that serves it now, or 0.
	ServerPID int
}

// Read logs in, which works even at max_client_conn, and shows what is needed.
func Read(access database.Access) (State, error) {
	as := login.Local{Users: func(program.Local) []string { return []string{admin} }, Databases: []string{admin}}
	conn, err := login.To(access, as, map[string]string{"application_name": login.Application})
	if err != nil {
		return State{}, err
	}
	defer login.Close(access.Ctx, conn)
	ctx, cancel := context.WithTimeout(access.Ctx, timeout)
	defer cancel()

	shown := map[string][]Row{}
	subjects := []string{"POOLS", "DATABASES", "CONFIG", "SERVERS", "CLIENTS"}
	if showsState(conn.PgConn().ParameterStatus("server_version")) {
		subjects = append(subjects, "STATE")
	}
	for _, subject := range subjects {
		shown[subject], err = show(ctx, conn, subject)
		if err != nil {
			return State{}, fmt.Errorf("SHOW %s: %w", subject, err)
		}
	}
	return stateOf(shown), nil
}

// showsState keeps an older version from logging an error for a command that it lacks.
func showsState(version string) bool {
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	return err == nil && (major > 1 || minor >= 19)
}

// show uses the simple protocol, which is all that the console speaks.
func show(ctx context.Context, conn *pgx.Conn, subject string) (rows []Row, err error) {
	results, err := conn.PgConn().Exec(ctx, "SHOW "+subject).ReadAll()
	for _, result := range results {
		for _, values := range result.Rows {
			row := Row{}
			for n, field := range result.FieldDescriptions[:min(len(values), len(result.FieldDescriptions))] {
				row[field.Name] = string(values[n])
			}
			rows = append(rows, row)
		}
	}
	return rows, err
}

func stateOf(shown map[string][]Row) State {
	state := State{Settings: map[string]string{}, KnowsPause: shown["STATE"] != nil, Clients: clientsOf(shown["CLIENTS"], shown["SERVERS"])}
	for _, row := range shown["POOLS"] {
		if row["database"] != admin {
			state.Pools = append(state.Pools, row)
		}
	}
	for _, row := range shown["DATABASES"] {
		if row["name"] != admin {
			state.Databases = append(state.Databases, row)
		}
	}
	for _, row := range shown["CONFIG"] {
		state.Settings[row["key"]] = row["value"]
	}
	for _, row := range shown["STATE"] {
		state.Paused = state.Paused || (row["key"] == "active" && row["value"] == "no")
	}
	return state
}

func clientsOf(clients, servers []Row) (all []Client) {
	backends := map[string]int{}
	for _, server := range servers {
		backends[server["ptr"]] = server.Int("remote_pid")
	}
	// The times are in PgBouncer's zone. The latest is that of our own request.
	var now time.Time
	for _, row := range clients {
		if at := row.time("request_time"); at.After(now) {
			now = at
		}
	}
	for n, row := range clients {
		if row["database"] == admin {
			continue
		}
		client := Client{ServerPID: backends[row["link"]], Session: database.Session{
			ID: int64(n + 1), User: row["user"], Database: row["database"], Application: row["application_name"], State: database.Idle,
			Age: now.Sub(row.time("connect_time")), For: now.Sub(row.time("request_time")), ClientPID: row.Int("remote_pid"),
			Address: database.AddressOf(row["addr"], row.Int("port")),
		}}
		switch {
		case strings.HasPrefix(row["state"], "waiting"):
			client.State = database.Queued
		case row["link"] != "":
			client.State = database.Unknown
		}
		all = append(all, client)
	}
	return all
}

// time reads a column such as "2025-03-01 12:00:00 CET", without its zone.
func (r Row) time(column string) time.Time {
	text := r[column]
	at, _ := time.Parse(time.DateTime, text[:min(len(text), len(time.DateTime))]) // What cannot be read counts as long ago.
	return at
}

// Served returns the client that each backend in PostgreSQL serves.
func Served(access database.Access) (map[int]database.Session, error) {
	state, err := Read(access.WithEntry(Dialect))
	served := map[int]database.Session{}
	for _, client := range state.Clients {
		if client.ServerPID != 0 {
			served[client.ServerPID] = client.Session
		}
	}
	return served, err
}
