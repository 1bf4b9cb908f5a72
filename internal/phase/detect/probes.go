package detect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

// Probe is a request and what came of it.
type Probe struct {
	Request host.Probe
	host.ProbeResult
	// Failed and Sent count the requests of a probe that passed at first and then failed. Otherwise both are zero.
	Failed, Sent int
	// Settings are those from which the request was made.
	Settings config.Probe
}

// IsSlow reports whether the probe passed, and took longer than max_seconds.
func (p Probe) IsSlow() bool {
	return p.Failure == "" && p.Settings.MaxSeconds > 0 && p.Took > p.Settings.MaxSeconds.Duration()
}

// ProbeNames gives each probe the name by which it is shown and stored: its own, or else its URL without secrets.
// Probes that would share a name also get their position in the settings.
func ProbeNames(probes []config.Probe) []string {
	masked := make([]string, len(probes))
	for n, probe := range probes {
		masked[n] = redact.Clean(cmp.Or(probe.Name, ShownURL(probe)), incident.MaxCulprit-len("#9999"))
	}
	names := slices.Clone(masked)
	for n, name := range masked {
		if slices.Index(masked, name) != n || slices.Contains(masked[n+1:], name) {
			names[n] += "#" + strconv.Itoa(n+1)
		}
	}
	return names
}

// ShownURL is the URL as a visitor would type it: with the probe's host in place of the address, and without secrets.
func ShownURL(probe config.Probe) string {
	shown := probe.URL
	if address, err := url.Parse(probe.URL); err == nil && probe.Host != "" {
		port := address.Port()
		address.Host = probe.Host
		if address.Port() == "" && port != "" {
			address.Host += ":" + port
		}
		shown = address.String()
	}
	shown, _ = redact.URL(shown)
	return shown
}

// ProbeSecrets returns the tokens in the probes' URLs and headers, which the servers that they reach may log.
func ProbeSecrets(probes []config.Probe) (all redact.Secrets) {
	for _, probe := range probes {
		_, secrets := redact.URL(probe.URL)
		all = all.With(secrets)
		for _, secret := range probe.Secrets() {
			// A log may have the token without the "Bearer" before it.
			all = all.With(redact.SecretsOf(secret.Reveal()[strings.LastIndex(secret.Reveal(), " ")+1:]))
		}
		for name, value := range probe.Headers {
			all = all.With(redact.SecretsIn([]string{strings.ReplaceAll(name, "-", "_") + "=" + value}))
		}
	}
	return all
}

// TryProbe sends a probe once, and judges the answer as a poll would.
func TryProbe(ctx context.Context, network host.Network, settings config.Probe, usual UsualAnswers) Probe {
	probe := usual.prepare(settings)
	if probe.Failure == "" {
		probe.ProbeResult = network.Probe(ctx, probe.Request)
	}
	return probe
}

// discoveredAtOnce keeps the probes of many sites from taking all the workers that they share.
const discoveredAtOnce = 8

// startProbes runs the probes at once, so that a slow one delays nothing else. The function it returns waits for them.
func (d *Detector) startProbes(ctx context.Context, configured []config.Probe, usual UsualAnswers) func(*Poll) {
	names := ProbeNames(configured)
	probes, records := make([]Probe, len(configured)), make([]probeRecord, len(configured))
	var running sync.WaitGroup
	turns := make(chan struct{}, discoveredAtOnce)
	for n, settings := range configured {
		probes[n], records[n] = usual.prepare(settings), d.probes[names[n]]
		if probes[n].Failure != "" {
			continue
		}
		running.Go(func() {
			if settings.Discovered {
				turns <- struct{}{}
				defer func() { <-turns }()
			}
			probes[n] = records[n].send(ctx, d.machine, d.clock, probes[n].Request)
			probes[n].Settings = settings
		})
	}
	return func(poll *Poll) {
		running.Wait()
		poll.Probes, d.probes = make(map[string]Probe, len(probes)), make(map[string]probeRecord, len(probes))
		for n, name := range names {
			d.probes[name] = records[n]
			if !usual.neverSpokeHTTP(probes[n]) {
				poll.Probes[name] = probes[n]
				poll.noteProbe(name, probes[n])
			}
		}
	}
}

func (p *Poll) noteProbe(name string, probe Probe) {
	reading := newReading(presentIf(probe.Failure != ""), "%s %s", name, probe.Outcome())
	switch {
	case probe.Failure == host.NotTried:
		reading.State = Unmeasured
		p.saw("probe "+name, errors.New(probe.Detail))
	case probe.Failure != "" && probe.Settings.Name != "":
		reading.Text = fmt.Sprintf("%s is down (%s %s)", name, ShownURL(probe.Settings), probe.Outcome())
	}
	p.note(incident.ProbeFailed, name, reading)
	if probe.Settings.MaxSeconds > 0 {
		p.note(incident.ProbeSlow, name, speedOf(probe, name, reading))
	}
	p.note(incident.CertificateExpiring, name, expiryOf(probe, name, p.At))
}

// speedOf takes the probe's own reading, and says whether it came too late.
func speedOf(probe Probe, name string, reading Reading) Reading {
	switch {
	case probe.Failure != "":
		reading.State = Unmeasured
	case probe.IsSlow():
		limit := human.Duration(probe.Settings.MaxSeconds.Duration())
		return newReading(Present, "%s is slow: it answers in %s, and should within %s", name, human.Duration(probe.Took), limit)
	}
	return reading
}

// Outcome completes a sentence that begins with the probe's name.
func (p Probe) Outcome() string {
	outcome := p.lastOutcome()
	if p.Redirects > 0 && p.Failure != "" {
		outcome = "redirects, and then " + outcome
	}
	if p.Failed > 0 {
		outcome += fmt.Sprintf(" (%d of %d requests fail)", p.Failed, p.Sent)
	}
	return outcome
}

func (p Probe) lastOutcome() string {
	switch p.Failure {
	case "":
		if p.Status == 0 {
			return "accepts connections"
		}
		return fmt.Sprintf("answers %d in %s", p.Status, human.Duration(p.Took))
	case host.BadStatus:
		return fmt.Sprintf("answers %d", p.Status)
	case host.EmptyBody, host.WrongBody:
		return fmt.Sprintf("answers %d with %s", p.Status, p.Detail)
	case host.Refused:
		return "refuses connections"
	case host.ConnectTimeout:
		return "times out on connecting"
	case host.ReplyTimeout:
		return "does not answer within " + human.Duration(p.Request.Timeout)
	case host.NameUnresolved:
		return "has a name that does not resolve"
	case host.NoRoute:
		return "has no route"
	case host.BadCertificate:
		return "serves a bad certificate: " + p.Detail
	default:
		return "fails: " + p.Detail
	}
}
