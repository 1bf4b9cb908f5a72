package config

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"hermes-sre/internal/host"
	"hermes-sre/internal/text/lazyregexp"
)

// Probe is an address that must answer.
type Probe struct {
	URL  string `yaml:"url"`
	Name string `yaml:"name"`
	Host string `yaml:"host"`
	// Headers are as written: $NAME stands for a secret.
	Headers        map[string]string `yaml:"headers"`
	Timeout        Seconds           `yaml:"timeout_seconds"`
	MaxSeconds     Seconds           `yaml:"max_seconds"`
	CAFile         string            `yaml:"ca_file"`
	AnyCertificate bool              `yaml:"any_certificate"`
	ExpectStatus   int               `yaml:"expect_status"`
	ExpectBody     string            `yaml:"expect_body"`
	RejectBody     string            `yaml:"reject_body"`

	// Discovered marks a site that was found in a web server's config.
	Discovered bool `yaml:"-"`

	// Lookup gives the values of the variables in Headers. Load sets it.
	Lookup Secrets `yaml:"-" json:"-"`
}

// DefaultProbeTimeout applies to a probe that names none.
const DefaultProbeTimeout Seconds = 5

func (p *Probe) setDefaults() { p.Timeout = DefaultProbeTimeout }

const (
	longestProbe     = 600 // seconds
	longestProbeName = 80
)

// Request converts the probe into a request for the host. It must not be sent while a secret is missing.
func (p Probe) Request() host.Probe {
	request := host.Probe{
		URL: p.URL, Host: p.Host, Timeout: p.Timeout.Duration(), CAFile: p.CAFile, AnyCertificate: p.AnyCertificate,
		StaysOnPort: p.Discovered, Status: p.ExpectStatus, ExpectBody: p.ExpectBody, RejectBody: p.RejectBody,
	}
	if len(p.Headers) > 0 {
		request.Headers = host.Headers{}
	}
	for name, value := range p.Headers {
		request.Headers[name] = headerVariable.ReplaceAllStringFunc(value, func(written string) string {
			if written == "$$" {
				return "$"
			}
			return p.secret(strings.Trim(written, "${}")).Reveal()
		})
	}
	return request
}

// headerVariable matches $NAME, ${NAME}, and the $$ that stands for a dollar sign.
var headerVariable = lazyregexp.New(`\$(\$|[A-Za-z_]\w*|\{[A-Za-z_]\w*\})`)

func (p Probe) secret(variable string) Secret {
	if p.Lookup == nil {
		return ""
	}
	return p.Lookup(variable)
}

func (p Probe) variables() (names []string) {
	for _, value := range p.Headers {
		for _, written := range headerVariable.FindAllString(value, -1) {
			if written != "$$" {
				names = append(names, strings.Trim(written, "${}"))
			}
		}
	}
	slices.Sort(names)
	return names
}

// Secrets returns the values that the headers take from variables.
func (p Probe) Secrets() (values []Secret) {
	for _, variable := range p.variables() {
		values = append(values, p.secret(variable))
	}
	return values
}

// CheckSecrets names a variable that a header needs and that has no value.
func (p Probe) CheckSecrets() error {
	for _, variable := range p.variables() {
		if p.secret(variable) == "" {
			return fmt.Errorf("$%s is not set in %s, or this user may not read that file", variable, SecretsFileName)
		}
	}
	return nil
}

// loadProbeSecrets reads the secrets only if a header needs one, and warns of those that are missing.
func (c *Config) loadProbeSecrets() []Problem {
	if !slices.ContainsFunc(c.Probes, func(p Probe) bool { return len(p.variables()) > 0 }) {
		return nil
	}
	r := &Report{file: c.Path, lines: c.lines}
	secrets, _ := c.LoadSecrets() // what cannot be read leaves a variable unset
	for i := range c.Probes {
		c.Probes[i].Lookup = secrets
		if err := c.Probes[i].CheckSecrets(); err != nil {
			r.Warn(Item("probes", i)+".headers", "cannot be sent: %v; add the variable there, or write $$ for a dollar sign", err)
		}
	}
	return r.problems
}

// normalise accepts the host where curl has it, among the headers. It drops the line break that ends a block of YAML,
// and gives a probe that may be slow the time to show it.
func (p *Probe) normalise(r *Report, setting string) {
	for name, value := range p.Headers {
		if strings.EqualFold(name, "Host") && (p.Host == "" || p.Host == value) {
			p.Host = value
			delete(p.Headers, name)
		}
	}
	p.Name, p.Host = strings.TrimSpace(p.Name), strings.ToLower(strings.TrimSpace(p.Host))
	p.ExpectBody, p.RejectBody = strings.TrimRight(p.ExpectBody, "\n"), strings.TrimRight(p.RejectBody, "\n")
	if r.lines[setting+".timeout_seconds"] == 0 {
		p.Timeout = max(p.Timeout, min(2*p.MaxSeconds, longestProbe))
	}
	p.addScheme(r, setting+".url")
}

