package discover

import (
	"context"
	"slices"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/phase/detect"
)

const (
	engineTimeout = 3 * time.Second
	// A container that ended longer ago than this, and was never seen to run, is a leftover.
	leftoverAge = 24 * time.Hour
)

// engineView is what the container engine said.
type engineView struct {
	containers []host.Container
	answered   bool
}

func (e engineView) find(name string) (host.Container, bool) {
	return detect.Workloads{Containers: e.containers}.Container(name)
}

// askEngine needs a sign that an engine runs, since a connection to its socket would start one that was stopped.
func (s Search) askEngine(ctx context.Context) engineView {
	if !s.Settings.DiscoversContainers() && !s.Settings.DiscoversProbes() {
		return engineView{}
	}
	if !slices.ContainsFunc(s.Processes(), func(p host.Process) bool { return p.ContainerID != "" || p.Name == "dockerd" }) {
		return engineView{}
	}
	ctx, cancel := context.WithTimeout(ctx, engineTimeout)
	defer cancel()
	containers, err := s.Observer().Containers(s.Settings.ContainerSocket).List(ctx, config.Select([]string{"*"}))
	return engineView{containers, s.Saw("docker", err)}
}

// containers takes those that have a restart policy or serve a site, and what runs beside them in a Compose project.
// A site's outage can be traced only through containers that are watched.
func (s Search) containers(engine engineView, sites []Site) (names []string) {
	if !engine.answered {
		return s.Before.Containers
	}
	isWanted := func(c host.Container) bool {
		return c.AlwaysOn || c.RestartsOnFailure || slices.ContainsFunc(sites, func(site Site) bool { return site.Container == c.Name })
	}
	projects := map[string]bool{}
	for _, c := range engine.containers {
		projects[c.Project] = projects[c.Project] || (c.Project != "" && isWanted(c))
	}
	for _, c := range engine.containers {
		known := slices.Contains(s.Before.Containers, c.Name)
		inUse := known || c.State != host.ContainerExited || s.Now().Sub(c.Last.Ended) < leftoverAge
		if (known && c.Unreadable != nil) || ((isWanted(c) || projects[c.Project]) && !c.OneOff && inUse) {
			names = append(names, c.Name)
		}
	}
	slices.Sort(names)
	return names
}
