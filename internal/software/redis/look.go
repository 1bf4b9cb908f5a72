package redis

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/lazyregexp"
)

const talkTimeout = 2 * time.Second

// look is one reading of a server.
type look struct {
	*diagnose.Server
	client client
	// listed is set if the settings name the server's address.
	listed bool
	reading
	repeated *info
}

// reading is what one connection brought.
type reading struct {
	// err says why there is no info. It wraps a redis.Error if the server answered with one.
	err  error
	info info
	// blocksWrites is set while the server refuses writes because it cannot save.
	blocksWrites bool
	slow         []slowEntry
	// inCommand is set if it gave no answer, and was seen to be running a command meanwhile.
	inCommand bool
	// paused is set if it was shown to hold back every command.
	paused bool
}

// newLook logs in as the settings say, or else with the password in the server's own config.
func newLook(server *diagnose.Server) *look {
	l := &look{Server: server, client: client{files: server.Files()}}
	named := listed(server.Config)
	if n := slices.IndexFunc(named, l.isAt); n >= 0 {
		l.Address, l.listed = named[n], true
		l.client.Access = accessTo(server.Config, l.Address)
	}
	return l
}

func (l *look) isAt(address survey.Endpoint) bool {
	machine := l.Survey()
	if address == l.Address || len(l.Processes) == 0 || !machine.IsLocal(address) {
		return address == l.Address
	}
	if container, _ := machine.ContainerOf(l.Processes[0]); slices.Contains(container.Published, address.Port()) {
		return true
	}
	return slices.ContainsFunc(l.Addresses(machine), address.SamePlace)
}

// read asks the server for its state, and with the slow log for the commands that took long.
func (l *look) read(slowLog bool) reading {
	got := l.ask(slowLog)
	if l.client.PasswordFile == "" && l.client.password == "" && len(l.Processes) > 0 && got.refusedWith(saysNoLogin) {
		l.client.password = ownPassword(l.ConfigLines())
		if l.client.password != "" {
			return l.ask(slowLog)
		}
	}
	return got
}

func (l *look) ask(slowLog bool) (got reading) {
	got.err = l.talk(func(conn net.Conn) error {
		session, err := l.client.login(conn)
		if err != nil {
			return err
		}
		defer session.Close()
		// The gap between two slow commands may leave time for one answer only.
		if slowLog {
			got.slow, err = readSlowLog(session)
			if (reading{err: err}).refusedWith(saysNoSlot) {
				return err
			}
		}
		if failure := session.Err(); failure != nil {
			return failure
		}
		text, err := redis.String(session.Do("INFO", "default"))
		if err != nil {
			return err
		}
		got.info = parseInfo(text)
		if got.info.saveFailed {
			_, err := session.Do("PING")
			got.blocksWrites = reading{err: err}.refusedWith(saysNotSaved)
		}
		return nil
	})
	return got
}

// talk prefers the server's own Unix socket, which is checked to be its own, and can be reached inside a container.
func (l *look) talk(talk func(net.Conn) error) error {
	if errors.Is(l.Context().Err(), context.DeadlineExceeded) {
		return os.ErrDeadlineExceeded
	}
	if !l.listed {
		if sockets, _ := l.Local().Sockets(); len(sockets) > 0 {
			return l.Local().Talk(l.Context(), sockets[0], talkTimeout, talk)
		}
	}
	if l.Address == "" {
		return errors.New("no address of it is known")
	}
	return l.Survey().Talk(l.Address, talkTimeout, talk)
}

// afterRepeat sends the failing request again, and returns the state after it.
func (l *look) afterRepeat() info {
	if l.repeated == nil {
		l.Repeat()
		after := l.read(false).info
		l.repeated = &after
	}
	return *l.repeated
}

// blindness says why the server could not be read, or is nil if its answer tells its state.
func (l *look) blindness() error {
	switch {
	case l.refusedWith(saysBusy), l.refusedWith(saysNoSlot):
		return nil
	case l.refusedWith(saysNoLogin):
		return fmt.Errorf("%s wants a password; add it to redis_servers", l.Label)
	}
	return l.err
}

func (r reading) refusedWith(words *lazyregexp.Regexp) bool {
	var reply redis.Error
	return errors.As(r.err, &reply) && words.MatchString(string(reply))
}

func (r reading) timedOut() bool { return errors.Is(r.err, os.ErrDeadlineExceeded) }

var requirePass = lazyregexp.New(`(?:^requirepass|\s--requirepass)\s+("[^"]*"|'[^']*'|\S+)`)

// ownPassword finds the password in a server's config. An option overrides the file, in which the last line counts.
func ownPassword(config []string) (password string) {
	for _, line := range config {
		if match := requirePass.FindStringSubmatch(line); match != nil {
			password = strings.Trim(match[1], `"'`)
			if !strings.HasPrefix(line, "requirepass") {
				break
			}
		}
	}
	return password
}
