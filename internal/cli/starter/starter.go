// Package starter writes a first config from what runs on a host, or adds that to a config.
package starter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"hermes-sre/internal/config"
	"hermes-sre/internal/engine/discover"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/templates"
)

// Found is what a first config is made from.
type Found struct {
	Services   []string         `json:"services"`
	Containers []string         `json:"containers"`
	Probes     []Probe          `json:"probes"`
	LogDirs    []string         `json:"log_dirs"`
	Blind      []incident.Blind `json:"blind"`

	// units and servers hold each of the services.
	units   map[string]host.Unit
	servers map[string]server
}

// Probe is a site, with the settings that let its present answer pass.
type Probe struct {
	URL            string `json:"url" yaml:"url"`
	Host           string `json:"host,omitempty" yaml:"host,omitempty"`
	Name           string `json:"name,omitempty" yaml:"name,omitempty"`
	ExpectStatus   int    `json:"expect_status,omitempty" yaml:"expect_status,omitempty"`
	AnyCertificate bool   `json:"any_certificate,omitempty" yaml:"any_certificate,omitempty"`
	Service        string `json:"service" yaml:"-"`
}

// Look finds what the watchdog would watch if the settings listed no service, container or probe.
func Look(ctx context.Context, machine host.Observer, clock host.Clock, programs program.List, settings config.Config) Found {
	settings.WatchedServices, settings.WatchedContainers, settings.Probes = nil, nil, nil
	s := survey.New(ctx, machine, clock, survey.Map{}).Knowing(programs.Layout)
	discovered := discover.Search{Survey: s, Programs: programs, Settings: &settings, Thorough: true}.Run(ctx)
	found := Found{Services: []string{}, Containers: append([]string{}, discovered.Containers...), Probes: []Probe{}, LogDirs: []string{}}
	found.units, found.servers = map[string]host.Unit{}, map[string]server{}
	learned, logDirs := s.Learn(true), map[string]bool{}
	for _, name := range discovered.ServiceNames() {
		found.Services = append(found.Services, human.Unit(name))
		found.units[human.Unit(name)], found.servers[human.Unit(name)] = s.Unit(name), serverOf(s, programs, name)
		for _, file := range learned.Units[name].Logs {
			logDirs[path.Dir(file)] = path.Dir(file) != survey.SystemLogs
		}
	}
	for _, site := range discovered.Sites[:min(len(discovered.Sites), discover.MostSites)] {
		if probe, ok := probeOf(ctx, machine, site); ok {
			found.Probes = append(found.Probes, probe)
		}
	}
	for _, directory := range slices.Sorted(maps.Keys(logDirs)) {
		// A database's own files may be named like logs.
		if logDirs[directory] && programs.DataOwner(machine, directory) == nil {
			found.LogDirs = append(found.LogDirs, directory)
		}
	}
	found.Blind = append([]incident.Blind{}, s.Blind()...)
	return found
}

// probeOf tries a site, and writes down what the watchdog would learn of it. It reports false for one that hangs up.
func probeOf(ctx context.Context, network host.Network, site discover.Site) (Probe, bool) {
	probe := Probe{URL: site.URL, Host: site.Host, Service: cmp.Or(human.Unit(site.Unit), site.Container)}
	if site.Host == "" {
		probe.Name = "the site on " + string(survey.OfURL(site.URL))
	}
	request := site.Probe().Request()
	request.AnyCertificate = false
	result := network.Probe(ctx, request)
	if result.Failure == host.BadCertificate {
		probe.AnyCertificate, request.AnyCertificate = true, true
		result = network.Probe(ctx, request)
	}
	if result.Status >= http.StatusBadRequest && result.Status < http.StatusInternalServerError {
		probe.ExpectStatus = result.Status
	}
	return probe, result.Failure != host.BrokenReply || result.Status != 0
}

// Config is commented YAML that observes, and allows no fix.
func (f Found) Config() (string, error) {
	list := func(items []string, example string) string {
		if len(items) == 0 {
			items = []string{example}
		}
		quoted := make([]string, len(items))
		for n, item := range items {
			quoted[n] = strconv.Quote(item)
		}
		return "[" + strings.Join(quoted, ", ") + "]"
	}
	page, err := template.New("config.yaml.tmpl").Funcs(template.FuncMap{"quote": strconv.Quote, "list": list}).ParseFS(templates.Files, "config.yaml.tmpl")
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = page.Execute(&text, f)
	return text.String(), err
}

// Counts says how much was found.
func (f Found) Counts() string {
	services, probes := human.Count(len(f.Services), "watched service"), human.Count(len(f.Probes), "probe")
	if len(f.Containers) == 0 {
		return services + " and " + probes
	}
	return fmt.Sprintf("%s, %s and %s", services, human.Count(len(f.Containers), "container"), probes)
}
