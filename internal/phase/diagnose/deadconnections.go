package diagnose

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/lazyregexp"
)

var (
	// saysDeadConnection holds the ways in which client libraries report a connection that was open once.
	saysDeadConnection = lazyregexp.New(`(?i)` + strings.Join([]string{
		`\b(conn(ection)?|channel|client|cursor|socket|stream|topology)( is| was| has| has been)?( already)? (closed|lost|killed|terminated)`,
		`closed (the|network) connection|(connection|channel) is (not open|in closed state)|(bad|invalid|broken|lost|closed) connection`,
		`already ?closed|terminating connection due to|no connection to the server|not queryable|gone away|went away`,
		`SSL SYSCALL error|consuming input failed|PQconsumeInput|PQsocket|I/O error occurred while sending to the backend`,
		`InterfaceError: \(0, |connection not available|client is not connected|cannot enqueue \w+ after|communications link failure`,
		`reconnect until invalid transaction|read error on connection|unexpected end of stream|stream isn't writeable`,
		`(connection|channel)WrongState|StreamLost|CONNECTION_(LOST|FORCED)|topology was destroyed`,
	}, "|"))
	// saysBrokenSocket may as well be about a visitor's connection.
	saysBrokenSocket = lazyregexp.New(`(?i)broken ?pipe|\bEPIPE\b|connection ?reset|ECONNRESET|write after end|unexpected EOF|\bEOFError`)
)

// recentRestart is how long a server's start counts as the onset of a fault, where no history tells when that was.
const recentRestart = 10 * time.Minute

// backingServer is a database, a pooler, a cache or a broker that an application may have had connections to.
type backingServer struct {
	// Instance has no processes for a server on another machine.
	program.Instance
	label     string
	addresses []survey.Endpoint
	// restartedAt is set if the server is younger than the application, and atOnset if the application worked until then.
	restartedAt time.Time
	atOnset     bool
	// used is set if anything shows the application to be its client, and held if it kept a connection while all was well.
	used, held bool
	// connected is set if the application has a live connection to it, or made one for the probe.
	connected bool
}

// deadConnections explains an application that goes on using connections which its server has closed.
func deadConnections(s *scene, at visit) *candidate {
	_, isServer := s.dataServerAt(at)
	if isServer || len(s.members(at.to)) == 0 || s.deathAt(at.to) != nil {
		return nil
	}
	complaints := s.complaints(at)
	if at.trace != nil {
		complaints = narrow(complaints, at.trace.provoked)
	}
	line, explicit := newest(complaints, saysDeadConnection)
	vague := false
	if !explicit {
		line, vague = newest(complaints, saysBrokenSocket)
	}
	silent := len(complaints) == 0 && at.trace != nil && at.trace.Status == http.StatusInternalServerError
	if !explicit && !vague && !silent {
		return nil
	}
	for _, server := range s.backingServers(at, line) {
		restarted, support := !server.restartedAt.IsZero(), deadEnd
		switch {
		case !silent && line.At.Before(server.restartedAt):
		case explicit && restarted && server.used && (server.atOnset || !server.connected):
			support = confirmed
		case server.connected:
		case explicit && (server.used || server.atOnset), vague && server.used && restarted, silent && server.held && server.atOnset:
			support = likely
		}
		// A pool that drops each dead connection as it fails needs no help.
		if support != deadEnd && s.takesClients(server) && !s.hasPassed(at.trace) {
			return s.keepsDeadConnections(at, server, line, support)
		}
	}
	return nil
}

func (s *scene) keepsDeadConnections(at visit, server backingServer, line survey.Line, support grade) *candidate {
	found := &candidate{
		kind: cause.DeadConnections, grade: support, plan: restartIfUnit(at.to), openTo: toRequired | toResource | toDependency,
		summary:  fmt.Sprintf("%s keeps dead connections to %s, which takes new ones, and does not reconnect", at.to.name(), server.label),
		evidence: []fact{{"sockets", server.label + " takes new connections"}},
		remedy: "Have the application reconnect after an error, or use a pool that tests its connections, as pool_pre_ping does in SQLAlchemy. " +
			"Until then, restart it after each restart of the server.",
	}
	if !server.restartedAt.IsZero() {
		// Unless the server is still recovering, no other address that the application knows can be the cause.
		if programAtFault(s, at.along(edge{to: ownerNode(server.Processes[0]), trouble: failing})) == nil {
			found.openTo &^= toDependency
		}
		found.summary = fmt.Sprintf("%s keeps dead connections since %s restarted at %s, and does not reconnect",
			at.to.name(), server.label, s.clockTime(server.restartedAt))
		found.evidence = append(found.evidence, fact{"processes", fmt.Sprintf("%s has run since %s, and %s only since %s",
			at.to.name(), s.clockTime(startOf(s.members(at.to))), server.label, s.clockTime(server.restartedAt))})
	}
	if line.Text != "" {
		found.summary += ": " + quote(line)
		found.evidence = append([]fact{factOf(line)}, found.evidence...)
	}
	return found
}

