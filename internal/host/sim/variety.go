package sim

import "slices"

// SkipPIDs leaves a gap in the process numbers, as short-lived processes do.
func (m *Machine) SkipPIDs(count int) {
	defer m.lock()()
	m.lastPID += count
}

// PassTo gives a service another backend, as if it had always had it.
func (s *Service) PassTo(backend string) {
	defer s.m.lock()()
	s.m.sockets = slices.DeleteFunc(s.m.sockets, func(c *socket) bool { return c.owner == s.main && c.Remote.String() == s.spec.Backend })
	s.spec.Backend = backend
	s.installFiles()
	s.keepConnected()
}
