// Package redissim makes a simulated service a Redis server, which speaks the real protocol.
package redissim

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gomodule/redigo/redis"

	"hermes-sre/internal/host/sim"
)

const (
	maxMemory   = 64 * sim.MiB
	bytesPerKey = sim.KiB
	// NoEviction is the maxmemory-policy under which a full server refuses writes.
	NoEviction = "noeviction"
)

// Server has a maxmemory of 64 MiB. Each request that its service gets is a write.
type Server struct {
	service *sim.Service
	policy  string

	mu                sync.Mutex
	keys              [16]uint64 // by database
	evicted, rejected uint64
	logins            []string
}

// On gives a service a maxmemory-policy, and a hundred keys in database 0.
func On(service *sim.Service, policy string) *Server {
	s := &Server{service: service, policy: policy, keys: [16]uint64{100}}
	service.Speak(s.serve)
	service.Screen(s.write)
	return s
}

// Fill takes the server to its limit with keys in one database.
func (s *Server) Fill(database int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys[database] += (maxMemory - s.used()) / bytesPerKey
}

// Hold gives a database as many keys as take a percentage of maxmemory.
func (s *Server) Hold(database int, percent uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys[database] = maxMemory * percent / 100 / bytesPerKey
}

// Flush empties a database, and is recorded among the machine's actions.
func (s *Server) Flush(database int) {
	s.service.Record("flush", fmt.Sprintf("%s/%d", s.service.Address(), database))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys[database] = 0
}

// Figures gives the keys of database 0, the share of maxmemory in use, and the writes that were rejected.
func (s *Server) Figures() (keys uint64, percent float64, rejected uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.keys[0], 100 * float64(s.used()) / maxMemory, s.rejected
}

// Logins lists the arguments of each AUTH that it was sent.
func (s *Server) Logins() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.logins)
}

func (s *Server) used() (bytes uint64) {
	for _, keys := range s.keys {
		bytes += keys * bytesPerKey
	}
	return bytes
}

func (s *Server) write() (refusal string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.used() < maxMemory:
	case s.policy == NoEviction:
		s.rejected++
		return "OOM command not allowed when used memory > 'maxmemory'."
	default:
		s.evicted++
	}
	return ""
}

// serve hangs up on a command that is not an array, such as a greeting's.
func (s *Server) serve(conn net.Conn) {
	// A command has the syntax of a reply, so the client library can read it.
	commands, database := redis.NewConn(conn, 0, 0), 0
	for {
		command, err := redis.Strings(commands.Receive())
		if err != nil || len(command) < 2 {
			return
		}
		reply := "+OK\r\n"
		switch command[0] {
		case "AUTH":
			s.mu.Lock()
			s.logins = append(s.logins, strings.Join(command[1:], " "))
			s.mu.Unlock()
		case "SELECT":
			database, _ = strconv.Atoi(command[1])
		case "FLUSHDB":
			s.Flush(database)
		case "INFO":
			text := s.info()
			reply = fmt.Sprintf("$%d\r\n%s\r\n", len(text), text)
		default:
			reply = "-ERR unknown command\r\n"
		}
		if _, err := conn.Write([]byte(reply)); err != nil {
			return
		}
	}
}

func (s *Server) info() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := fmt.Sprintf("used_memory:%d\r\nmaxmemory:%d\r\nmaxmemory_policy:%s\r\n", s.used(), maxMemory, s.policy)
	text += fmt.Sprintf("evicted_keys:%d\r\nrole:master\r\nerrorstat_OOM:count=%d\r\n", s.evicted, s.rejected)
	for database, keys := range s.keys {
		if keys > 0 {
			text += fmt.Sprintf("db%d:keys=%d,expires=0,avg_ttl=0\r\n", database, keys)
		}
	}
	return text
}
