package inspect

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/software/all"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

const (
	maxURL       = 2000
	trialTimeout = 10 * time.Second
)

// TryURL serves op.TryURL. The caller picks the path and the query; where the request goes comes from a probe or a site.
func (i *Inspector) TryURL(ctx context.Context, query api.URLQuery) (api.Trial, error) {
	asked, err := parseURL(query.URL)
	if err != nil {
		return api.Trial{}, err
	}
	v := i.visit(ctx)
	v.With(v.watchedContainers(ctx))
	sites := siteList{visit: v, programs: all.Programs.Facts(), servers: all.Programs.Facts().WebServers(v.Survey)}
	refusal := sites.noSuchSite(asked)
	for _, to := range slices.Concat(sites.ofProbes(asked), sites.ofServers(asked)) {
		if what := sites.adminBehind(to, asked); what != "" {
			return api.Trial{}, api.Forbidden.Errorf("%s leads to %s, and no request goes there", shownURL(asked), what)
		}
		to.request.Trial, to.request.Timeout = true, trialTimeout
		result := v.machine.Probe(ctx, to.request)
		if result.Failure != host.NotTried && result.Failure != host.NameUnresolved {
			return sites.trial(to, asked, result), ctx.Err()
		}
		refusal = api.NotNow.Errorf("%s was not tried on this host (%s); inspect_network tries each probe where it leads",
			shownURL(asked), clean(result.Detail))
	}
	return api.Trial{}, cmp.Or(ctx.Err(), refusal)
}

func parseURL(text string) (*url.URL, error) {
	asked, err := url.Parse(text)
	switch {
	case err != nil || len(text) > maxURL || (asked.Scheme != "http" && asked.Scheme != "https") || survey.OfURL(text) == "":
		return nil, api.BadRequest.Errorf("that is not a URL of up to %d characters, such as http://127.0.0.1/health", maxURL)
	case asked.Port() != "" && asked.Port() != fmt.Sprint(survey.OfURL(text).Port()):
		return nil, api.BadRequest.Errorf("%s is not a port; give one from 1 to 65535", clean(asked.Port()))
	case asked.User != nil:
		return nil, api.BadRequest.Errorf("the URL has a user or a password; leave that out")
	case strings.Contains(asked.RawQuery, " "):
		return nil, api.BadRequest.Errorf("the URL has a space; write it as %%20")
	// Servers differ in where such a path leads, so it could pass for another route than it takes.
	case strings.Contains(asked.Path+"/", "/../"), strings.Contains(asked.Path+"/", "/./"), strings.Contains(asked.Path, "//"):
		return nil, api.BadRequest.Errorf(`the path has ".", ".." or an empty part; give it in its plain form`)
	}
	asked.Host, asked.Path, asked.Fragment = strings.ToLower(asked.Host), cmp.Or(asked.Path, "/"), ""
	return asked, nil
}

func shownURL(address *url.URL) string {
	shown, _ := redact.URL(address.String())
	return clean(shown)
}

// target is one way to send the request.
type target struct {
	request host.Probe
	// probe is the name of the probe that asks for this very URL.
	probe string
}

func (t target) address() survey.Endpoint { return survey.OfURL(t.request.URL) }

// ofProbes lists the probes of the URL's site. Only the one for this very URL sends its headers, and it comes first.
func (s siteList) ofProbes(asked *url.URL) (targets []target) {
	names := detect.ProbeNames(s.cfg.Probes)
	for n, probe := range s.cfg.Probes {
		own, err := url.Parse(probe.URL)
		if err != nil || !s.isOfSite(probe, own, asked) {
			continue
		}
		if own.RequestURI() == asked.RequestURI() && probe.CheckSecrets() == nil {
			targets = slices.Insert(targets, 0, target{probe.Request(), names[n]})
			continue
		}
		targets = append(targets, target{request: host.Probe{
			URL: own.Scheme + "://" + own.Host + asked.RequestURI(), Host: probe.Host, CAFile: probe.CAFile, AnyCertificate: probe.AnyCertificate,
		}})
	}
	return targets
}

