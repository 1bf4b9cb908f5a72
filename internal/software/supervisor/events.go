package supervisor

import (
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/text/lazyregexp"
)

var (
	// event matches a change in a program's state. The name is in quotes after "spawned", and bare otherwise.
	event       = lazyregexp.New(`^(?:INFO|WARN) (spawned|success|gave up|exited|stopped): '?([^\s']+)'? (.*)`)
	eventNumber = lazyregexp.New(`(?:with pid|exit status) (\d+)`)
	// A deployment may end a program with one of these, for supervisord to start it again.
	askedToEnd = lazyregexp.New(`terminated by SIG(TERM|INT|HUP|QUIT)`)
)

// history is what supervisord's log says of one program. Its socket does not tell how often that has crashed.
type history struct {
	// last is the state that the log leaves it in.
	last process
	// crashes holds the unexpected exits since it was last stopped or given up.
	crashes []time.Time
	// ended and how describe the end of its last run.
	ended    time.Time
	how      string
	expected bool
	// succeeded is set once its newest run has lasted for startsecs, and isRetry if the run before that crashed sooner.
	succeeded, isRetry bool
}

func histories(lines []survey.Line) (names []string, byName map[string]*history) {
	byName = map[string]*history{}
	for _, line := range lines {
		found := event.FindStringSubmatch(line.Text)
		if found == nil {
			continue
		}
		name := found[2]
		if byName[name] == nil {
			names, byName[name] = append(names, name), &history{last: process{Name: name}}
		}
		byName[name].add(found[1], found[3], line.At)
	}
	return names, byName
}

func (h *history) add(what, detail string, at time.Time) {
	number := 0
	if found := eventNumber.FindStringSubmatch(detail); found != nil {
		number, _ = strconv.Atoi(found[1]) // The pattern admits only digits.
	}
	if what == "success" {
		h.succeeded = true
		return
	}
	h.last.PID = 0
	switch what {
	case "spawned":
		h.isRetry, h.succeeded = !h.succeeded && len(h.crashes) > 0, false
		h.last.State, h.last.PID, h.last.Start = "RUNNING", number, at.Unix()
	case "exited":
		h.last.State, h.last.ExitStatus, h.last.Stop = "EXITED", number, at.Unix()
		h.ended, h.how, h.expected = at, strings.Trim(detail, "()"), !strings.Contains(detail, "not expected")
		if !h.expected && !askedToEnd.MatchString(detail) {
			h.crashes = append(h.crashes, at)
		}
	case "gave up":
		h.last.State, h.last.Stop, h.crashes = "FATAL", at.Unix(), nil
	case "stopped":
		h.last.State, h.last.Stop, h.crashes, h.ended, h.how = "STOPPED", at.Unix(), nil, at, ""
	}
}
