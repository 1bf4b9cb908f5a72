package database

import (
	"context"
	"errors"
	"net"
	"slices"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/phase/remediate"
)

// Access is all that it takes to log in to one server, in a diagnosis or in a fix.
type Access struct {
	// Instance has no processes for a server on another machine.
	program.Instance
	Ctx    context.Context
	Survey *survey.Survey
	Config *config.Config
	// Entry is the server's item in databases, or nil.
	Entry *Entry
}

// Local is the way in through the server's own socket.
func (a Access) Local() program.Local {
	return a.Instance.Local(a.Survey.Observer(), a.Config.ContainerSocket)
}

// URL returns the URL of the server's entry.
func (a Access) URL() (config.Secret, error) {
	if a.Entry == nil {
		return "", errors.New("it is not in databases")
	}
	secret, _, err := a.Entry.url(a.Config)
	return secret, err
}

// DialEntry connects to the address in that URL.
func (a Access) DialEntry(ctx context.Context) (net.Conn, error) {
	_, address, err := a.Entry.url(a.Config)
	if err != nil {
		return nil, err
	}
	return address.Dial(ctx, a.Survey.Observer())
}

// AccessTo gives the access to a server that a diagnosis or a health check has reached.
func (d *Dialect) AccessTo(server *diagnose.Server) Access {
	for _, entry := range d.entries(server.Config) {
		if _, _, err := entry.url(server.Config); err != nil {
			server.Saw("database "+entry.Name, err)
		}
	}
	return accessTo(server).WithEntry(d, server.Address)
}

func accessTo(server *diagnose.Server) Access {
	return Access{Instance: server.Instance, Ctx: server.Context(), Survey: server.Survey(), Config: server.Config}
}

// WithEntry looks the server up in databases, by its own addresses and any others that lead to it.
func (a Access) WithEntry(d *Dialect, others ...survey.Endpoint) Access {
	a.Entry = nil
	for _, entry := range d.entries(a.Config) {
		_, address, err := entry.url(a.Config)
		if err == nil && (slices.Contains(others, address) || a.listensAt(address)) {
			a.Entry = &entry
			break
		}
	}
	return a
}

func (a Access) listensAt(address survey.Endpoint) bool {
	if container, ok := a.container(); ok && !container.HostNetwork {
		return slices.Contains(container.Addresses, address.Addr()) ||
			(a.Survey.IsLocal(address) && slices.Contains(container.Published, address.Port()))
	}
	return a.Survey.IsLocal(address) && slices.ContainsFunc(a.Survey.SocketsOf(a.Processes[:min(len(a.Processes), 1)]), func(s host.Socket) bool {
		return s.State == host.Listening && survey.At(s, address) && survey.Serves(s, address)
	})
}

// FullActivity is that of a server that has no connection left, not even for us. setting names the limit that it has reached.
func (a Access) FullActivity(setting string) Activity {
	sessions := a.fromSockets()
	limits := []Limit{{Setting: setting, Max: len(sessions)}}
	return Activity{Source: "sockets", Full: true, Outside: true, Sessions: sessions, Limits: limits}
}

// fromSockets gives a session for each connection that the server's processes have accepted, for a server that cannot be asked.
func (a Access) fromSockets() (sessions []Session) {
	for _, socket := range a.Survey.SocketsOf(a.Processes) {
		accepted := socket.State != host.Listening && a.Survey.Outgoing(socket) == "" && (socket.Remote.IsValid() || socket.Path != "")
		if accepted {
			sessions = append(sessions, Session{ID: int64(len(sessions) + 1), State: Unknown, Address: socket.Remote})
		}
	}
	return sessions
}

// container returns the one in which the server runs.
func (a Access) container() (host.Container, bool) {
	if len(a.Processes) == 0 {
		return host.Container{}, false
	}
	return a.Survey.ContainerOf(a.Processes[0])
}

// Servers lists the servers of the dialect that a fix may concern: those that run here, and then the others in databases.
func (d *Dialect) Servers(v *remediate.View) []Access {
	at := slices.IndexFunc(v.Programs, func(facts *program.Facts) bool { return facts.Name == d.Program })
	if at < 0 {
		return nil
	}
	nameContainers(v)
	base := Access{Instance: program.Instance{Facts: v.Programs[at]}, Ctx: v.Ctx, Survey: v.Survey, Config: v.Config}
	var servers []Access
	for _, instance := range (program.List{base.Facts}).Among(v.Machine, v.Processes()) {
		local := base
		local.Instance = instance
		servers = append(servers, local.WithEntry(d))
	}
	for _, entry := range d.entries(v.Config) {
		if !slices.ContainsFunc(servers, func(server Access) bool { return server.Entry != nil && *server.Entry == entry }) {
			listed := base
			listed.Entry = &entry
			servers = append(servers, listed)
		}
	}
	return servers
}

// nameContainers tells the survey of a fix about the containers, if any process is in one.
func nameContainers(v *remediate.View) {
	if v.Containers != nil || !slices.ContainsFunc(v.Processes(), func(p host.Process) bool { return p.ContainerID != "" }) {
		return
	}
	// Without the list, a server is still reached through its socket, and only the names of its clients are missing.
	containers, _ := survey.Ask(v.Survey, "containers", func(ctx context.Context) ([]host.Container, error) {
		return v.Machine.Containers(v.Config.ContainerSocket).List(ctx, host.Selection{Match: func(string) bool { return true }})
	})
	host.NameContainers(v.With(containers).Processes(), containers)
}
