// Package fleettest gives a test a fleet on a real PostgreSQL.
package fleettest

import (
	"context"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"

	"hermes-sre/internal/config"
	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/incident"
)

// Database is the name of the fleet's database.
const Database = "fleet"

// Fleet is a database whose administrator is no superuser, as on a managed server.
type Fleet struct {
	*Server
	AdminURL config.Secret
	Admin    *fleet.DB
}

// Empty starts a server with a database in which `fleet init` has not run.
func Empty(t testing.TB, settings ...string) *Fleet {
	t.Helper()
	f := &Fleet{Server: StartServer(t, settings...)}
	f.Exec("postgres", "CREATE ROLE admin LOGIN CREATEROLE PASSWORD 'Adm1n-passw0rd'", "CREATE DATABASE "+Database+" OWNER admin")
	f.AdminURL = config.Secret(fmt.Sprintf("postgres://admin:Adm1n-passw0rd@127.0.0.1:%d/%s?sslmode=disable", f.Port, Database))
	f.Admin = f.Open(f.AdminURL)
	return f
}

// New starts a server with the schema in place. That takes a second or two, so related checks should share one.
func New(t testing.TB, settings ...string) *Fleet {
	t.Helper()
	f := Empty(t, settings...)
	_, err := f.Admin.Init(t.Context())
	check(t, err)
	return f
}

// Open returns a connection that ends with the test.
func (f *Fleet) Open(url config.Secret) *fleet.DB {
	f.t.Helper()
	db, err := fleet.OpenURL(url)
	check(f.t, err)
	f.t.Cleanup(db.Close)
	return db
}

// Add makes a member, and returns its URL.
func (f *Fleet) Add(host string) config.Secret {
	f.t.Helper()
	url, _, err := f.Admin.Add(f.t.Context(), host)
	check(f.t, err)
	return url
}

// Put stores incidents as if the host had recorded and copied them.
func (f *Fleet) Put(host string, incidents ...*incident.Incident) {
	f.t.Helper()
	batch := &pgx.Batch{}
	for _, i := range incidents {
		own := *i
		own.Host = host
		_, err := fleet.Queue(batch, host, "", &own)
		check(f.t, err)
	}
	check(f.t, f.Admin.Do(f.t.Context(), func(ctx context.Context, conn *pgx.Conn) error { return conn.SendBatch(ctx, batch).Close() }))
}
