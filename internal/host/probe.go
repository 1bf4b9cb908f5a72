package host

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

// ProbeAgent is a part of every probe's User-Agent, so that an access log tells probes from visitors.
const ProbeAgent = "hermes-sre"

// Probe is one GET request. It follows redirects on the same host, unless Status is that of the redirect, and uses no proxy.
type Probe struct {
	URL string // http://, https:// or tcp://host:port
	// Host replaces the URL's host in the Host header and in TLS. The URL still says where to connect.
	Host    string
	Headers Headers
	Timeout time.Duration
	CAFile  string
	// AnyCertificate accepts a certificate from any issuer and for any name. An expired one of a named site still fails.
	AnyCertificate bool
	// StaysOnPort takes a redirect to another port or scheme as the answer.
	StaysOnPort bool
	// Trial marks a request that somebody asked for. It connects only to this machine, follows no redirect, and measures any body.
	Trial bool

	Status int // the status to expect; zero accepts any below 400
	// AcceptsRefusal lets any status below 500 pass.
	AcceptsRefusal bool
	// NeedsContent fails a 200 with an empty body.
	NeedsContent           bool
	ExpectBody, RejectBody string
}

// ErrNotThisMachine is why a trial is not sent to an address.
var ErrNotThisMachine = errors.New("that address is not this host's")

// Headers may hold secrets, so they print as a mask.
type Headers map[string]string

// Format implements fmt.Formatter.
func (h Headers) Format(out fmt.State, _ rune) { _, _ = fmt.Fprintf(out, "<%d headers>", len(h)) }

// HostName is the name that the server is asked for, without a port.
func (p Probe) HostName() string {
	if p.Host != "" {
		return (&url.URL{Host: p.Host}).Hostname()
	}
	address, err := url.Parse(p.URL)
	if err != nil {
		return ""
	}
	return address.Hostname()
}

// IsSiteName tells a name that visitors use from an address, for which no certificate would be issued.
func IsSiteName(name string) bool {
	_, err := netip.ParseAddr(name)
	return err != nil && name != "localhost" && name != ""
}

// JudgeStatus says what is wrong with the status of the last answer, if anything.
func (p Probe) JudgeStatus(status, redirects int) error {
	sentToLogin := redirects > 0 && (status == http.StatusUnauthorized || status == http.StatusForbidden)
	switch {
	case p.Status != 0 && status != p.Status:
		return fmt.Errorf("answered %d; expected %d", status, p.Status)
	case p.Status != 0, status < http.StatusBadRequest, sentToLogin, p.AcceptsRefusal && status < http.StatusInternalServerError:
		return nil
	}
	return fmt.Errorf("answered %d", status)
}

// JudgeBody says what is wrong with the start of the last answer's body, if anything. The error never quotes the body.
func (p Probe) JudgeBody(status int, body []byte) (ProbeFailure, error) {
	switch {
	case IsBlank(body) && (p.ExpectBody != "" || (p.NeedsContent && status == http.StatusOK)):
		return EmptyBody, errors.New("an empty page")
	case p.RejectBody != "" && bytes.Contains(body, []byte(p.RejectBody)):
		return WrongBody, fmt.Errorf("a page that has %q", p.RejectBody)
	case !bytes.Contains(body, []byte(p.ExpectBody)):
		return WrongBody, fmt.Errorf("a page that lacks %q", p.ExpectBody)
	}
	return "", nil
}

// IsBlank reports whether a body shows nothing. A script that has died often leaves a line break or a byte order mark.
func IsBlank(body []byte) bool { return len(bytes.Trim(body, " \t\r\n\ufeff")) == 0 }

// ProbeFailure is the stage at which a probe failed.
type ProbeFailure string

// The ways in which a probe fails.
const (
	NameUnresolved ProbeFailure = "name_unresolved"
	NoRoute        ProbeFailure = "no_route"
	Refused        ProbeFailure = "refused"
	ConnectTimeout ProbeFailure = "connect_timeout"
	NoLocalPort    ProbeFailure = "no_local_port"
	BadCertificate ProbeFailure = "bad_certificate"
	ReplyTimeout   ProbeFailure = "reply_timeout" // connected, and then nothing came
	BrokenReply    ProbeFailure = "broken_reply"  // reset, closed early, or another protocol
	BadStatus      ProbeFailure = "bad_status"
	EmptyBody      ProbeFailure = "empty_body"
	WrongBody      ProbeFailure = "wrong_body" // it lacks the expected text, or has the rejected one
	// NotTried means that the probe itself could not run, for want of its CA file, a secret or a descriptor.
	NotTried ProbeFailure = "not_tried"
)

// ProbeResult has an empty Failure when all is well.
type ProbeResult struct {
	Failure     ProbeFailure
	Detail      string         // the error, without the URL
	Address     netip.AddrPort // the one that answered, or else the first one tried
	Status      int
	Redirects   int           // how many were followed; the other fields describe the last request
	HasContent  bool          // the body is more than white space; the body itself is never kept
	Took        time.Duration // for a stream, until it began
	Certificate *Certificate  // as served, whether or not it was trusted
	// Only a trial sets these. Partial means that the body goes on beyond Size, and Location is where a redirect leads.
	Size     int64
	Partial  bool
	Location string
}

// HasBadPage reports whether the server answered, with a body that is empty or wrong.
func (r ProbeResult) HasBadPage() bool { return r.Failure == EmptyBody || r.Failure == WrongBody }

// Certificate is the part of an X.509 certificate that a diagnosis needs.
type Certificate struct {
	Names               []string // its DNS names and addresses, or else its common name
	NotBefore, NotAfter time.Time
}
