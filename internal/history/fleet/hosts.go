package fleet

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"

	"hermes-sre/internal/config"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

// connectionsPerHost leaves room for reports beside the watchdog's connection, and keeps one host from taking them all.
const connectionsPerHost = 20

var hostName = lazyregexp.New(`^[0-9A-Za-z_][0-9A-Za-z_.-]{0,252}$`)

// CheckHostName says why a name cannot be that of a member.
func CheckHostName(name string) error {
	if !hostName.MatchString(name) {
		return fmt.Errorf("%q cannot name a host; give its host_name, of up to 253 letters, digits, dots, hyphens and underscores",
			redact.Clean(name, 80))
	}
	return nil
}

// Roles belong to the whole server, and have at most 63 bytes. The hash keeps those of two fleets, or two long names, apart.
func hostRole(database, host string) string {
	return fmt.Sprintf("hermes_%.40s_%.6x", strings.NewReplacer(".", "_", "-", "_").Replace(strings.ToLower(host)), hashOf(database, host))
}

func groupRole(database string) string { return fmt.Sprintf("hermes_hosts_%.6x", hashOf(database)) }

func hashOf(parts ...string) []byte {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return sum[:]
}

// Add makes a role that can write only the host's rows, and returns its URL. A host that is a member already gets a new password.
func (db *DB) Add(ctx context.Context, host string) (address config.Secret, wasMember bool, err error) {
	if err := CheckHostName(host); err != nil {
		return "", false, err
	}
	password := rand.Text()
	verifier, err := scramVerifier(password)
	if err != nil {
		return "", false, err
	}
	err = db.administer(ctx, func(ctx context.Context, tx pgx.Tx) error {
		var database string
		var exists bool
		if err := tx.QueryRow(ctx, "SELECT current_database()").Scan(&database); err != nil {
			return err
		}
		role := hostRole(database, host)
		err := tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_roles WHERE rolname = $1), "+
			"EXISTS (SELECT FROM hermes_sre.hosts WHERE name = $2)", role, host).Scan(&exists, &wasMember)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, roleScript(role, groupRole(database), host, verifier, exists)); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, "INSERT INTO hermes_sre.hosts (name, role) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET role = $2",
			host, role)
		if err != nil {
			return err
		}
		address, err = db.urlOf(role, password)
		return err
	})
	return address, wasMember, err
}

// roleScript can take no parameters. The host's name has been checked, and all else was made here.
func roleScript(role, group, host, verifier string, exists bool) string {
	verb := "CREATE"
	if exists {
		verb = "ALTER"
	}
	return fmt.Sprintf(`%[1]s ROLE %[2]s LOGIN CONNECTION LIMIT %[3]d PASSWORD '%[4]s';
		GRANT %[5]s TO %[2]s;
		COMMENT ON ROLE %[2]s IS 'hermes-sre host %[6]s';
		ALTER ROLE %[2]s SET statement_timeout = %[7]d;
		ALTER ROLE %[2]s SET idle_in_transaction_session_timeout = %[8]d;
		ALTER ROLE %[2]s SET tcp_keepalives_idle = 60;
		ALTER ROLE %[2]s SET jit = off`,
		verb, role, connectionsPerHost, verifier, group, host, queryTimeout.Milliseconds(), stepTimeout.Milliseconds())
}

// scramVerifier hashes a password as the server stores it (RFC 5803), so that the password reaches neither the server nor its log.
func scramVerifier(password string) (string, error) {
	const iterations = 4096
	salt := []byte(rand.Text())[:16]
	salted, err := pbkdf2.Key(sha256.New, password, salt, iterations, sha256.Size)
	sign := func(text string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(text))
		return mac.Sum(nil)
	}
	stored, encode := sha256.Sum256(sign("Client Key")), base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", iterations, encode(salt), encode(stored[:]), encode(sign("Server Key"))), err
}

