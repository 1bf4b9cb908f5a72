package config

import (
	"net"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"hermes-sre/internal/text/lazyregexp"
)

// This file accepts the shorter ways in which people write a setting, where these have one meaning.

// shorthand is a group of settings for which one value can stand.
type shorthand interface {
	// mainKey names the setting that such a value is for.
	mainKey() string
}

func (Probe) mainKey() string   { return "url" }
func (Channel) mainKey() string { return "type" }

// spelledOut returns a node in the shape of its target: a list for one entry, or a group for its main setting.
// It returns any other node as it is.
func spelledOut(node *yaml.Node, target reflect.Type) *yaml.Node {
	scalar := func(value string) *yaml.Node {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, Line: node.Line}
	}
	holding := func(kind yaml.Kind, content ...*yaml.Node) *yaml.Node {
		return &yaml.Node{Kind: kind, Content: content, Line: node.Line}
	}
	group, isShorthand := reflect.Zero(target).Interface().(shorthand)
	switch {
	case isShorthand && isOneValue(node):
		return holding(yaml.MappingNode, scalar(group.mainKey()), node)
	case target == reflect.TypeFor[Channel]():
		return withRecipientsJoined(node)
	case target.Kind() != reflect.Slice:
	case target.Elem().Kind() == reflect.Struct && spelledOut(node, target.Elem()).Kind == yaml.MappingNode && len(node.Content)+len(node.Value) > 0:
		return holding(yaml.SequenceNode, node)
	case target.Elem().Kind() == reflect.String && isOneValue(node):
		var entries []*yaml.Node
		for entry := range strings.SplitSeq(node.Value, ",") {
			entries = append(entries, scalar(strings.TrimSpace(entry)))
		}
		return holding(yaml.SequenceNode, entries...)
	}
	return node
}

// withRecipientsJoined takes a list of e-mail addresses for "to", which is one value in every other type of channel.
func withRecipientsJoined(channel *yaml.Node) *yaml.Node {
	var given struct {
		Type string
		To   []string
	}
	if channel.Decode(&given) != nil || !strings.EqualFold(given.Type, Email) {
		return channel
	}
	joined := *channel
	joined.Content = slices.Clone(channel.Content)
	for n := 1; n < len(joined.Content); n += 2 {
		if key := joined.Content[n-1]; key.Value == "to" {
			joined.Content[n] = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.Join(given.To, ", "), Line: key.Line}
		}
	}
	return &joined
}

// isOneValue rules out a list whose dashes lack their space, a tag, and a word that is meant as a switch and not as a name.
func isOneValue(node *yaml.Node) bool {
	word := strings.ToLower(node.Value)
	_, isSwitch := booleans[word]
	return node.Kind == yaml.ScalarNode && strings.HasPrefix(node.ShortTag(), "!!") &&
		word != "" && word[0] != '-' && !isSwitch && word != "all" && word != "none"
}

// normalise rewrites values in the one form that the rest of the program knows.
func (c *Config) normalise(r *Report) {
	for i := range c.Probes {
		c.Probes[i].normalise(r, Item("probes", i))
	}
	for i, channel := range c.Notify {
		c.Notify[i].Type = strings.ToLower(channel.Type)
		for n, severity := range channel.Severities {
			if len(severity) == len("P0") {
				channel.Severities[n] = strings.ToUpper(severity)
			}
		}
	}
	for _, window := range c.QuietHours {
		for n, day := range window.Days {
			window.Days[n] = shortDay(day)
		}
	}
	c.normaliseOwn()
	splitListener(&c.MetricsAddress, &c.MetricsPort)
	splitListener(&c.AlertsAddress, &c.AlertsPort)
}

// hostAndPort matches an address with no scheme. It has a port, or else a path to show that it is not a service's name.
var hostAndPort = lazyregexp.New(`^(?:[\w.-]+|\[[\da-fA-F:]+]):(\d+)(/.*)?$|^[\w.-]+(/.*)$`)

// addScheme takes a bare host and port for TCP, which is true of any server. A path, or a setting such as a status, shows that it is HTTP.
func (p *Probe) addScheme(r *Report, setting string) {
	scheme, rest, hasScheme := strings.Cut(p.URL, "://")
	parts := hostAndPort.FindStringSubmatch(p.URL)
	switch {
	case hasScheme && !strings.Contains(scheme, "/"):
		p.URL = strings.ToLower(scheme) + "://" + rest
	case parts == nil:
	case parts[2]+parts[3] == "" && len(p.httpSettings()) == 0:
		r.Warn(setting, "has no scheme, so it only checks that %s accepts connections; write http://%[1]s/ to check the answer, or tcp://%[1]s", p.URL)
		p.URL = "tcp://" + p.URL
	case parts[1] == "443":
		p.URL = "https://" + p.URL
	default:
		p.URL = "http://" + p.URL
	}
}

func shortDay(day string) string {
	for _, name := range []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"} {
		if len(day) >= len("mon") && strings.HasPrefix(name, strings.ToLower(day)) {
			return name[:len("mon")]
		}
	}
	return day
}

// splitListener takes the port out of an address such as localhost:9877, unless the port's own setting says another.
func splitListener(address *string, port *int) {
	if name, given, err := net.SplitHostPort(*address); err == nil && name != "" {
		if number, err := strconv.Atoi(given); err == nil && (*port == 0 || *port == number) {
			*address, *port = name, number
		}
	}
	if *address == "localhost" {
		*address = "127.0.0.1"
	}
}
