package nginx_test

import (
	"net/netip"
	"testing"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/software/softwaretest"
)

func TestWarnings(t *testing.T) {
	s := newServer(t)
	s.Config.Probes = nil
	s.Server.Clients(netip.MustParseAddr("192.0.2.7"), 47, host.Established) // The listener takes a place too.
	s.CheckWarning("worker_connections in use", 75, "holds 48 connections (worker_connections 64")
}

func TestRemedy(t *testing.T) {
	remedy := softwaretest.Remedy{Fault: cause.ConnectionLimit, Name: "worker_connections", Open: "", Done: "worker_connections 1024;"}
	softwaretest.CheckRemedy(t, remedy, func(t *testing.T, events string) *softwaretest.Site {
		s := newServer(t)
		s.WriteFile("/etc/nginx/nginx.conf", "events { "+events+" }", sim.Day)
		return s.Site
	})
}
