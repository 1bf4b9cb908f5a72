package detect

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
)

// A server with no trouble is asked at every fourth poll, and at least twice a minute.
const (
	serversEveryPolls = 4
	serversAtLeast    = 30 * time.Second
)

// Owner is the unit or the container in which a server runs. One of the two is set.
type Owner struct{ Unit, Container string }

const containerPrefix = "container "

func (o Owner) String() string { return cmp.Or(o.Unit, containerPrefix+o.Container) }

// Subject names one of the owner's troubles, gauges or routes.
func (o Owner) Subject(name string) string { return o.String() + ": " + name }

// OwnerOf reads the owner from the subject of a trouble or a route.
func OwnerOf(subject string) Owner {
	owner, _, _ := strings.Cut(subject, ": ")
	if container, ok := strings.CutPrefix(owner, containerPrefix); ok {
		return Owner{Container: container}
	}
	return Owner{Unit: owner}
}

// Trouble is something that a running server knows to be wrong, and that may not show from outside yet.
type Trouble struct {
	// Name is unique within the server, and holds no figure that changes: "lock queue", "server app/web1".
	Name string
	// Text is the measurement, as a sentence that names the server.
	Text string
	// Severity is P2 if it is left empty.
	Severity incident.Severity
	// Since is when it began. If the server does not say, that is when it was first seen.
	Since time.Time
	// Lasting is how old it must be to count. The polls that confirm a symptom come on top.
	Lasting time.Duration

	// Cause is set if Text is the whole explanation. Otherwise the program's explainer is asked.
	Cause  cause.Kind
	Remedy string
	// Behind is the address at which the walk goes on, such as that of a backend which is down. It is as the server sees it.
	Behind survey.Endpoint
	// Child names the supervised program that it is about, and Pool the listener of the workers. The walk examines those.
	Child string
	Pool  survey.Endpoint
	// Server is the main process of the server that reported it. A health check leaves it empty.
	Server int
	// Waits is set if the server gets no answer from there in time.
	Waits bool

	// Early marks a gauge that has reached the level of a learned warning, and Percent is its figure. Nothing is wrong yet.
	Early   bool
	Percent float64
}

// Answer is what the servers of one owner said. Err is set if one of them could not be asked.
type Answer struct {
	Troubles []Trouble
	Err      error
	// Answered holds the main processes of those that could.
	Answered []int
}

// covers reports whether the server with that main process has said all that it knows. Zero stands for any of them.
func (a Answer) covers(server int) bool {
	return a.Err == nil || errors.Is(a.Err, ErrFromOutside) || slices.Contains(a.Answered, server)
}

// ErrFromOutside is wrapped by the error of a server that has never given access, and was judged without it.
// Whatever was reported of such a server was seen in that way, so its end can be seen too.
var ErrFromOutside = errors.New("read only from outside")

// Memories holds what programs note between two looks at a server, by its main process and the type of the note.
type Memories map[host.ProcessID]map[any]any

// Asker questions the known programs of some owners.
type Asker func(context.Context, *Poll, []Owner, Memories) map[Owner]Answer

// ServerScope adds what the servers say of themselves to a poll.
type ServerScope struct {
	// Ask may be nil.
	Ask Asker
	// Open holds the subjects of the troubles that incidents are about.
	Open []string
	// Levels holds the percentage at which each gauge is reported, by subject. No other gauge is read.
	Levels map[string]float64
}

// servers is what a detector remembers of the servers between polls.
type servers struct {
	askedAt  time.Time
	settings *config.Config
	answers  map[Owner]Answer
	memories Memories
	// reporters holds the server that reported each trouble, since one that cannot be asked may share its unit with others.
	reporters map[string]int
}

func (s *servers) isDue(cfg *config.Config, now time.Time) bool {
	every := min(serversEveryPolls*cfg.PollInterval.Duration(), serversAtLeast)
	// Half an interval of slack keeps a poll that comes a moment early from being passed over.
	return s.settings != cfg || now.Sub(s.askedAt).Abs() >= every-cfg.PollInterval.Duration()/2
}

