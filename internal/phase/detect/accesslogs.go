package detect

import (
	"bytes"
	"cmp"
	"context"
	"net/url"
	"slices"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/phase/detect/traffic"
)

// accessLogs reads the access logs of one web server into its table of routes.
type accessLogs struct {
	server web.Server
	table  *traffic.Table
	logs   map[string]*accessLog // by path, which is empty for the server's own output
	readAt time.Time
	// probed holds the paths and queries that the probes ask for.
	probed []string
}

type accessLog struct {
	// formats has more than one entry if sites write to one file in different formats.
	formats []web.AccessLog
	// hostNames are those of the sites that write to it. Any other Host header is the client's invention.
	hostNames []string
	follower  traffic.Follower
	// readUpTo is the time of the last line that was read from the server's own output.
	readUpTo time.Time
	begun    bool
	// paths are the names that the config has for it.
	paths []string
	// losses holds the requests that have failed, and justLost counts those that the present read has found.
	losses   traffic.Losses
	justLost int
}

func (a *accessLogs) configure(server web.Server) {
	before := a.logs
	a.server, a.logs = server, map[string]*accessLog{}
	for _, site := range server.Sites {
		for _, format := range site.Logs {
			name := format.Path
			if real, err := server.Files.RealPath(name); err == nil && name != "" {
				name = real
			}
			log := a.logs[name]
			if log == nil {
				log = &accessLog{}
				if old := before[name]; old != nil {
					log.follower, log.readUpTo, log.begun, log.losses = old.follower, old.readUpTo, old.begun, old.losses
				}
				a.logs[name] = log
			}
			log.hostNames, log.paths = append(log.hostNames, site.HostNames()...), append(log.paths, format.Path)
			if !slices.ContainsFunc(log.formats, func(known web.AccessLog) bool { return slices.Equal(known.Parts, format.Parts) }) {
				log.formats = append(log.formats, format)
			}
		}
	}
}

func (a *accessLogs) read(ctx context.Context, machine host.Observer, cfg *config.Config, now time.Time) error {
	a.probed = a.probed[:0]
	for _, probe := range cfg.Probes {
		if address, err := url.Parse(probe.URL); err == nil && address.Scheme != "tcp" {
			a.probed = append(a.probed, address.RequestURI())
		}
	}
	var failure error
	for name, log := range a.logs {
		var err error
		count := func(line []byte) { a.count(log, line) }
		if name == "" {
			err = a.readOutput(ctx, machine, cfg, log, count)
		} else {
			err = log.follower.Read(a.server.Files, name, count)
		}
		log.losses, log.justLost = log.losses.Add(now, log.justLost), 0
		log.begun, failure = true, cmp.Or(failure, err)
	}
	a.readAt = now
	return failure
}

// mostOutputLines bounds what one poll reads from a journal or a container's log. On a busier server it is a sample.
const mostOutputLines = 2000

func (a *accessLogs) readOutput(ctx context.Context, machine host.Observer, cfg *config.Config, log *accessLog, count func([]byte)) error {
	ctx, cancel := context.WithTimeout(ctx, Docker.Timeout)
	defer cancel()
	var entries []host.JournalEntry
	var err error
	if a.server.Container != "" {
		entries, err = machine.Containers(cfg.ContainerSocket).Log(ctx, a.server.Container, host.LogWindow{Since: log.readUpTo, Limit: mostOutputLines})
	} else {
		entries, err = machine.Journal(ctx, host.JournalQuery{Unit: a.server.Unit, Since: log.readUpTo, Limit: mostOutputLines})
	}
	readBefore := log.readUpTo
	for _, entry := range entries {
		if entry.At.After(readBefore) {
			count([]byte(entry.Message))
			log.readUpTo = entry.At
		}
	}
	return err
}

// count dates a new line by the last poll, since a server may buffer its log. Only the lines from before the first poll go by their own time.
func (a *accessLogs) count(log *accessLog, line []byte) {
	for _, format := range log.formats {
		request, ok := format.Parse(line)
		if !ok {
			continue
		}
		if a.mayBeOurs(request) {
			return
		}
		after := a.readAt
		if !log.begun {
			after = format.TimeOf(request)
		}
		hostName, _, _ := bytes.Cut(request.Host, []byte(":"))
		if !slices.Contains(log.hostNames, string(hostName)) {
			hostName = nil
		}
		if lost := a.table.Count(after, request, hostName); lost && log.begun {
			log.justLost++
		} else if lost {
			log.losses = log.losses.Add(after, 1)
		}
		return
	}
}

// mayBeOurs recognises a probe. In a format without the user agent, any request for a probe's URL may be one.
func (a *accessLogs) mayBeOurs(request web.Logged) bool {
	if len(request.UserAgent) == 0 {
		return slices.Contains(a.probed, string(request.Target))
	}
	return bytes.Contains(request.UserAgent, []byte(host.ProbeAgent))
}
