package redis

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/gomodule/redigo/redis"

	"hermes-sre/internal/host"
)

// maxCredentialBytes allows for a whole bundle of authorities.
const maxCredentialBytes = 1 << 20

// client logs in to one server. Each of its methods takes a fresh connection, so it holds none of the server's client slots.
type client struct {
	Access
	files host.Files
	// password is from the server's own config, and stands in for a PasswordFile.
	password string
}

func (c client) info(conn net.Conn) (info, error) {
	session, err := c.login(conn)
	if err != nil {
		return info{}, err
	}
	defer session.Close()
	text, err := redis.String(session.Do("INFO", "default"))
	return parseInfo(text), err
}

// flush empties one database. The server frees the memory in the background, and goes on answering.
func (c client) flush(conn net.Conn, database int) error {
	session, err := c.login(conn)
	if err != nil {
		return err
	}
	defer session.Close()
	// A server in a cluster has only the first database, and an account may lack the right to SELECT.
	if database != 0 {
		if _, err := session.Do("SELECT", database); err != nil {
			return err
		}
	}
	_, err = session.Do("FLUSHDB", "ASYNC")
	return err
}

func (c client) login(conn net.Conn) (redis.Conn, error) {
	if c.usesTLS() {
		settings, err := c.tlsConfig()
		if err != nil {
			return nil, err
		}
		conn = tls.Client(conn, settings)
	}
	session := redis.NewConn(newBoundedConn(conn), 0, 0)
	password := c.password
	if c.PasswordFile != "" {
		text, err := c.read("password_file", c.PasswordFile)
		if err != nil {
			return nil, err
		}
		password = strings.TrimSpace(string(text))
	}
	if password == "" {
		return session, nil
	}
	credentials := []any{password}
	if c.User != "" {
		credentials = []any{c.User, credentials[0]}
	}
	_, err := session.Do("AUTH", credentials...)
	if reply, refused := errors.AsType[redis.Error](err); refused && !saysNoSlot.MatchString(string(reply)) {
		// A server on which AUTH is renamed quotes the password in its reply.
		code, _, _ := strings.Cut(string(reply), " ")
		return nil, fmt.Errorf("it refuses the login (%s)", code)
	}
	return session, err
}

func (c client) tlsConfig() (*tls.Config, error) {
	settings := &tls.Config{ServerName: cmp.Or(c.ServerName, endpointOf(c.Address).Host()), MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		authorities, err := c.read("ca_file", c.CAFile)
		if err != nil {
			return nil, err
		}
		settings.RootCAs = x509.NewCertPool()
		if !settings.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.New("its ca_file holds no PEM certificate")
		}
	}
	if c.CertFile == "" {
		return settings, nil
	}
	certificate, err := c.read("cert_file", c.CertFile)
	if err != nil {
		return nil, err
	}
	key, err := c.read("key_file", cmp.Or(c.KeyFile, c.CertFile))
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, fmt.Errorf("its cert_file and key_file: %w", err)
	}
	settings.Certificates = []tls.Certificate{pair}
	return settings, nil
}

func (c client) read(setting, file string) ([]byte, error) {
	data, _, err := host.ReadStart(c.files, file, maxCredentialBytes)
	if err != nil {
		return nil, fmt.Errorf("its %s: %w", setting, err)
	}
	return data, nil
}
