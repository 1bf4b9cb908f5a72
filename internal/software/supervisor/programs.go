package supervisor

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/diagnose"
)

const (
	// crashMemory is how far back the log is read for crashes.
	crashMemory = 2 * time.Hour
	// restartDelay is the longest that supervisord takes to start a program again after it has exited.
	restartDelay = 2 * time.Second

	remedy = "Read the program's log with `supervisorctl tail`, and start it alone with `supervisorctl start`. " +
		"With autorestart=true and a higher startretries, supervisord tries for longer."
)

// programs lists what a supervisord runs. Where its socket cannot be used, its log tells, and nothing can be restarted.
func programs(server *diagnose.Server) ([]diagnose.Child, error) {
	supervisord := newClient(server.Survey(), server.Instance)
	processes, err := supervisord.processes(server.Context())
	since := server.Processes[0].Started.Truncate(time.Second)
	if recent := server.Now().Add(-crashMemory); err == nil && recent.After(since) {
		since = recent
	}
	names, past := histories(ownLog(server, supervisord.settings, since))
	answered := err == nil
	if !answered {
		for _, name := range names {
			processes = append(processes, past[name].last)
		}
	}
	children := make([]diagnose.Child, len(processes))
	for n, p := range processes {
		children[n] = describe(server, p, cmp.Or(past[p.Name], &history{}), supervisord.settings)
		if answered {
			children[n].Restart = incident.Step{Action: restartName, Target: p.fullName(), StartTicks: server.Processes[0].StartTicks}
		}
	}
	// Many containers run it without a socket, by choice.
	if errors.Is(err, errNoSocket) {
		err = nil
	}
	return children, err
}

func ownLog(server *diagnose.Server, config settings, since time.Time) []survey.Line {
	if file := config.get("supervisord", "logfile"); isFile(file) {
		return server.LogFile(file, since)
	}
	return server.Output(since)
}

// isFile tells a log file from a setting such as NONE, syslog or /dev/stdout.
func isFile(name string) bool {
	return path.IsAbs(name) && !host.Within("/dev", name) && !host.Within("/proc", name)
}

func describe(server *diagnose.Server, p process, past *history, config settings) diagnose.Child {
	section := config.sectionOf(p)
	child := diagnose.Child{
		Name: p.fullName(), Says: p.State, Crashes: past.crashes, Run: runOf(p, past), Remedy: remedy,
		Processes: server.Descendants(server.Survey().Observer(), p.PID),
		Command:   strings.Fields(section["command"]), Directory: section["directory"],
		Environment: environmentIn(config.get("supervisord", "environment") + "," + section["environment"]),
		Logs: slices.DeleteFunc([]string{cmp.Or(p.Stdout, section["stdout_logfile"]), cmp.Or(p.Stderr, section["stderr_logfile"])},
			func(name string) bool { return !isFile(name) }),
	}
	if p.Group != p.Name && config["program:"+p.Group]["numprocs"] != "" {
		child.Copies = p.Group + allCopies
	}
	child.State = stateOf(p, past, section, server.Now().Sub(child.Run.Ended))
	switch {
	case child.Run.Message != "":
		child.Says += ": " + child.Run.Message
	case past.how != "" && (p.State != "RUNNING" || len(past.crashes) > 0):
		child.Says += "; its last run: " + past.how
	case p.State == "RUNNING" && p.Description != "":
		child.Says += ", " + p.Description
	}
	if !p.isRunning() {
		child.Obstacle = obstacle(server.Local().Files(), section, server.Local().Env("PATH"))
	}
	return child
}

func runOf(p process, past *history) host.Run {
	var run host.Run
	if p.Start > 0 {
		run.Started = time.Unix(p.Start, 0)
	}
	if !p.isRunning() && max(p.Start, p.Stop) > 0 {
		// The socket gives whole seconds.
		run.Ended = time.Unix(max(p.Start, p.Stop)+1, 0)
		if run.Ended.Sub(past.ended).Abs() <= restartDelay {
			run.Ended = past.ended
		}
	}
	run.Status = max(past.last.ExitStatus, p.ExitStatus)
	if strings.Contains(past.how, "SIGKILL") {
		run.Status = 128 + 9
	}
	if !strings.HasPrefix(p.SpawnError, "Exited too quickly") && !strings.HasPrefix(p.SpawnError, "Bad exit code") {
		run.Message = p.SpawnError
	}
	return run
}

func stateOf(p process, past *history, section map[string]string, down time.Duration) diagnose.ChildState {
	expected := past.expected
	if past.ended.IsZero() {
		expected = p.SpawnError == ""
	}
	restarts := section["autorestart"] == "true" || (section["autorestart"] != "false" && !expected)
	switch {
	case p.State == "FATAL":
		return diagnose.ChildGivenUp
	case p.State == "BACKOFF", p.State == "STARTING" && past.isRetry:
		return diagnose.ChildRetrying
	case p.State == "STOPPING":
		return diagnose.ChildStops
	case p.State == "STOPPED" && p.Start > 0:
		return diagnose.ChildStopped
	case p.State == "EXITED" && restarts && down < restartDelay:
		return diagnose.ChildRuns
	case p.State == "EXITED" && !expected:
		return diagnose.ChildCrashed
	case p.State == "EXITED" || p.State == "STOPPED":
		return diagnose.ChildIdle
	}
	return diagnose.ChildRuns
}

// obstacle says why supervisord could not start a program now, or returns "". It cannot judge a value that is still to be expanded.
func obstacle(files host.Files, section map[string]string, searchPath string) string {
	isMissing := func(name string) bool {
		_, err := files.RealPath(name)
		return errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(name, `%"'`)
	}
	if directory := section["directory"]; path.IsAbs(directory) && isMissing(directory) {
		return "its directory " + directory + " does not exist"
	}
	command, _, _ := strings.Cut(section["command"], " ")
	if !path.IsAbs(command) {
		isThere := func(directory string) bool { return !isMissing(path.Join(directory, command)) }
		if searchPath == "" || strings.Contains(command, "/") || slices.ContainsFunc(strings.Split(searchPath, ":"), isThere) {
			return ""
		}
		return "its command " + command + " is not on supervisord's PATH"
	}
	if isMissing(command) {
		return "its command " + command + " does not exist"
	}
	resolved, _ := files.RealPath(command) // One that cannot be read is left for supervisord to judge.
	if file, err := files.Stat(resolved); err == nil && file.Mode&0o111 == 0 {
		return "its command " + command + " is not executable"
	}
	return ""
}
