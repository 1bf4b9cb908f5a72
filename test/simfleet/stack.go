package simfleet

import (
	"fmt"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/sim"
)

// RedisPort is where a stack's Redis listens.
const RedisPort = 6379

// The settings of the hosts of a stack, at default timings.
const (
	RedisSettings = "watched_services: [redis-server]\nprobes: []\n"
	AppSettings   = "watched_services: [shop]\nprobes: [{name: shop, url: 'http://127.0.0.1:8080/'}]\n"
)

// Stack is Redis on one host, and a shop that needs it on each of the others.
type Stack struct {
	DB    *Host
	Apps  []*Host
	Redis *sim.Service
}

// NewStack names its hosts db1, app1, app2 and so on. No watchdog runs yet.
func NewStack(apps int) *Stack {
	s := &Stack{DB: NewHost("db1", 1)}
	s.Redis = s.DB.Run(sim.Spec{Name: "redis-server", Port: RedisPort})
	for n := 1; n <= apps; n++ {
		app := NewHost(fmt.Sprint("app", n), n+1)
		app.RunShop(s.DB, RedisPort)
		s.Apps = append(s.Apps, app)
	}
	return s
}

// RunShop starts a service on port 8080 that needs a port of another host.
func (h *Host) RunShop(backend *Host, port uint16) *sim.Service {
	h.Meet(backend)
	h.Finds(backend, port, "")
	return h.Run(sim.Spec{Name: "shop", Port: 8080, Backend: backend.At(port)})
}

// AppsFind says how Redis's port takes the connections of every shop.
func (s *Stack) AppsFind(failure host.ProbeFailure) {
	for _, app := range s.Apps {
		app.Finds(s.DB, RedisPort, failure)
	}
}

// KillRedis also breaks the shops.
func (s *Stack) KillRedis() {
	s.Redis.Kill()
	s.AppsFind(host.Refused)
}

// StartRedis also mends the shops.
func (s *Stack) StartRedis() {
	s.Redis.Restart()
	s.AppsFind("")
}