// urlOf keeps the administrator's address and options, and none of the credentials.
func (db *DB) urlOf(role, password string) (config.Secret, error) {
	address, err := url.Parse(db.url.Reveal())
	if err != nil {
		return "", errBadURL
	}
	options := address.Query()
	for _, own := range []string{"user", "password", "passfile", "sslcert", "sslkey", "sslpassword", "dbname"} {
		options.Del(own)
	}
	address.User, address.Path = url.UserPassword(role, password), "/"+cmp.Or(db.settings.Database, db.settings.User)
	address.RawQuery = strings.NewReplacer("+", "%20", "%2F", "/").Replace(options.Encode())
	return config.Secret(address.String()), nil
}

// Remove drops a host's role and its heartbeat. Its incidents stay, and those that were open are closed.
func (db *DB) Remove(ctx context.Context, host string) error {
	if err := CheckHostName(host); err != nil {
		return err
	}
	return db.administer(ctx, func(ctx context.Context, tx pgx.Tx) error {
		var role, database string
		err := tx.QueryRow(ctx, "DELETE FROM hermes_sre.hosts WHERE name = $1 RETURNING role, current_database()", host).
			Scan(&role, &database)
		if errors.Is(err, pgx.ErrNoRows) {
			return fmt.Errorf("%s is not in the fleet; `hermes-sre fleet status` lists the hosts", host)
		} else if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, closeOpenRows, host); err != nil {
			return err
		}
		return dropRole(ctx, tx, pgx.Identifier{role}.Sanitize(), groupRole(database))
	})
}

// dropRole also takes all rights from a session that is still open. A role that owns something, if only a temporary
// table, cannot be dropped, and is disabled instead.
func dropRole(ctx context.Context, tx pgx.Tx, role, group string) error {
	err := pgx.BeginFunc(ctx, tx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, "DROP ROLE IF EXISTS "+role)
		return err
	})
	if hasCode(err, ownsObjects) {
		_, err = tx.Exec(ctx, fmt.Sprintf("ALTER ROLE %[1]s NOLOGIN; REVOKE %[2]s FROM %[1]s", role, group))
	}
	return err
}

func (db *DB) administer(ctx context.Context, change func(context.Context, pgx.Tx) error) error {
	return needsAdministrator(db.Do(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return change(ctx, tx) })
	}))
}

// IsLocal reports whether the URL names the server by a socket or a loopback address, which no other host can use.
func (db *DB) IsLocal() bool {
	address, _ := netip.ParseAddr(db.settings.Host)
	return address.IsLoopback() || db.settings.Host == "localhost" || strings.HasPrefix(db.settings.Host, "/")
}

// VerifiesServer reports whether the URL insists on TLS with a certificate that can be trusted.
func (db *DB) VerifiesServer() bool {
	tls := db.settings.TLSConfig
	return tls != nil && (!tls.InsecureSkipVerify || tls.VerifyPeerCertificate != nil)
}

// Identify returns an error unless the URL is the one that Add made for the host, and the database takes writes.
func (db *DB) Identify(ctx context.Context, host string) error {
	return db.Do(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		var name string
		var readOnly bool
		err := conn.QueryRow(ctx, "SELECT name, current_setting('transaction_read_only')::boolean "+
			"FROM hermes_sre.hosts WHERE role = current_user").Scan(&name, &readOnly)
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			return fmt.Errorf("%s is not a host's URL; use the one that `hermes-sre fleet add %s` prints", config.FleetURLVariable, host)
		case err == nil && name != host:
			return fmt.Errorf("%s is the URL of %s, and this host is %s; "+
				"use the one that `hermes-sre fleet add %[3]s` prints, or set host_name",
				config.FleetURLVariable, Line(name), host)
		case readOnly:
			_ = conn.Close(ctx) // a new connection may find the primary
			return fmt.Errorf("it is read-only; %s must lead to a primary that takes writes", config.FleetURLVariable)
		}
		return err
	})
}
