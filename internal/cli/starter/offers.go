package starter

import (
	"path"
	"slices"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/text/lazyregexp"
)

// Entry is one target in one list of remediation_allowlist.
type Entry struct {
	Key    string `json:"key"`
	Target string `json:"target"`
}

// Offer is an entry that suits a host. Permits says what it would let the service do.
type Offer struct {
	Entry
	Permits string `json:"permits"`
}

// server is what the offers need to know of a service.
type server struct {
	programs []string
	// configDir is set for a program that can test its config.
	configDir string
}

func serverOf(s *survey.Survey, programs program.List, name string) (found server) {
	for _, instance := range programs.InUnit(s, name) {
		found.programs = append(found.programs, instance.Name)
		if instance.ConfigTest == nil {
			continue
		}
		// The main file comes first.
		if files := s.ReadConfig(s.Unit(name), instance.Config).Files; len(files) > 0 && path.Dir(path.Dir(files[0].Path)) != "/" {
			found.configDir = path.Dir(files[0].Path)
		}
	}
	return found
}

var (
	// plainName rules out a name that would act as a glob, or that could disguise itself on a terminal.
	plainName    = lazyregexp.New(`^[\w@./:+-]+$`)
	logDirectory = lazyregexp.New(`/logs?(/|$)`)
)

// Offers lists the entries for what is watched, less those that the settings have, and less what keeps the machine reachable.
func (f Found) Offers(actions remediate.Catalog, settings *config.Config) []Offer {
	suited := map[string][]string{}
	suit := func(action remediate.Action, target string, suits bool) {
		if suits && plainName.MatchString(target) {
			suited[action.Allow.Key] = append(suited[action.Allow.Key], target)
		}
	}
	var programs []string
	for _, name := range f.Services {
		unit, runs := f.units[name], f.servers[name]
		if remediate.IsVital(name) || !settings.DiscoversServices() && !detect.Named(settings.WatchedServices, unit) {
			continue
		}
		programs = append(programs, runs.programs...)
		suit(remediate.RestartService, name, !detect.Named(remediate.RestartService.Allow.In(settings), unit))
		suit(remediate.ReloadService, name, unit.CanReload && runs.configDir != "")
		suit(remediate.RevertConfig, runs.configDir, true)
	}
	for _, name := range f.Containers {
		isWatched := settings.DiscoversContainers() || config.MatchAny(settings.WatchedContainers, name)
		suit(remediate.RestartContainer, name, isWatched && !remediate.IsVital(name))
	}
	for _, directory := range f.LogDirs {
		suit(remediate.CleanLogs, directory, logDirectory.MatchString(directory))
	}

	offers := []Offer{}
	for _, action := range actions {
		targets := suited[action.Allow.Key]
		for _, name := range programs {
			targets = append(targets, action.Offers[name])
		}
		for _, target := range slices.Compact(slices.Sorted(slices.Values(targets))) {
			if target != "" && !config.MatchAny(action.Allow.In(settings), target) {
				offers = append(offers, Offer{Entry{action.Allow.Key, target}, action.Permission(settings) + " " + target})
			}
		}
	}
	return offers
}
