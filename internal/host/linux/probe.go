//go:build linux

package linux

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"hermes-sre/internal/host"
)

const (
	defaultProbeTimeout = 5 * time.Second
	maxRedirects        = 10
	maxProbeDetail      = 400
)

// Probe implements host.Network. It speaks HTTP/1.1 on a connection of its own, so it knows which stage failed.
func (m *Machine) Probe(ctx context.Context, probe host.Probe) host.ProbeResult {
	began := time.Now()
	attempt := probeAttempt{Probe: probe}
	attempt.cookies, _ = cookiejar.New(nil) // it never fails
	if probe.Trial {
		addresses, _ := m.Addresses() // loopback is left
		attempt.own = addresses.Own
	}
	limited, cancel := context.WithTimeout(ctx, attempt.timeout())
	defer cancel()
	failure, err := attempt.run(limited)
	if failure != "" && callerGaveUp(ctx) { // that says nothing about the service
		failure, err = host.NotTried, cmp.Or(ctx.Err(), context.DeadlineExceeded)
	}
	result := attempt.result
	result.Failure, result.Took = failure, time.Since(began)
	if !attempt.streamBegan.IsZero() {
		result.Took = attempt.streamBegan.Sub(began)
	}
	if err != nil {
		result.Detail = err.Error()[:min(len(err.Error()), maxProbeDetail)]
	}
	return result
}

// callerGaveUp also reads the deadline, which a socket can notice before the context does.
func callerGaveUp(ctx context.Context) bool {
	deadline, has := ctx.Deadline()
	return ctx.Err() != nil || has && !time.Now().Before(deadline)
}

type probeAttempt struct {
	host.Probe
	result host.ProbeResult
	// cookies last for one probe, since a site may redirect until it gets one back.
	cookies http.CookieJar
	first   hop
	next    *hop
	// streamBegan is set for an answer that is not meant to end.
	streamBegan time.Time
	// own holds the addresses to which a trial may connect, besides loopback.
	own []netip.Addr
}

// hop is one request of a probe.
type hop struct {
	target  *url.URL
	address string // to connect to
	// trusted says that it may carry the probe's own headers.
	trusted bool
}

func (a *probeAttempt) timeout() time.Duration { return cmp.Or(a.Timeout, defaultProbeTimeout) }

// run follows redirects on the same host, since whatever sends them often outlives the site behind it.
func (a *probeAttempt) run(ctx context.Context) (host.ProbeFailure, error) {
	target, address, err := parseTarget(a.URL)
	if err != nil {
		return host.NotTried, err
	}
	target.Host = cmp.Or(a.Host, target.Host)
	a.first = hop{target: target, address: address, trusted: true}
	failure, err := a.request(ctx, a.first)
	for failure == "" && a.next != nil {
		if a.result.Redirects == maxRedirects {
			return host.BrokenReply, errors.New("it redirects in a loop")
		}
		before, next := a.result, *a.next
		a.next, a.result = nil, host.ProbeResult{Redirects: before.Redirects + 1, Certificate: before.Certificate}
		failure, err = a.request(ctx, next)
		// A server that sends every client to HTTPS may leave TLS to a load balancer, which an address does not lead to.
		byAddress := a.Host != "" || !host.IsSiteName(next.target.Hostname())
		endsElsewhere := failure == host.Refused && next.target.Scheme == "https" && next.target.Port() == "" && byAddress
		if endsElsewhere && a.Status == 0 && a.ExpectBody == "" {
			a.result = before
			return "", nil
		}
	}
	return failure, err
}

// tlsConfig judges a certificate in full unless the probe asked for plain HTTP. Its owner then had no reason to give it
// the site's name or a CA file, so only an expired certificate of a named site counts.
func (a *probeAttempt) tlsConfig(name string, trusted *x509.CertPool) *tls.Config {
	config := &tls.Config{ServerName: name, RootCAs: trusted, MinVersion: tls.VersionTLS12}
	if !a.AnyCertificate && (a.first.target.Scheme == "https" || trusted != nil) {
		return config
	}
	config.InsecureSkipVerify = true //nolint:gosec // the probe asks for that, or has just gone to this host in the clear
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if chain := state.PeerCertificates; host.IsSiteName(name) && time.Now().After(chain[0].NotAfter) {
			expired := x509.CertificateInvalidError{Cert: chain[0], Reason: x509.Expired}
			return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: expired}
		}
		return nil
	}
	return config
}

