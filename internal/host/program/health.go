package program

import (
	"cmp"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
)

const (
	// GreetingTimeout is how long a server has to greet a new client.
	GreetingTimeout = 3 * time.Second
	// progressWindow is the least time for which a server that does not greet is watched for work.
	progressWindow = time.Second
	// idleShare is the share of a core that the timers of an idle server may take.
	idleShare = 0.03
)

// Greeting is how a server meets a new client.
type Greeting int

// The results of a greeting.
const (
	NotTried Greeting = iota // its greeting is not known, or no address of it can be reached
	Greets
	Silent
)

// GreetWith is the Greet of a server that shows itself to be alive by any answer to a request.
func GreetWith(request string) func(net.Conn) error {
	return func(conn net.Conn) error {
		if _, err := io.WriteString(conn, request); err != nil {
			return err
		}
		_, err := conn.Read(make([]byte, 4096))
		return err
	}
}

// Health is what a running server shows of itself to somebody who cannot log in.
type Health struct {
	Greeting Greeting
	// Working is set when a server that does not greet uses a CPU, or waits for a disk.
	Working bool
}

// Dead reports whether the server is shown to greet no new client and to make no progress.
func (h Health) Dead() bool { return h.Greeting == Silent && !h.Working }

// Examine greets a running server. If it gets no answer, it watches whether the server still works.
func (i Instance) Examine(s *survey.Survey) Health {
	if len(i.Processes) == 0 {
		return Health{}
	}
	began, before := s.Now(), i.sample(s)
	if before[i.Processes[0].ProcessID].State != host.Stopped {
		if greeting := i.greet(s); greeting != Silent {
			return Health{Greeting: greeting}
		}
	}
	return Health{Greeting: Silent, Working: i.workedSince(s, began, before)}
}

// IsIdle watches a running server, and reports whether it neither uses a CPU nor waits for a disk.
func (i Instance) IsIdle(s *survey.Survey) bool { return !i.workedSince(s, s.Now(), i.sample(s)) }

// workedSince waits for the rest of progressWindow. If that is cut short, nothing shows the server to be idle.
func (i Instance) workedSince(s *survey.Survey, began time.Time, before map[host.ProcessID]host.Process) (working bool) {
	if !s.Pause(max(progressWindow-s.Now().Sub(began), 0)) {
		return true
	}
	used := 0.0
	for id, after := range i.sample(s) {
		used += after.CPUSeconds - before[id].CPUSeconds
		// On a crowded machine, a process that wants a CPU may get little of one.
		starved := after.State == host.Running && before[id].State == host.Running
		working = working || starved || after.State == host.InIO || before[id].State == host.InIO
	}
	return working || used > idleShare*s.Now().Sub(began).Seconds()
}

func (i Instance) sample(s *survey.Survey) map[host.ProcessID]host.Process {
	fresh := map[host.ProcessID]host.Process{}
	for _, process := range i.Processes {
		if now, err := s.Observer().Process(process.PID); err == nil && now.ProcessID == process.ProcessID {
			fresh[process.ProcessID] = now
		}
	}
	return fresh
}

func (i Instance) greet(s *survey.Survey) Greeting {
	if i.Greet == nil {
		return NotTried
	}
	for _, address := range i.Addresses(s) {
		connected := false
		err := s.Talk(address, GreetingTimeout, func(conn net.Conn) error {
			connected = true
			return i.Greet(conn)
		})
		var failure net.Error
		timedOut := errors.As(err, &failure) && failure.Timeout()
		switch {
		case connected && timedOut:
			return Silent
		// A server that turns the client away, or hangs up on it, is alive too.
		case connected:
			return Greets
		// The kernel takes no more connections once too many wait to be accepted.
		case timedOut && i.hasBacklog(s, address):
			return Silent
		}
	}
	return NotTried
}

func (i Instance) hasBacklog(s *survey.Survey, address survey.Endpoint) bool {
	return slices.ContainsFunc(s.SocketsOf(i.Processes), func(socket host.Socket) bool {
		return socket.State == host.Listening && survey.At(socket, address) && socket.Queued > 0
	})
}

// Addresses lists where a running server can be reached, the best first: a Unix socket needs neither TLS nor a name lookup,
// and a usual port is the one most likely to speak the main protocol.
func (i Instance) Addresses(s *survey.Survey) []survey.Endpoint {
	var addresses []survey.Endpoint
	for _, socket := range s.SocketsOf(i.Processes) {
		address := survey.LocalEnd(socket)
		// The same path may be another server's outside the container.
		if socket.State != host.Listening || (address.Path() != "" && i.Processes[0].ContainerID != "") {
			continue
		}
		if address.Addr().IsUnspecified() {
			loopback := netip.IPv6Loopback()
			if address.Addr().Is4() {
				loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})
			}
			address = survey.TCP(loopback.String(), address.Port())
		}
		addresses = append(addresses, address)
	}
	// The listeners of a container with a network of its own cannot be seen from here.
	for _, address := range i.containerAddresses {
		for _, port := range i.Ports {
			addresses = append(addresses, survey.TCP(address.String(), port))
		}
	}
	rank := func(address survey.Endpoint) int {
		if slices.Contains(i.Ports, address.Port()) {
			return 1
		}
		return 2 * int(address.Port())
	}
	slices.SortFunc(addresses, func(a, b survey.Endpoint) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) })
	return slices.Compact(addresses)
}
