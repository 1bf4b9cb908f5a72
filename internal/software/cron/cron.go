// Package cron holds what is known of cron.
package cron

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

const (
	// A job piles up with this many runs beyond one for each of its lines. One overlap is common, and harmless.
	surplusRuns = 2
	longestName = 70
)

// Program is cron.
var Program = &software.Program{
	Facts:    program.Facts{Name: "cron", Executables: []string{"cron", "crond", "fcron", "anacron"}, Runs: program.Jobs},
	Children: jobs,
	Health:   diagnose.ChildTroubles(jobs),
	Inspect:  diagnose.ChildStates(jobs),
}

// jobs lists the commands that are running, each with all of its runs.
func jobs(server *diagnose.Server) ([]diagnose.Child, error) {
	commands, runs := runsOf(server)
	if len(commands) == 0 {
		return nil, nil
	}
	entries := readCrontabs(server.Local().Files())
	var children []diagnose.Child
	for _, command := range commands {
		oldest := slices.MinFunc(runs[command], func(a, b host.Process) int { return a.Started.Compare(b.Started) })
		job := diagnose.Child{
			Name: redact.Clean(command, longestName), Run: host.Run{Started: oldest.Started},
			Says:   fmt.Sprintf("%s at once, the oldest since %s", human.Count(len(runs[command]), "run"), human.Clock(oldest.Started, server.Now())),
			Remedy: "Put `flock -n LOCKFILE` and `timeout` in front of the command in its crontab line, and find out why a run takes so long.",
		}
		for _, run := range runs[command] {
			job.Processes = append(job.Processes, program.Family(run, server.Survey().Processes())...)
		}
		lines := entries.running(command)
		if len(lines) > 0 {
			job.Says += fmt.Sprintf(", from %s: “%s”", lines[0].place, lines[0].text)
		}
		if len(runs[command]) >= max(len(lines), 1)+surplusRuns {
			job.State = diagnose.ChildPilesUp
		}
		children = append(children, job)
	}
	return children, nil
}

// runsOf groups the runs by their commands. It looks beyond cron's unit, since PAM may move a run into a session.
func runsOf(server *diagnose.Server) (commands []string, runs map[string][]host.Process) {
	runs = map[string][]host.Process{}
	family := program.Family(server.Processes[0], server.Survey().Processes())
	isCron := map[int]bool{}
	for _, process := range family {
		isCron[process.PID] = server.RunsAmong([]host.Process{process})
		if isCron[process.PID] || !isCron[process.Parent] || process.State == host.Zombie || isMailer(process) {
			continue
		}
		command := commandOf(server.Command(process))
		if runs[command] == nil {
			commands = append(commands, command)
		}
		runs[command] = append(runs[command], process)
	}
	slices.Sort(commands)
	return slices.DeleteFunc(commands, func(command string) bool { return command == "" }), runs
}

// isMailer recognises the process that waits to send a run's output.
func isMailer(process host.Process) bool {
	return process.Name == "sendmail" || process.Name == "exim4" || process.Name == "msmtp"
}

// commandOf leaves out the shell through which cron runs a command.
func commandOf(words []string) string {
	if len(words) == 3 && words[1] == "-c" && strings.HasSuffix(path.Base(words[0]), "sh") {
		words = words[2:]
	}
	return strings.TrimSpace(strings.Join(words, " "))
}
