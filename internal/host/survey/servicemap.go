package survey

import (
	"maps"
	"path"
	"slices"
	"time"

	"hermes-sre/internal/host"
)

// Bounds on what is remembered.
const (
	mapMemory     = 30 * 24 * time.Hour
	maxRemembered = 32
)

// Map is what the machine showed while all was well. A dead service has no sockets, so only the past knows its port.
type Map struct {
	Units   map[string]Remembered `json:"units"`
	Traffic Traffic               `json:"traffic,omitzero"`
	// Containers holds where those on the machine's own network listen.
	Containers map[string][]Endpoint `json:"containers,omitempty"`
}

// Remembered is one unit's part of the map.
type Remembered struct {
	SeenAt  time.Time  `json:"seen_at"`
	Listens []Endpoint `json:"listens,omitempty"`
	// ListenedIn is the start of the run in which it was last seen listening.
	ListenedIn time.Time `json:"listened_in,omitzero"`
	// ServedAt is when one of the processes that it started with was last seen listening. A job that it ran later does not count.
	ServedAt time.Time  `json:"served_at,omitzero"`
	TalksTo  []Endpoint `json:"talks_to,omitempty"`
	Logs     []string   `json:"logs,omitempty"`
}

// OwnerOf names the unit that was last seen listening on a local port or socket file, or returns "".
func (m Map) OwnerOf(endpoint Endpoint) string {
	owner := ""
	for _, name := range slices.Sorted(maps.Keys(m.Units)) {
		if unit := m.Units[name]; slices.ContainsFunc(unit.Listens, endpoint.SamePlace) && unit.SeenAt.After(m.Units[owner].SeenAt) {
			owner = name
		}
	}
	return owner
}

// Learn returns the known map, brought up to date with what the machine shows now.
// Only a machine that is well teaches who owns a port and who its clients are.
func (s *Survey) Learn(well bool) Map {
	// Whole hours keep the stored map from changing at every poll.
	now := s.Now().UTC().Truncate(time.Hour)
	learned := Map{Units: map[string]Remembered{}, Traffic: s.Known.Traffic}
	for name, unit := range s.Known.Units {
		if now.Sub(unit.SeenAt) < mapMemory {
			learned.Units[name] = unit
		}
	}
	members := map[string][]host.Process{}
	for _, process := range s.Processes() {
		if process.Unit != "" {
			members[process.Unit] = append(members[process.Unit], process)
		}
	}
	for name, processes := range members {
		unit := learned.Units[name]
		var listens []Endpoint
		for _, socket := range s.SocketsOf(processes) {
			if IsListener(socket) {
				listens = remember(listens, LocalEnd(socket))
			} else if far := s.Outgoing(socket); far != "" {
				unit.TalksTo = remember(unit.TalksTo, far)
			}
		}
		// While something is wrong, a unit may be sitting on another's port.
		if len(listens) > 0 && (well || len(unit.Listens) == 0 && !s.Known.claimsAny(listens)) {
			slices.Sort(listens)
			unit.Listens, unit.ListenedIn = listens, s.Unit(name).StartedAt.UTC()
			learned.disown(listens)
		}
		if len(listens) > 0 && slices.ContainsFunc(s.SocketsOf(firstOf(processes)), IsListener) {
			unit.ServedAt = now
		}
		for _, file := range s.HeldLogs(processes) {
			unit.Logs = remember(unit.Logs, file)
		}
		if len(unit.Listens)+len(unit.TalksTo)+len(unit.Logs) > 0 {
			unit.SeenAt = now
			learned.Units[name] = unit
		}
	}
	s.learnContainers(&learned)
	if well {
		learned.Traffic = s.SampleTraffic()
	}
	return learned
}

// IsListener reports whether a socket takes connections on a port or a file.
func IsListener(socket host.Socket) bool {
	return socket.State == host.Listening && (socket.Local.IsValid() || socket.Path != "")
}

// firstOf keeps the processes that were started within a minute of the oldest.
func firstOf(processes []host.Process) []host.Process {
	oldest := slices.MinFunc(processes, func(a, b host.Process) int { return a.Started.Compare(b.Started) })
	return slices.DeleteFunc(slices.Clone(processes), func(p host.Process) bool { return p.Started.Sub(oldest.Started) > time.Minute })
}

func (m Map) claimsAny(endpoints []Endpoint) bool {
	return slices.ContainsFunc(endpoints, func(e Endpoint) bool { return m.OwnerOf(e) != "" })
}

// disown takes endpoints from the units that had them before.
func (m Map) disown(endpoints []Endpoint) {
	for name, unit := range m.Units {
		unit.Listens = slices.DeleteFunc(slices.Clone(unit.Listens), func(e Endpoint) bool { return slices.Contains(endpoints, e) })
		m.Units[name] = unit
	}
}

// remember adds an item to a copy of the list, and forgets the oldest beyond the bound.
func remember[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	list = append(slices.Clone(list), item)
	return list[max(len(list)-maxRemembered, 0):]
}

// DependsOn reports whether a unit needs another: systemd says so, or it has called the other, or its config names its address.
func (s *Survey) DependsOn(name, other string) bool {
	if path.Ext(name) != ".service" {
		return false
	}
	if unit := s.Unit(name); slices.Contains(slices.Concat(unit.Requires, unit.BindsTo, unit.Wants), other) {
		return true
	}
	return slices.ContainsFunc(s.Known.Units[other].Listens, func(endpoint Endpoint) bool {
		role, _ := s.RoleAt(name, endpoint)
		return role == Client || role == Mentioned || slices.ContainsFunc(s.Known.Units[name].TalksTo, endpoint.SamePlace)
	})
}
