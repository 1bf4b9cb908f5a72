package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/human"
)

// Child is one of the programs that a supervisor or a scheduler runs.
type Child struct {
	Name string
	// Copies names it together with the other processes of the same program, if there are several.
	Copies string
	State  ChildState
	// Says gives the state in the supervisor's own words.
	Says string
	// Processes begins with its main process.
	Processes []host.Process
	// Run is its present run, or else its last one. Crashes holds the ends of those that failed, oldest first.
	Run     host.Run
	Crashes []time.Time
	// Command, Environment and Directory are those that it is started with. They may hold secrets.
	Command, Environment []string
	Directory            string
	// Logs are the files that take its output. Without any, that goes where the supervisor's own does.
	Logs []string
	// Obstacle says why a start would certainly fail now.
	Obstacle string
	// Restart is the step that starts or restarts it alone. It is zero if no action can.
	Restart incident.Step
	// Remedy tells a person how to deal with it, and names the supervisor's settings.
	Remedy string
}

// ChildState is what a supervisor knows of a program.
type ChildState int

// The states of a child.
const (
	ChildRuns     ChildState = iota
	ChildStops               // it has been told to stop, perhaps for a restart
	ChildStopped             // somebody stopped it
	ChildIdle                // it was never started, or has ended as expected
	ChildCrashed             // it failed, and is not to be restarted
	ChildRetrying            // it failed, and waits for its next start
	ChildGivenUp             // it failed too often
	ChildPilesUp             // a job is started again and again before its earlier runs end
)

func (c Child) isDown() bool {
	return c.State == ChildStopped || c.State == ChildIdle || c.State == ChildCrashed || c.State == ChildGivenUp
}

func (c Child) loops(now time.Time) bool {
	_, crashing := detect.LoopAmong(c.Crashes, now)
	return c.State == ChildRetrying || (c.State == ChildRuns && crashing)
}

func (c Child) hasFailed(now time.Time) bool {
	return c.State == ChildCrashed || c.State == ChildGivenUp || c.loops(now)
}

func (c Child) has(pid int) bool {
	return slices.ContainsFunc(c.Processes, func(process host.Process) bool { return process.PID == pid })
}

// listChildren asks a supervisor, and makes one child of the failed copies of each program, since they have one fault.
func listChildren(list func(*Server) ([]Child, error), server *Server) (children []Child, err error) {
	listed, err := list(server)
	failed := map[string][]Child{}
	for _, c := range listed {
		if c.Copies != "" && c.hasFailed(server.Now()) {
			failed[c.Copies] = append(failed[c.Copies], c)
		} else {
			children = append(children, c)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(failed)) {
		children = append(children, mergeCopies(name, failed[name]))
	}
	return children, err
}

// mergeCopies lets the worst of some failed copies stand for all. Its run lasts until any of them last ran,
// since they may share a log without time stamps, whose lines are dated by the last one written.
func mergeCopies(name string, copies []Child) Child {
	merged := slices.MaxFunc(copies, func(a, b Child) int { return cmp.Compare(a.State, b.State) })
	merged.Name, merged.Restart.Target = name, name
	merged.Says += "; " + human.Count(len(copies), "process") + " affected"
	for _, c := range copies {
		if ran := cmp.Or(c.Run.Ended, c.Run.Started); !merged.Run.Ended.IsZero() && ran.After(merged.Run.Ended) {
			merged.Run.Ended = ran
		}
	}
	return merged
}

// ChildTroubles makes a health check of a supervisor's list of programs. What somebody stopped is no trouble.
func ChildTroubles(list func(*Server) ([]Child, error)) func(*Server) ([]Trouble, error) {
	return func(server *Server) (troubles []Trouble, err error) {
		children, err := listChildren(list, server)
		for _, c := range children {
			if !c.hasFailed(server.Now()) && c.State != ChildPilesUp {
				continue
			}
			trouble := Trouble{Name: "program " + c.Name, Text: c.headline(server), Remedy: c.Remedy, Child: c.Name}
			if c.loops(server.Now()) {
				trouble.Lasting = firstRetries / 2
			}
			if last, crashing := detect.LoopAmong(c.Crashes, server.Now()); crashing {
				trouble.Since = last[0]
			}
			troubles = append(troubles, trouble)
		}
		return troubles, err
	}
}

// ChildStates makes the lines that a supervisor shows of itself, those on its failed programs first.
func ChildStates(list func(*Server) ([]Child, error)) func(*Server) []string {
	return func(server *Server) []string {
		children, err := listChildren(list, server)
		server.Saw("the programs of "+server.Label, err)
		var failed, others []string
		for _, c := range children {
			if c.hasFailed(server.Now()) || c.State == ChildPilesUp {
				failed = append(failed, c.headline(server))
			} else {
				others = append(others, c.Name+": "+c.Says)
			}
		}
		return append(failed, others...)
	}
}

// headline says what has become of a child.
func (c Child) headline(parent *Server) string {
	name, ended := c.Name+" in "+parent.Label, human.Clock(c.Run.Ended, parent.Now())
	switch {
	case c.State == ChildPilesUp:
		return fmt.Sprintf("The runs of %s pile up: %s", name, c.Says)
	case c.State == ChildGivenUp:
		return fmt.Sprintf("%s is not running: %s gave up on it at %s (%s)", name, parent.Name, ended, c.Says)
	case c.loops(parent.Now()):
		return fmt.Sprintf("%s is in a crash loop, and %s keeps restarting it (%s)", name, parent.Name, c.Says)
	case c.State == ChildStopped:
		return fmt.Sprintf("%s was stopped on purpose at %s; it did not crash (%s)", name, ended, c.Says)
	case c.Run.Ended.IsZero():
		return fmt.Sprintf("%s is not running, and was never started (%s)", name, c.Says)
	}
	return fmt.Sprintf("%s exited at %s, and %s does not restart it (%s)", name, ended, parent.Name, c.Says)
}