// httpSettings lists those of the probe's settings that mean nothing to a TCP probe.
func (p Probe) httpSettings() (keys []string) {
	for key, given := range map[string]bool{
		"host": p.Host != "", "headers": len(p.Headers) > 0,
		"expect_status": p.ExpectStatus != 0, "expect_body": p.ExpectBody != "", "reject_body": p.RejectBody != "",
	} {
		if given {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// validateProbes never shows a URL or a header's value, which may hold a password or a token.
func (c *Config) validateProbes(r *Report) {
	for i, probe := range c.Probes {
		setting := Item("probes", i)
		sameRequest := slices.IndexFunc(c.Probes, func(other Probe) bool {
			return other.URL == probe.URL && other.Host == probe.Host && other.Name == probe.Name && maps.Equal(other.Headers, probe.Headers)
		})
		sameName := slices.IndexFunc(c.Probes, func(other Probe) bool { return other.Name == probe.Name })
		switch complaint := urlComplaint(probe.URL); {
		case complaint != "":
			r.Fail(setting+".url", "%s", complaint)
		case sameRequest < i:
			r.Fail(setting+".url", "is the same as on line %d; keep one of them", r.lineOf(Item("probes", sameRequest)+".url"))
		case sameName < i && probe.Name != "":
			r.Fail(setting+".name", "is the same as on line %d; give each probe its own", r.lineOf(Item("probes", sameName)+".name"))
		}
		probe.validateRequest(r, setting)
		probe.validateExpectations(r, setting)
	}
}

var hostHeader = lazyregexp.New(`^([\w.-]+|\[[\da-f:]+])(:\d{1,5})?$`)

func (p Probe) validateRequest(r *Report, setting string) {
	if len(p.Name) > longestProbeName || strings.ContainsFunc(p.Name, unicode.IsControl) {
		r.Fail(setting+".name", "must be one line of at most %d characters, such as shop", longestProbeName)
	}
	if p.Host != "" && !hostHeader.MatchString(p.Host) {
		r.Fail(setting+".host", "must be a name such as shop.example, in ASCII and with no scheme or path")
	}
	for _, name := range slices.Sorted(maps.Keys(p.Headers)) {
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			r.Fail(setting+".headers", `has a name with a space or a sign in it; write each header as "Name: value", with a space after the colon`)
		case strings.EqualFold(name, "Host"):
			r.Fail(setting+".headers", "names another Host than the setting host; keep one of them")
		case !httpguts.ValidHeaderFieldValue(strings.TrimSpace(p.Headers[name])):
			r.Fail(tableEntry(setting+".headers", name), "has a line break or a control character; write the value on one line")
		}
	}
	if p.CAFile != "" {
		r.Check(setting+".ca_file", p.CAFile, Absolute)
	}
	if strings.HasPrefix(p.URL, "tcp:") {
		for _, key := range p.httpSettings() {
			r.Fail(setting+"."+key, "needs an http or https probe; remove it")
		}
	}
}

func (p Probe) validateExpectations(r *Report, setting string) {
	r.Between(setting+".timeout_seconds", float64(p.Timeout), shortestWait, longestProbe)
	if p.MaxSeconds != 0 {
		r.Between(setting+".max_seconds", float64(p.MaxSeconds), shortestWait, longestProbe)
	}
	if p.MaxSeconds >= p.Timeout && p.MaxSeconds > 0 {
		r.Fail(setting+".max_seconds", "must be less than timeout_seconds, which is %g; raise that too", p.Timeout)
	}
	if p.ExpectStatus != 0 {
		r.Between(setting+".expect_status", float64(p.ExpectStatus), 100, 599)
	}
	if p.RejectBody != "" && strings.Contains(p.ExpectBody, p.RejectBody) {
		r.Fail(setting+".reject_body", "is a part of expect_body, so no page could pass; change one of them")
	}
}

func urlComplaint(address string) string {
	if address == "" {
		return `is missing; each probe needs one, such as "http://127.0.0.1/health"`
	}
	if scheme, _, _ := strings.Cut(address, "://"); !slices.Contains([]string{"http", "https", "tcp"}, scheme) {
		return "must start with http://, https:// or tcp://"
	}
	parsed, err := url.Parse(address)
	if err != nil || strings.ContainsFunc(address, unicode.IsSpace) {
		return "is not a valid URL; check the port, and percent-encode spaces and special characters"
	}
	port, err := strconv.ParseUint(parsed.Port(), 10, 16)
	switch {
	case parsed.Hostname() == "":
		return "has no host; write one after the //, such as 127.0.0.1"
	case parsed.Port() == "" && parsed.Scheme == "tcp":
		return "needs a port, as in tcp://127.0.0.1:5432"
	case parsed.Port() != "" && (err != nil || port == 0):
		return "must have a port between 1 and 65535"
	case parsed.Scheme == "tcp" && (strings.Trim(parsed.Path, "/") != "" || parsed.RawQuery != "" || parsed.User != nil):
		return "can have only a host and a port after tcp://"
	}
	return ""
}
