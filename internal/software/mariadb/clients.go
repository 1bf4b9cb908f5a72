package mariadb

import (
	"time"

	"hermes-sre/internal/host"
)

// addThreads adds what the server does not say: how old a session is, and which socket a local one has.
// A thread may have served earlier sessions, so the age errs on the side of a pool, and not of a leak.
func (c *conn) addThreads(sessions []*session) {
	const unknownAge = 24 * time.Hour
	var threads map[int]host.Thread
	if len(c.Processes) > 0 && len(sessions) > 0 {
		// Without them, clients are paired with sessions by their count.
		threads, _ = c.Survey.Observer().Threads(c.Processes[0].ProcessID)
	}
	for _, s := range sessions {
		thread, known := threads[s.thread]
		s.Age = s.For + unknownAge
		if known {
			s.Age = c.Survey.Now().Sub(thread.Started)
		}
		if !s.Address.IsValid() {
			s.Descriptor = thread.Descriptor
		}
	}
}

// addClients traces the sessions to their programs, which takes a look at every socket of the machine.
func (c *conn) addClients(sessions []*session) {
	clients := Dialect.ClientsOf(c.Access, modelOf(sessions))
	for _, s := range sessions {
		if client := clients[s.ID]; client.Process.PID != 0 && !client.Guessed {
			s.setApplication(client.Process.Name)
		}
	}
}