// isOfSite goes by the name that the probe asks for. Its address stands for that only where no web server tells sites apart.
func (s siteList) isOfSite(probe config.Probe, own, asked *url.URL) bool {
	at := survey.OfURL(probe.URL)
	if own.Scheme != asked.Scheme || at.Port() != survey.OfURL(asked.String()).Port() {
		return false
	}
	name, wanted := strings.ToLower(probe.Request().HostName()), asked.Hostname()
	isItsAddress := strings.EqualFold(own.Hostname(), wanted) || (wanted == "localhost" && at.Addr().IsLoopback())
	return name == wanted || (isItsAddress && (probe.Host == "" || len(s.ofServers(asked)) == 0))
}

// noSuchSite lists what can be tried.
func (s siteList) noSuchSite(asked *url.URL) error {
	var sites []string
	for _, probe := range s.cfg.Probes {
		if shown, err := url.Parse(detect.ShownURL(probe)); err == nil && shown.Scheme != "tcp" {
			sites = append(sites, clean(shown.Scheme+"://"+shown.Host+"/"))
		}
	}
	for each := range s.listeners() {
		if !each.site.Admin {
			name := cmp.Or(append(each.site.HostNames(), each.Local.Host())...)
			sites = append(sites, clean(each.url(survey.TCP(name, each.Local.Port()), "/")))
		}
	}
	slices.Sort(sites)
	return api.NotFound.Errorf("%s is on no site or probe of this host; those are: %s",
		shownURL(asked), cmp.Or(human.List(slices.Compact(sites), 20), "none"))
}

func (s siteList) trial(to target, asked *url.URL, result host.ProbeResult) api.Trial {
	trial := api.Trial{
		URL: shownURL(asked), OK: result.Failure == "", Outcome: clean(detect.Probe{Request: to.request, ProbeResult: result}.Outcome()),
		Status: result.Status, Seconds: result.Took.Seconds(), Bytes: result.Size, Partial: result.Partial, Probe: to.probe,
	}
	if result.Address.IsValid() {
		trial.Address = result.Address.String()
	}
	// A redirect to a login carries tokens in its query.
	if location, err := url.Parse(result.Location); err == nil && result.Location != "" {
		location.User, location.RawQuery, location.Fragment = nil, "", ""
		trial.RedirectsTo = s.Secrets("").Replace(shownURL(location))
	}
	if result.Certificate != nil {
		trial.CertificateExpires = result.Certificate.NotAfter.UTC()
	}
	if server, destination := s.route(to, asked); server != nil {
		trial.Unit, trial.Container = clean(server.Unit), clean(server.Container)
		trial.Route = clean(wordRoute(server, destination, result.Status))
	}
	trial.Reading = s.reading()
	return trial
}

func wordRoute(server *web.Server, to web.Destination, status int) string {
	var upstreams []string
	for _, upstream := range to.Route.Upstreams {
		upstreams = append(upstreams, string(upstream.Address))
	}
	var does string
	switch {
	case len(upstreams) > 0:
		does = fmt.Sprintf("passes it to %s as %s", human.List(upstreams, 4), cmp.Or(to.File, to.Path))
	case to.Route.Status != 0:
		does = fmt.Sprint("answers it with ", to.Route.Status)
	case to.File != "":
		does = "serves it from " + to.File
	default:
		return ""
	}
	rule := to.MayAnswer(status)
	if to.Doubtful || rule != nil {
		does = "probably " + does
	}
	text := fmt.Sprintf("%s %s, by %s", server.Program, does, cmp.Or(to.Route.Place, to.Site.Place))
	if flag, ok := to.Route.Flag(); ok {
		text += ", since " + flag.FileState()
	}
	if rule != nil {
		text += fmt.Sprintf("; or it answers %d itself, by %s, whose condition cannot be judged", status, rule.Place)
	}
	return text
}