// dueOwners lists those to ask in this poll. An old answer never opens or resolves an incident.
func (s *servers) dueOwners(poll *Poll, cfg *config.Config, scope ServerScope) []Owner {
	if scope.Ask == nil {
		return nil
	}
	running := poll.runningOwners()
	maps.DeleteFunc(s.answers, func(owner Owner, _ Answer) bool { return !slices.Contains(running, owner) })
	if s.isDue(cfg, poll.At) {
		s.askedAt, s.settings = poll.At, cfg
		return running
	}
	return slices.DeleteFunc(running, func(owner Owner) bool {
		isOpen := slices.ContainsFunc(scope.Open, func(subject string) bool { return OwnerOf(subject) == owner })
		return !isOpen && len(s.answers[owner].Troubles) == 0
	})
}

// runningOwners lists the watched units and containers that run, and so could answer.
func (p *Poll) runningOwners() (owners []Owner) {
	for _, name := range slices.Sorted(maps.Keys(p.Units)) {
		if unit := p.Units[name]; unit.Watched && unit.Up() && !p.Shows(incident.UnitFrozen, name) {
			owners = append(owners, Owner{Unit: name})
		}
	}
	for _, c := range p.Containers {
		if c.Selected && c.State == host.ContainerRunning {
			owners = append(owners, Owner{Container: c.Name})
		}
	}
	return owners
}

func (s *servers) measure(ctx context.Context, poll *Poll, due []Owner, scope ServerScope) {
	if len(due) > 0 {
		s.ask(ctx, poll, due, scope)
	}
	for _, subject := range scope.Open {
		reading := poll.unasked(OwnerOf(subject))
		if answer, asked := s.answers[OwnerOf(subject)]; asked && answer.covers(s.reporters[subject]) {
			owner, trouble, _ := strings.Cut(subject, ": ")
			reading = newReading(Absent, "%s no longer reports trouble (%s)", human.Unit(owner), trouble)
		}
		_, early := scope.Levels[subject]
		poll.note(kindOfTrouble(early), subject, reading)
	}
	maps.DeleteFunc(s.reporters, func(subject string, _ int) bool { return !slices.Contains(scope.Open, subject) })
	poll.Troubles = map[string]Trouble{}
	for _, owner := range slices.SortedFunc(maps.Keys(s.answers), func(a, b Owner) int { return cmp.Compare(a.String(), b.String()) }) {
		poll.sawOptional("the state of "+owner.String(), s.answers[owner].Err)
		for _, trouble := range s.answers[owner].Troubles {
			subject := owner.Subject(trouble.Name)
			if poll.At.Sub(trouble.Since) < trouble.Lasting && !slices.Contains(scope.Open, subject) {
				continue
			}
			reading := newReading(Present, "%s", trouble.Text)
			reading.Since, reading.Percent, poll.Troubles[subject] = trouble.Since, math.Round(trouble.Percent), trouble
			s.reporters[subject] = trouble.Server
			poll.note(kindOfTrouble(trouble.Early), subject, reading)
		}
	}
}

func kindOfTrouble(early bool) incident.SymptomKind {
	if early {
		return incident.GaugeRising
	}
	return incident.ServerTrouble
}

func (s *servers) ask(ctx context.Context, poll *Poll, due []Owner, scope ServerScope) {
	if s.answers == nil {
		s.answers, s.memories, s.reporters = map[Owner]Answer{}, Memories{}, map[string]int{}
	}
	maps.DeleteFunc(s.memories, func(id host.ProcessID, _ map[any]any) bool {
		return !slices.ContainsFunc(poll.Processes, func(process Process) bool { return process.ProcessID == id })
	})
	fresh := scope.Ask(ctx, poll, due, s.memories)
	for _, owner := range due {
		answer, before := fresh[owner], s.answers[owner].Troubles
		for n := range answer.Troubles {
			trouble := &answer.Troubles[n]
			if at := slices.IndexFunc(before, func(old Trouble) bool { return old.Name == trouble.Name }); at >= 0 {
				trouble.Since = cmp.Or(trouble.Since, before[at].Since)
			}
			trouble.Since = cmp.Or(trouble.Since, poll.At)
		}
		s.answers[owner] = answer
	}
}

// unasked is the reading of an open symptom that its server has not been asked about.
func (p *Poll) unasked(owner Owner) Reading {
	container, _ := p.Container(owner.Container)
	unreadable := (owner.Unit != "" && p.Units == nil) || (owner.Container != "" && p.IsBlindTo(incident.SourceDocker))
	if p.Units[owner.Unit].Watched || container.Selected || unreadable {
		return newReading(Unmeasured, "%s could not be asked", owner)
	}
	return newReading(Gone, "%s is no longer watched", owner)
}
