package detect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect/traffic"
	"hermes-sre/internal/text/human"
)

// longestQuiet is for how long an incident waits for requests to a route that has gone quiet.
const longestQuiet = 24 * time.Hour

// Route is a route that fails, as its server's access log shows.
type Route struct {
	traffic.Verdict
	Server web.Server
}

// RouteScope adds the watched web servers' access logs to a poll.
type RouteScope struct {
	// WebServers reads the configs of those that run. It may be nil.
	WebServers func(context.Context, *Poll) []web.Server
	// Open holds the subjects of the routes that incidents are about.
	Open []string
}

// routes is what a detector remembers of the access logs between polls.
type routes struct {
	servers map[Owner]*accessLogs
	// The configs are read again at configsEvery, and when runs shows that a service has started.
	configsReadAt time.Time
	runs          string
	// outages holds those of the last poll. Failures are put down to one that has ended, until excusedUntil.
	outages      []incident.SymptomKey
	excusedUntil time.Time
}

const configsEvery = time.Minute

// isDue reports whether the configs must be read, which takes the process table.
func (r *routes) isDue(poll *Poll, scope RouteScope) bool {
	return scope.WebServers != nil && (poll.serviceRuns() != r.runs || poll.At.Sub(r.configsReadAt).Abs() >= configsEvery)
}

// serviceRuns changes whenever a watched unit or container starts or stops.
func (p *Poll) serviceRuns() string {
	var runs strings.Builder
	for _, owner := range p.runningOwners() {
		container, _ := p.Container(owner.Container)
		fmt.Fprint(&runs, owner, p.Units[owner.Unit].MainPID, container.StartedAt.UnixMicro())
	}
	return runs.String()
}

func (d *Detector) measureRoutes(ctx context.Context, poll *Poll, cfg *config.Config, scope RouteScope) {
	r, interval := &d.routes, cfg.PollInterval.Duration()
	if r.isDue(poll, scope) {
		r.readConfigs(ctx, poll, scope)
	}
	outageEnded := r.noteOutages(poll, interval)
	for _, subject := range scope.Open {
		poll.note(incident.RouteFailing, subject, poll.unasked(OwnerOf(subject)))
	}
	poll.Routes = map[string]Route{}
	for owner, logs := range r.servers {
		var open []string
		for _, subject := range scope.Open {
			if name, ok := strings.CutPrefix(subject, owner.Subject("")); ok {
				open = append(open, name)
			}
		}
		logs.table.Interval = interval
		logs.table.Follow(open, poll.At)
		if !poll.sawOptional("the access log of "+owner.String(), logs.read(ctx, d.machine, cfg, poll.At)) {
			continue
		}
		for _, log := range logs.logs {
			poll.accessLogs = append(poll.accessLogs, loggedLosses{logs.server, log.paths, log.losses})
		}
		if outageEnded {
			logs.table.ExcuseOpen()
		}
		if poll.At.Before(r.excusedUntil) {
			logs.table.ForgetFailures()
		}
		// One failure keeps a quiet route failing for just long enough to be confirmed.
		for _, verdict := range logs.table.Verdicts(poll.At, time.Duration(cfg.BreachesRequired+1)*interval) {
			subject := owner.Subject(verdict.Name)
			poll.Routes[subject] = Route{verdict, logs.server}
			poll.note(incident.RouteFailing, subject, routeReading(verdict, poll.At))
		}
	}
}

func (r *routes) readConfigs(ctx context.Context, poll *Poll, scope RouteScope) {
	if r.servers == nil {
		r.servers = map[Owner]*accessLogs{}
	}
	r.configsReadAt, r.runs = poll.At, poll.serviceRuns()
	running := poll.runningOwners()
	// A server that is down keeps its routes' past.
	maps.DeleteFunc(r.servers, func(owner Owner, _ *accessLogs) bool { return poll.unasked(owner).State == Gone })
	for _, server := range scope.WebServers(ctx, poll) {
		owner := Owner{Unit: server.Unit}
		if server.Container != "" {
			owner = Owner{Container: server.Container}
		}
		if !slices.Contains(running, owner) {
			continue
		}
		if r.servers[owner] == nil {
			r.servers[owner] = &accessLogs{table: traffic.NewTable()}
		}
		r.servers[owner].configure(server)
	}
}

// noteOutages excuses the failed requests of an outage that has ended, and those that were still under way at its end.
func (r *routes) noteOutages(poll *Poll, interval time.Duration) (ended bool) {
	ended = slices.ContainsFunc(r.outages, func(key incident.SymptomKey) bool { return poll.Measure(key).State != Present })
	if ended {
		r.excusedUntil = poll.At.Add(interval * 3 / 2)
	}
	r.outages = r.outages[:0]
	for _, symptom := range poll.Symptoms() {
		if symptom.Kind == incident.ProbeFailed || symptom.Kind == incident.UnitDown || symptom.Kind == incident.ContainerFailing {
			r.outages = append(r.outages, symptom.Key())
		}
	}
	return ended
}

func routeReading(v traffic.Verdict, now time.Time) Reading {
	var reading Reading
	switch {
	case v.State == traffic.Failing:
		reading = newReading(Present, "%s answers %d to %.0f%% of visitors' requests (usually %.0f%%)", v.Name, v.Status, 100*v.Share, 100*v.Usual)
	case v.State == traffic.Recovered:
		reading = newReading(Absent, "%s succeeds again for visitors", v.Name)
	case now.Sub(v.Since) > longestQuiet && now.Sub(v.FailedAt) > longestQuiet:
		reading = newReading(Gone, "%s has had next to no requests for %s", v.Name, human.Duration(longestQuiet))
	default:
		reading = newReading(Unmeasured, "%s has had too few requests lately to tell", v.Name)
	}
	reading.Since, reading.FailedRequests = v.Since, v.Failed
	return reading
}
