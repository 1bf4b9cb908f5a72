package starter

import (
	"errors"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/yamledit"
)

// MissingFrom leaves out what the settings cover already, and all of a list that they switch off with [].
func (f Found) MissingFrom(settings *config.Config) Found {
	f.Services = without(f.Services, isOff(settings.WatchedServices), func(name string) bool {
		return detect.Named(settings.WatchedServices, f.units[name])
	})
	noContainers := isOff(settings.WatchedContainers) || (settings.WatchedContainers == nil && isOff(settings.WatchedServices))
	f.Containers = without(f.Containers, noContainers, func(name string) bool { return config.MatchAny(settings.WatchedContainers, name) })
	f.Probes = without(f.Probes, isOff(settings.Probes), func(probe Probe) bool { return slices.ContainsFunc(settings.Probes, probe.isCoveredBy) })
	return f
}

func isOff[T any](list []T) bool { return list != nil && len(list) == 0 }

func without[T any](found []T, all bool, covered func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(found), func(each T) bool { return all || covered(each) })
}

// isCoveredBy takes any page of the same site.
func (p Probe) isCoveredBy(other config.Probe) bool {
	name := other.Request().HostName()
	sameSite := name == p.Host || (p.Host == "" && !host.IsSiteName(name))
	return strings.HasPrefix(other.URL, "http") && sameSite && survey.OfURL(other.URL).Port() == survey.OfURL(p.URL).Port()
}

// AddTo adds the lists to the text of a config, and leaves its comments and its other settings as they are.
func (f Found) AddTo(text string) (string, error) {
	document, err := yamledit.Parse(text)
	if err != nil {
		return "", err
	}
	var probes yaml.Node
	if err := probes.Encode(f.Probes); err != nil {
		return "", err
	}
	err = errors.Join(
		extend(document, yamledit.Sequence(f.Services), "watched_services"),
		extend(document, yamledit.Sequence(f.Containers), "watched_containers"),
		extend(document, &probes, "probes"),
	)
	return document.Text(), err
}

func extend(document *yamledit.Document, more *yaml.Node, path ...string) error {
	existing := document.Get(path...)
	list := *more
	switch {
	case len(more.Content) == 0:
		return nil
	case yamledit.IsNull(existing):
	case existing.Kind == yaml.SequenceNode:
		list = *existing
		list.Content = slices.Concat(existing.Content, more.Content)
	case existing.Kind == yaml.ScalarNode && path[0] != "probes": // names with commas between them
		list.Content = slices.Concat(yamledit.Sequence(strings.Fields(strings.ReplaceAll(existing.Value, ",", " "))).Content, more.Content)
		list.LineComment = existing.LineComment
	default:
		list.Content = slices.Concat([]*yaml.Node{existing}, more.Content)
	}
	return document.Set(&list, path...)
}
