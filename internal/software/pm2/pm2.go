// Package pm2 holds what is known of PM2.
package pm2

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	// crashMemory is how far back the log is read for crashes.
	crashMemory = 2 * time.Hour
	// restartDelay is the longest that PM2 shows an app as stopped before it starts it again.
	restartDelay = 2 * time.Second

	remedy = "Read the app's log with `pm2 logs`, and start it alone with `pm2 restart`. " +
		"With exp_backoff_restart_delay or a higher max_restarts, PM2 tries for longer."
)

// Program is PM2.
var Program = &software.Program{
	Facts: program.Facts{
		Name:        "PM2",
		Executables: []string{"PM2 v*", "pm2-runtime"},
		Runtimes:    []string{"node", "node *", "MainThread", "node-MainThread"},
		Arguments:   []string{"bin/pm2-runtime"},
		Runs:        program.Services,
	},
	Children: apps,
	Health:   diagnose.ChildTroubles(apps),
	Inspect:  diagnose.ChildStates(apps),
}

func apps(server *diagnose.Server) ([]diagnose.Child, error) {
	sockets, err := server.Local().Sockets()
	at := slices.IndexFunc(sockets, func(socket string) bool { return path.Base(socket) == "rpc.sock" })
	if at < 0 {
		return nil, err
	}
	listed, err := listApps(server.Context(), server.Local(), sockets[at])
	since := server.Now().Add(-crashMemory)
	lines := server.LogFile(path.Join(path.Dir(sockets[at]), "pm2.log"), since)
	if server.Processes[0].ContainerID != "" && len(lines) == 0 {
		lines = server.Output(since)
	}
	past := histories(lines)
	children := make([]diagnose.Child, len(listed))
	for n, each := range listed {
		children[n] = describe(server, each, cmp.Or(past[each.ID], &history{}))
		// The instances of a cluster share their name.
		if slices.ContainsFunc(listed, func(other app) bool { return other.Name == each.Name && other.ID != each.ID }) {
			children[n].Copies, children[n].Name = each.Name, each.Name+":"+strconv.Itoa(each.ID)
		}
	}
	return children, err
}

func describe(server *diagnose.Server, a app, past *history) diagnose.Child {
	settings := a.Settings
	child := diagnose.Child{
		Name: a.Name, Says: settings.Status + ", after " + human.Count(settings.Restarts, "restart"), Remedy: remedy,
		Run: host.Run{Started: time.UnixMilli(settings.StartedMS), Status: past.status}, Crashes: past.crashes,
		Processes: server.Descendants(server.Survey().Observer(), a.PID),
		Command:   []string{settings.Script}, Directory: settings.Directory, Logs: []string{settings.Output, settings.Errors},
	}
	arguments, isList := settings.Arguments.([]any)
	if !isList && settings.Arguments != nil {
		arguments = []any{settings.Arguments}
	}
	for _, argument := range arguments {
		child.Command = append(child.Command, fmt.Sprint(argument))
	}
	for name, value := range settings.Variables {
		child.Environment = append(child.Environment, fmt.Sprintf("%s=%v", name, value))
	}
	slices.Sort(child.Environment)
	if settings.Status != "online" && settings.Status != "launching" {
		child.Run.Ended = cmp.Or(past.ended, child.Run.Started)
	}
	child.State = stateOf(settings.Status, past, server.Now().Sub(child.Run.Ended))
	return child
}

func stateOf(status string, past *history, down time.Duration) diagnose.ChildState {
	switch {
	case status == "errored":
		return diagnose.ChildGivenUp
	case status == "stopping":
		return diagnose.ChildStops
	case status == "waiting restart" && len(past.crashes) > 1:
		return diagnose.ChildRetrying
	case status != "stopped":
		return diagnose.ChildRuns
	case past.asked || past.ended.IsZero():
		return diagnose.ChildStopped
	case down < restartDelay:
		return diagnose.ChildRuns
	case past.status != 0:
		return diagnose.ChildCrashed
	}
	return diagnose.ChildIdle
}

var (
	stopping = lazyregexp.New(`Stopping app:.* id:(\d+)`)
	starting = lazyregexp.New(`App \[.*:(\d+)\] starting in`)
	exited   = lazyregexp.New(`App \[.*:(\d+)\] exited with code \[(\d+)\] via signal \[(\w+)\]`)
)

// history is what the daemon's log says of one app. Its own count of restarts includes those that a person asked for.
type history struct {
	crashes []time.Time
	ended   time.Time
	status  int
	asked   bool // somebody stopped its last run
}

func histories(lines []survey.Line) map[int]*history {
	byID := map[int]*history{}
	of := func(found []string) *history {
		id, _ := strconv.Atoi(found[1]) // The patterns admit only digits.
		byID[id] = cmp.Or(byID[id], &history{})
		return byID[id]
	}
	for _, line := range lines {
		if found := stopping.FindStringSubmatch(line.Text); found != nil {
			*of(found) = history{asked: true, ended: line.At}
		} else if found := starting.FindStringSubmatch(line.Text); found != nil {
			of(found).asked = false
		} else if found := exited.FindStringSubmatch(line.Text); found != nil {
			of(found).exit(found[2], found[3], line.At)
		}
	}
	return byID
}

// exit notes the end of a run. PM2 names SIGINT where there was no signal, and gives whole seconds.
func (h *history) exit(code, signal string, at time.Time) {
	h.ended = at.Add(time.Second)
	h.status, _ = strconv.Atoi(code) // The pattern admits only digits.
	if number := map[string]int{"SIGABRT": 6, "SIGKILL": 9, "SIGSEGV": 11}[signal]; number != 0 {
		h.status = 128 + number
	}
	if !h.asked && h.status != 0 {
		h.crashes = append(h.crashes, h.ended)
	}
}
