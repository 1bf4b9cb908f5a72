// Package program recognises known programs among a machine's processes, units and containers.
// It knows none itself: the facts come from the packages under software.
package program

import (
	"net"
	"net/netip"
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/match"
)

// Facts describe a program. Only Name and one way to recognise it are needed. Names may be globs.
type Facts struct {
	// Name is how a person calls it, such as "PostgreSQL".
	Name string
	// Executables are the names of its processes. The kernel keeps only the first 15 characters of one.
	Executables []string
	// A program that runs in a runtime, such as java, is told by a part of its command line, such as its main class.
	Runtimes, Arguments []string
	// Units are the names of its units, without ".service". They identify it while it is not running.
	Units []string
	// Images are the names of its container images, without registry, owner or tag.
	Images []string
	// Clients are parts of the names of its client libraries, and of their errors. They link an application to it when it is down.
	Clients []string

	// Config says where its config files are, and ConfigTest how it checks them. A test needs a layout.
	Config     *survey.ConfigLayout
	ConfigTest *ConfigTest
	// Sites reads the config of a web server or a proxy. It needs a layout too.
	Sites func(*survey.ConfigSource) []web.Site
	// Runs is set for a program whose children have nothing to do with each other. It is not restarted for one of them.
	Runs Children

	// IsRuntime marks a program that runs the code of others, such as java. Anything that tells what that code is comes first.
	IsRuntime bool
	Workers   *Workers
	// Messages are tried in their order. Extension names the plugin that the text of one blames, or returns "".
	Messages  []Message
	Extension func(text string) string
	// For a program that runs a web server's scripts, ProjectFile marks a directory above a document root as the
	// application's, and CodeDirs are where packages keep code that no document root leads to.
	ProjectFile string
	CodeDirs    []string
	// Bans marks a program that shuts addresses out. Its explainer is asked about any client that cannot connect.
	Bans bool

	// Holds says what a restart of the running program would put at risk.
	Holds Holding
	// DataDirs are where it keeps its data by default. No fix deletes anything there.
	DataDirs []string
	// DataMarkers are the names of files that mark a data directory, wherever it is.
	DataMarkers []string
	OwnFiles    []OwnFiles

	// StockTables names the files of its config that are long, come with it, and are seldom edited.
	StockTables []string

	// Refusals matches what a client logs when the server turns it away. It must not match another program's errors.
	Refusals *lazyregexp.Regexp
	// Rejections are the errors by which a server that is well fails one statement or command.
	Rejections []Rejection
	// Greet begins a conversation that needs no password and changes nothing, and ends it properly.
	// It returns nil if the server answered. The caller sets the deadline and closes the connection.
	Greet func(net.Conn) error
	// Ports are its usual ports. In a container, whose listeners cannot be seen, it is greeted on these.
	Ports []uint16
	// AdminPorts are the usual ports of its HTTP interface for control or statistics. No URL there is tried on request.
	AdminPorts []uint16
}

// Rejection is an error of a data server whose cure lies in its data or its grants, and not in its client's code.
type Rejection struct {
	// Pattern matches it in the log of the server or of a client.
	Pattern *lazyregexp.Regexp
	// Means is a clause that follows "logs that".
	Means  string
	Remedy string
}

// Refuses reports whether a client's error is this program's refusal.
func (f *Facts) Refuses(text string) bool { return f.Refusals != nil && f.Refusals.MatchString(text) }

// RunsIn reports whether a container image is one of the program's.
func (f *Facts) RunsIn(image string) bool {
	image, _, _ = strings.Cut(image, "@")
	image, _, _ = strings.Cut(path.Base(image), ":")
	return matches(f.Images, image)
}

// Holding is what a running server would lose in a restart. The zero value is nothing that matters.
type Holding string

// What a server can hold.
const (
	Data     Holding = "data"
	Sessions Holding = "sessions"
)

// Children are the unrelated programs that one program runs.
type Children string

// What a program can run.
const (
	Services Children = "services" // each is meant to keep running
	Jobs     Children = "jobs"     // each is meant to end
	Pools    Children = "pools"    // each has a listener of its own, and a reload replaces the workers
)

