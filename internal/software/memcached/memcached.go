// Package memcached holds what is known of memcached.
package memcached

import (
	"bufio"
	"errors"
	"io"
	"net"
	"strconv"
	"strings"

	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/software"
	"hermes-sre/internal/text/lazyregexp"
)

// Program is memcached.
var Program = &software.Program{
	Facts: program.Facts{
		Name:        "memcached",
		Executables: []string{"memcached"},
		Units:       []string{"memcached"},
		Images:      []string{"memcached"},
		Clients:     []string{"memcache", "pylibmc", "dalli"},
		Holds:       program.Data,
		DataDirs:    []string{"/var/lib/memcached"},
		Ports:       []uint16{11211},
		Greet:       func(conn net.Conn) error { _, err := ask(conn); return err },
		Refusals:    saysFull,
	},
	Explain: explain,
	Causes:  cause.Table{ConnectionsUsedUp},
}

var saysFull = lazyregexp.New(`\bToo many open connections\b`)

// longestReply is many times the size of a real one.
const longestReply = 64 << 10

// reading is the reply to "stats". A server that is full refuses that too, and gives no figures.
type reading struct {
	refused bool
	figures map[string]int
}

func ask(conn net.Conn) (reading, error) {
	if _, err := io.WriteString(conn, "stats\r\n"); err != nil {
		return reading{}, err
	}
	figures := map[string]int{}
	lines := bufio.NewScanner(io.LimitReader(conn, longestReply))
	for lines.Scan() {
		switch words := strings.Fields(lines.Text()); {
		case lines.Text() == "END":
			return reading{figures: figures}, nil
		case len(words) >= 3 && words[0] == "STAT":
			if n, err := strconv.Atoi(words[2]); err == nil {
				figures[words[1]] = n
			}
		case saysFull.MatchString(lines.Text()):
			return reading{refused: true}, nil
		default:
			return reading{}, errors.New("its reply holds no statistics; it may need a login")
		}
	}
	if err := lines.Err(); err != nil {
		return reading{}, err
	}
	return reading{}, io.ErrUnexpectedEOF
}
