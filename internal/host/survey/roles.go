package survey

import (
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/text/lazyregexp"
)

// Role is what a unit does with an address, as far as the wording of its configuration shows.
type Role int

// The roles, from least to most like that of the address's owner.
const (
	Unmentioned Role = iota
	Client
	Mentioned
	Server
)

var (
	roleWords   = lazyregexp.New(`(?i)(listen|bind|\bserve\b|Server\(|unixsocket|(?:^|\s|-)port\b)|(_pass\b|connect|upstream|://|url|dsn|backend|\bserver\s+[\w\[])`)
	statementAt = lazyregexp.New(`[;{}]`)
)

// RoleAt says what a unit's configuration does with a local port or socket file, and where it says so.
func (s *Survey) RoleAt(unit string, endpoint Endpoint) (role Role, where string) {
	needle := endpoint.Path()
	if needle == "" {
		needle = fmt.Sprint(endpoint.Port())
	}
	for place, line := range s.ConfigLines(unit) {
		if !strings.Contains(line, needle) {
			continue
		}
		for _, statement := range statementAt.Split(line, -1) {
			before, _, found := strings.Cut(statement, needle)
			if !found || (endpoint.Path() == "" && !slices.Contains(PortsIn(statement), endpoint.Port())) {
				continue
			}
			if here := roleAfter(before); here > role {
				role, where = here, place
			}
		}
	}
	return role, where
}

// PortsServedBy lists the ports that a unit's configuration tells it to listen on.
func (s *Survey) PortsServedBy(unit string) []uint16 {
	ports, known := s.servedPorts[unit]
	if known {
		return ports
	}
	for _, line := range s.ConfigLines(unit) {
		for _, statement := range statementAt.Split(line, -1) {
			for _, port := range PortsIn(statement) {
				if before, _, _ := strings.Cut(statement, fmt.Sprint(port)); roleAfter(before) == Server {
					ports = append(ports, port)
				}
			}
		}
	}
	s.servedPorts[unit] = ports
	return ports
}

// roleAfter judges by the last keyword before the address.
func roleAfter(text string) Role {
	words := roleWords.FindAllStringSubmatch(text, -1)
	switch {
	case len(words) == 0:
		return Mentioned
	case words[len(words)-1][1] != "":
		return Server
	default:
		return Client
	}
}