// List holds the programs that are known.
type List []*Facts

// Instance is one copy of a program.
type Instance struct {
	*Facts
	// Processes holds its main process and then that one's descendants. It is empty if the program is not running.
	Processes []host.Process

	containerAddresses []netip.Addr
}

// Has reports whether a process is part of it.
func (i Instance) Has(pid int) bool {
	return slices.ContainsFunc(i.Processes, func(process host.Process) bool { return process.PID == pid })
}

// Among finds the programs that run among some processes, such as those of a supervisor's unit.
func (l List) Among(machine host.Processes, processes []host.Process) []Instance {
	known := map[int]*Facts{}
	for _, process := range processes {
		if facts := l.Of(machine, process); facts != nil {
			known[process.PID] = facts
		}
	}
	var instances []Instance
	for _, process := range processes {
		facts := known[process.PID]
		if facts == nil || known[process.Parent] == facts {
			continue
		}
		instances = append(instances, Instance{Facts: facts, Processes: Family(process, processes)})
	}
	return instances
}

// Of returns the program that a process runs, or nil. The runtimes must be last in the list.
func (l List) Of(machine host.Processes, process host.Process) *Facts {
	if process.KernelThread || process.State == host.Zombie {
		return nil
	}
	return l.running(process.Name, func() []string {
		detail, _ := machine.ProcessDetail(process.PID) // A process that has ended runs nothing.
		return detail.Command
	})
}

// running asks for the command line only if the name is that of a runtime.
func (l List) running(name string, commandLine func() []string) *Facts {
	command := ""
	for _, facts := range l {
		if matches(facts.Executables, name) {
			return facts
		}
		if !matches(facts.Runtimes, name) {
			continue
		}
		if command == "" {
			command = strings.Join(commandLine(), " ")
		}
		if slices.ContainsFunc(facts.Arguments, func(part string) bool { return strings.Contains(command, part) }) {
			return facts
		}
	}
	return nil
}

// InUnit finds the programs of a unit. Where no process is recognised, it goes by the unit's name and commands.
func (l List) InUnit(s *survey.Survey, name string) []Instance {
	return l.find(s, s.ProcessesOf(name), func(facts *Facts) bool {
		starts := func(command []string) bool {
			return len(command) > 0 && matches(facts.Executables, path.Base(command[0]))
		}
		return matches(facts.Units, strings.TrimSuffix(name, ".service")) || slices.ContainsFunc(s.Unit(name).Commands, starts)
	})
}

// OfUnit returns the program that a unit is there to run, or nil. Its other processes, which may be a user's, do not count.
func (l List) OfUnit(s *survey.Survey, unit host.Unit) *Facts {
	if facts, _ := l.startedBy(unit); facts != nil {
		return facts
	}
	if main, err := s.Observer().Process(unit.MainPID); err == nil {
		return l.Of(s.Observer(), main)
	}
	if len(unit.Commands) == 0 {
		return nil
	}
	command := unit.Commands[len(unit.Commands)-1]
	return l.running(path.Base(command[0]), func() []string { return command })
}

// InContainer finds the programs of a container. Where no process is recognised, it goes by the image.
func (l List) InContainer(s *survey.Survey, container host.Container) []Instance {
	members := slices.DeleteFunc(slices.Clone(s.Processes()), func(p host.Process) bool {
		return p.ContainerID == "" || p.ContainerID != container.ID
	})
	instances := l.find(s, members, func(facts *Facts) bool { return facts.RunsIn(container.Image) })
	for n := range instances {
		instances[n].containerAddresses = container.Addresses
	}
	return instances
}

func (l List) find(s *survey.Survey, members []host.Process, isNamed func(*Facts) bool) []Instance {
	running := l.Among(s.Observer(), members)
	if slices.ContainsFunc(running, func(i Instance) bool { return !i.IsRuntime }) {
		return running
	}
	if at := slices.IndexFunc(l, func(facts *Facts) bool { return !facts.IsRuntime && isNamed(facts) }); at >= 0 {
		return []Instance{{Facts: l[at], Processes: members}}
	}
	return running
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return match.Name(pattern, name) })
}