// takesClients reports whether a fresh start of the application would find the server there.
func (s *scene) takesClients(server backingServer) bool {
	if len(server.Processes) == 0 {
		return s.connect(server.addresses[0]).Failure == ""
	}
	greeting := s.healthOf(server.Instance).Greeting
	return greeting == program.Greets || (greeting == program.NotTried && len(server.addresses) > 0 && server.Greet == nil)
}

// backingServers lists the running servers that hold data or sessions, the most likely to have been lost first.
func (s *scene) backingServers(at visit, complaint survey.Line) []backingServer {
	held := slices.Clone(s.Survey.Known.Units[at.to.id].TalksTo)
	var live []survey.Endpoint
	for _, socket := range s.SocketsOf(s.members(at.to)) {
		if far := s.Outgoing(socket); far != "" && socket.State == host.Established {
			live = append(live, far)
		} else if far != "" && socket.State == host.CloseWait {
			held = append(held, far)
		}
	}
	for _, opened := range s.openedBy(at) {
		live = append(live, opened.to)
	}
	named := slices.Concat(held, live)
	for _, address := range s.configuredAddresses(at) {
		named = append(named, address.endpoint)
	}
	servers := slices.Concat(s.localServers(at), s.remoteServers(named))
	for n := range servers {
		server := &servers[n]
		isAmong := func(endpoints []survey.Endpoint) bool {
			return slices.ContainsFunc(endpoints, func(endpoint survey.Endpoint) bool { return s.leadsTo(endpoint, *server) })
		}
		_, hasLibrary := s.signOfClient(at, server.Facts)
		server.held, server.connected = isAmong(held), isAmong(live)
		server.used = isAmong(named) || hasLibrary || server.IsClientIn(complaint.Text)
	}
	// A complaint that names one program is not about another.
	if slices.ContainsFunc(s.Programs, func(facts *program.Facts) bool { return facts.Holds != "" && facts.IsClientIn(complaint.Text) }) {
		servers = slices.DeleteFunc(servers, func(server backingServer) bool {
			return server.Holds == program.Data && !server.IsClientIn(complaint.Text)
		})
	}
	slices.SortStableFunc(servers, func(a, b backingServer) int { return b.restartedAt.Compare(a.restartedAt) })
	return servers
}

func (s *scene) leadsTo(endpoint survey.Endpoint, server backingServer) bool {
	if len(server.Processes) > 0 && server.Processes[0].Container != "" {
		owner, ok := s.workloadAt(visit{edge: edge{endpoint: endpoint}})
		return ok && owner == ownerNode(server.Processes[0])
	}
	return slices.ContainsFunc(server.addresses, func(address survey.Endpoint) bool { return s.isSameAddress(address, endpoint) })
}

func (s *scene) localServers(at visit) (servers []backingServer) {
	began, well := startOf(s.members(at.to)), s.lastSeenWell(at.symptom)
	for _, instance := range s.runningServers() {
		server := backingServer{Instance: instance, label: ownerNode(instance.Processes[0]).name(), addresses: instance.Addresses(s.Survey)}
		if started := instance.Processes[0].Started; started.After(began) {
			server.restartedAt = started
			server.atOnset = !started.Before(cmp.Or(well, s.Now().Add(-recentRestart)).Add(-together))
		}
		servers = append(servers, server)
	}
	return servers
}

// runningServers lists the programs on this machine that hold data or sessions.
func (s *scene) runningServers() (servers []program.Instance) {
	for _, found := range s.Programs.Among(s.Machine, s.Processes()) {
		for _, instance := range s.programsAt(ownerNode(found.Processes[0])) {
			if found.Holds != "" && instance.Facts == found.Facts && instance.Has(found.Processes[0].PID) {
				servers = append(servers, instance)
			}
		}
	}
	return servers
}

// remoteServers tells the servers on other machines by their usual ports.
func (s *scene) remoteServers(endpoints []survey.Endpoint) (servers []backingServer) {
	for _, endpoint := range slices.Compact(slices.Sorted(slices.Values(endpoints))) {
		if _, inContainer := s.containerWith(endpoint.Addr()); inContainer || s.IsLocal(endpoint) {
			continue
		}
		for _, facts := range s.Programs {
			if facts.Holds != "" && slices.Contains(facts.Ports, endpoint.Port()) {
				servers = append(servers, backingServer{
					Instance: program.Instance{Facts: facts}, label: "the server at " + string(endpoint), addresses: []survey.Endpoint{endpoint},
				})
			}
		}
	}
	return servers
}

// startOf is when the oldest of some processes started.
func startOf(processes []host.Process) time.Time {
	return slices.MinFunc(processes, func(a, b host.Process) int { return a.Started.Compare(b.Started) }).Started
}