// request makes one connection, and at most one request on it.
func (a *probeAttempt) request(ctx context.Context, to hop) (_ host.ProbeFailure, err error) {
	target := to.target
	var trusted *x509.CertPool
	if target.Scheme == "https" && a.CAFile != "" {
		trusted, err = readAuthorities(a.CAFile)
		if err != nil {
			return host.NotTried, err
		}
	}
	var dialer net.Dialer
	if target.Scheme == "tcp" {
		dialer.Control = knockOnly
	}
	if a.Trial {
		dialer.Control = a.refuseOtherMachines
	}
	conn, err := dialer.DialContext(ctx, "tcp", to.address)
	if err != nil {
		if failed := new(net.OpError); errors.As(err, &failed) {
			a.result.Address = addrPortOf(failed.Addr)
		}
		return dialFailure(err), err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	a.result.Address = addrPortOf(conn.RemoteAddr())

	switch target.Scheme {
	case "tcp":
		return "", nil
	case "http":
		return a.exchange(conn, to)
	}
	secured := tls.Client(conn, a.tlsConfig(target.Hostname(), trusted))
	err = secured.Handshake()
	if rejected := new(tls.CertificateVerificationError); errors.As(err, &rejected) {
		a.result.Certificate = describeCertificate(rejected.UnverifiedCertificates)
		return host.BadCertificate, rejected.Err
	}
	a.result.Certificate = describeCertificate(secured.ConnectionState().PeerCertificates)
	if err != nil {
		return replyFailure(err), err
	}
	return a.exchange(secured, to)
}

// refuseOtherMachines judges the address that a name was resolved to, so a second lookup cannot lead elsewhere.
func (a *probeAttempt) refuseOtherMachines(_, address string, _ syscall.RawConn) error {
	resolved, _ := netip.ParseAddrPort(address)
	if to := resolved.Addr().Unmap(); !to.IsLoopback() && !to.IsUnspecified() && !slices.Contains(a.own, to) {
		return host.ErrNotThisMachine
	}
	return nil
}

// parseTarget never quotes the URL, which may hold a password or a token.
func parseTarget(raw string) (target *url.URL, address string, err error) {
	defaultPorts := map[string]string{"http": "80", "https": "443", "tcp": ""}
	target, err = url.Parse(raw)
	if err == nil {
		fallback, known := defaultPorts[target.Scheme]
		port := cmp.Or(target.Port(), fallback)
		if n := number(port); known && target.Hostname() != "" && n > 0 && n < 1<<16 {
			return target, net.JoinHostPort(target.Hostname(), port), nil
		}
	}
	return nil, "", errors.New("expected a URL such as http://host/path, https://host/path or tcp://host:port")
}

func readAuthorities(file string) (*x509.CertPool, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("read the CA file: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("the CA file %s holds no PEM certificate", file)
	}
	return pool, nil
}

func dialFailure(err error) host.ProbeFailure {
	switch {
	case errors.Is(err, host.ErrNotThisMachine):
		return host.NotTried
	// The resolver keeps only the text of its error.
	case isAny(err, unix.ENFILE, unix.ENOMEM, unix.ENOBUFS), strings.Contains(err.Error(), unix.EMFILE.Error()):
		return host.NotTried
	case errors.As(err, new(*net.DNSError)):
		return host.NameUnresolved
	case isAny(err, unix.ECONNREFUSED):
		return host.Refused
	case isAny(err, unix.ECONNRESET):
		return host.BrokenReply
	case isAny(err, unix.EADDRNOTAVAIL, unix.EADDRINUSE):
		return host.NoLocalPort
	case timedOut(err):
		return host.ConnectTimeout
	}
	return host.NoRoute
}

func replyFailure(err error) host.ProbeFailure {
	if timedOut(err) {
		return host.ReplyTimeout
	}
	return host.BrokenReply
}

func timedOut(err error) bool {
	var failure net.Error
	return errors.As(err, &failure) && failure.Timeout()
}

func addrPortOf(address net.Addr) netip.AddrPort {
	if tcp, ok := address.(*net.TCPAddr); ok {
		return endpoint(tcp.IP, uint16(tcp.Port))
	}
	return netip.AddrPort{}
}

func describeCertificate(chain []*x509.Certificate) *host.Certificate {
	if len(chain) == 0 {
		return nil
	}
	leaf := chain[0]
	names := slices.Clone(leaf.DNSNames)
	for _, address := range leaf.IPAddresses {
		names = append(names, address.String())
	}
	if len(names) == 0 && leaf.Subject.CommonName != "" {
		names = []string{leaf.Subject.CommonName}
	}
	return &host.Certificate{Names: names, NotBefore: leaf.NotBefore, NotAfter: leaf.NotAfter}
}
