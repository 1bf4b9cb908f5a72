package diagnose

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

// This file finds out whether a unit lost a process for lack of memory. What shows that depends on the machine:
// the kernel's log is hidden in a container, and systemd learns of a kill only on cgroup v2.

const (
	// tightMemory is the use, in percent, at which a kill by the kernel may have been for the whole machine's sake.
	tightMemory = 70
	// A service may fail only some time after it lost a worker.
	workerLossDelay = 30 * time.Second
	// Without history, a kill this recent may be behind a symptom.
	recentKill = 10 * time.Minute
)

// shortage is where memory ran out.
type shortage int

const (
	shortSomewhere shortage = iota
	shortInUnit
	shortInSlice
	shortOnMachine
	underPressure // systemd-oomd acted before any limit was reached
)

// oomKill is a process that was killed for lack of memory.
type oomKill struct {
	at       time.Time // zero if only a counter shows it
	process  string    // "python3 (pid 325)", if the kernel's log names it
	pid      int
	cgroup   string
	resident uint64
	shortage shortage
	slice    string
	grade    grade
	evidence []fact
}

var (
	// The second form is that of kernels before 5.0.
	killedIn      = lazyregexp.New(`task_memcg=([^,]*)|Task in (\S+) killed as a result of limit`)
	limitOf       = lazyregexp.New(`(?:oom_memcg=|as a result of limit of )([^,\s]+)`)
	killedProcess = lazyregexp.New(`Killed process (\d+) \(([^)]*)\)(?:.*anon-rss:(\d+)kB)?`)
)

// kernelKills reads the kernel's reports, each of which is a line about the cgroups and then one about the process.
func (s *scene) kernelKills(since time.Time) []oomKill {
	var kills []oomKill
	for _, line := range s.KernelLines(since) {
		if victim := killedIn.FindStringSubmatch(line.Text); victim != nil {
			kill := oomKill{at: line.At, cgroup: victim[1] + victim[2], shortage: shortOnMachine, grade: confirmed, evidence: []fact{factOf(line)}}
			if limit := limitOf.FindStringSubmatch(line.Text); limit != nil {
				kill.noteLimit(limit[1])
			}
			kills = append(kills, kill)
		}
		process := killedProcess.FindStringSubmatch(line.Text)
		if process == nil {
			continue
		}
		// The kernel leaves out the first line when kills come quickly.
		if len(kills) == 0 || kills[len(kills)-1].pid != 0 {
			kills = append(kills, oomKill{at: line.At, grade: confirmed})
		}
		kill := &kills[len(kills)-1]
		kill.pid, _ = strconv.Atoi(process[1])
		kilobytes, _ := strconv.ParseUint(process[3], 10, 64) // It is zero if the kernel gave none.
		kill.process, kill.resident = fmt.Sprintf("%s (pid %d)", process[2], kill.pid), kilobytes<<10
		kill.evidence = append(kill.evidence, factOf(line))
	}
	return kills
}

// noteLimit takes the cgroup whose limit was reached. One that is no unit or slice holds the whole system, as in a container.
func (k *oomKill) noteLimit(cgroup string) {
	switch {
	case path.Ext(cgroup) == ".slice":
		k.shortage, k.slice = shortInSlice, path.Base(cgroup)
	case k.unit() != "" && slices.Contains(strings.Split(cgroup, "/"), k.unit()):
		k.shortage = shortInUnit
	}
}

// unit returns the service that the killed process was in, or "".
func (k *oomKill) unit() string {
	for _, name := range slices.Backward(strings.Split(k.cgroup, "/")) {
		if path.Ext(name) == ".service" {
			return name
		}
	}
	return ""
}

// oomKillOf returns the kill that ended a unit or took one of its workers as the symptom began, or nil.
func (s *scene) oomKillOf(at visit) *oomKill {
	if at.to.kind != unitNode {
		return nil
	}
	unit := s.Unit(at.to.id)
	var kill *oomKill
	if d := s.deathOf(unit.Name); d != nil {
		kill = s.fatalKill(unit, d)
	} else if at.trace != nil && unit.Up() {
		kill = s.workerKill(unit, at)
	}
	if kill != nil && kill.shortage == shortSomewhere {
		s.inferShortage(kill, unit)
	}
	return kill
}

func (s *scene) fatalKill(unit host.Unit, d *death) *oomKill {
	since := d.at.Add(-together)
	if d.lasted > 0 && d.lasted < together {
		since = d.at.Add(-d.lasted)
	}
	// systemd stops the whole unit when one process is killed, and that may take a while.
	if unit.Result == "oom-kill" {
		if kill := s.loggedKill(unit.Name, since.Add(-time.Minute), d.at.Add(together)); kill != nil {
			return kill
		}
		return &oomKill{at: d.at, grade: confirmed}
	}
	if _, requested := d.killRequest(); requested {
		return nil
	}
	killed := d.exit.Signal == "SIGKILL" || d.exit.Status == killedStatus
	if !killed && !slices.ContainsFunc(d.run, isOOMEvent) {
		return nil
	}
	if kill := s.loggedKill(unit.Name, since, d.at.Add(together)); kill != nil || !killed {
		return kill
	}
	return s.countedKill(unit, d.at)
}

// killedStatus is how a shell reports that its child was killed by SIGKILL.
const killedStatus = 128 + 9

func isOOMEvent(entry host.JournalEntry) bool {
	return entry.Event == host.UnitOOMKilled || entry.Event == host.UnitOOMDKilled
}

// loggedKill returns the last kill in a unit between two times that the kernel or systemd logged.
func (s *scene) loggedKill(unit string, since, until time.Time) *oomKill {
	var found *oomKill
	for _, kill := range s.kernelKills(since) {
		if !kill.at.After(until) && (kill.unit() == unit || (kill.cgroup == "" && s.hasLogged(unit, kill.pid))) {
			found = &kill
		}
	}
	for _, entry := range slices.Backward(s.Journal(unit)) {
		if !isOOMEvent(entry) || entry.At.Before(since) || entry.At.After(until) {
			continue
		}
		if found == nil {
			found = &oomKill{at: entry.At, grade: confirmed}
		}
		if entry.Event == host.UnitOOMDKilled {
			found.shortage = underPressure
		}
		found.evidence = append(found.evidence, fact{"journal:" + unit, entry.Message})
		break
	}
	return found
}

func (s *scene) hasLogged(unit string, pid int) bool {
	return slices.ContainsFunc(s.Journal(unit), func(entry host.JournalEntry) bool { return !entry.Manager && entry.PID == pid })
}

// countedKill infers a kill from the machine's counter, where nothing would have logged it.
func (s *scene) countedKill(unit host.Unit, at time.Time) *oomKill {
	if !s.killCouldGoUnlogged() || (s.limitedGroup(unit) == "" && !s.memoryWasTight(at)) {
		return nil
	}
	before, after, known := s.killsAround(at)
	ofOthers := slices.DeleteFunc(s.kernelKills(at.Add(-together)), func(kill oomKill) bool {
		return kill.cgroup == "" || kill.at.After(at.Add(together))
	})
	if !known || after <= before+uint64(len(ofOthers)) {
		return nil
	}
	return &oomKill{at: at, grade: likely, evidence: []fact{killCount(before, after)}}
}

func (s *scene) killCouldGoUnlogged() bool {
	memory := s.Poll.Memory
	return memory != nil && memory.OOMKills > 0 && (!memory.KillsReported || s.BlindTo(survey.SourceJournal))
}

func killCount(before, after uint64) fact {
	return fact{"kernel", fmt.Sprintf("the count of OOM kills went from %d to %d", before, after)}
}

// killsAround reads the machine's count of kills in the polls on either side of a time.
func (s *scene) killsAround(t time.Time) (before, after uint64, known bool) {
	for _, sample := range s.thisBoot() {
		switch {
		case sample.Memory == nil:
		// A sample is dated from its start, so one from just before may already hold the kill.
		case sample.At.Before(t.Add(-time.Second)):
			before, known = sample.Memory.OOMKills, true
		case sample.At.After(t):
			return before, sample.Memory.OOMKills, known
		}
	}
	return before, s.Poll.Memory.OOMKills, known
}

// workerKill finds a kill in the present run of a unit that outlived it.
func (s *scene) workerKill(unit host.Unit, at visit) *oomKill {
	well := s.lastSeenWell(at.symptom)
	since := well.Add(-workerLossDelay)
	if well.IsZero() {
		since = s.Now().Add(-recentKill)
	}
	if unit.StartedAt.After(since) {
		since = unit.StartedAt
	}
	if unit.OOMKills == 0 && !slices.ContainsFunc(s.Journal(unit.Name), isOOMEvent) {
		return nil
	}
	if kill := s.loggedKill(unit.Name, since, s.Now()); kill != nil {
		if well.IsZero() || kill.at.Before(well.Add(-time.Second)) {
			kill.grade = likely
		}
		return kill
	}
	if unit.OOMKills == 0 || !s.killCouldGoUnlogged() {
		return nil
	}
	// The unit's own counter says whose kill it was, and the machine's says when.
	counted := fact{"cgroup", fmt.Sprintf("%s has had %s in this run", unit.Name, human.Count(int(unit.OOMKills), "OOM kill"))}
	before, _, known := s.killsAround(well)
	switch {
	case known && s.Poll.Memory.OOMKills > before:
		return &oomKill{grade: confirmed, evidence: []fact{counted, killCount(before, s.Poll.Memory.OOMKills)}}
	case !known && s.Now().Sub(unit.StartedAt) < recentKill:
		return &oomKill{grade: likely, evidence: []fact{counted}}
	}
	return nil
}

// inferShortage says where memory ran out, for a kill of which the kernel's log says nothing.
func (s *scene) inferShortage(kill *oomKill, unit host.Unit) {
	at := kill.at
	if at.IsZero() {
		at = s.Now()
	}
	switch group := s.limitedGroup(unit); {
	case s.memoryWasTight(at) && (group == "" || s.Unit(group).Memory.Limit > s.machineLimit()/4):
		kill.shortage = shortOnMachine
	case group == unit.Name:
		kill.shortage = shortInUnit
	case group != "":
		kill.shortage, kill.slice = shortInSlice, group
	}
}

func (s *scene) machineLimit() uint64 {
	if s.Poll.Memory == nil {
		return 0
	}
	return s.Poll.Memory.Limit
}

// limitedGroup names the unit itself or the nearest slice above it that has a memory limit, or returns "".
func (s *scene) limitedGroup(unit host.Unit) string {
	for unit.Memory.Limit == 0 {
		if unit.Slice == "" {
			return ""
		}
		unit = s.Unit(unit.Slice)
	}
	return unit.Name
}

func (s *scene) memoryWasTight(at time.Time) bool {
	margin := 2 * s.Config.PollInterval.Duration()
	for _, sample := range s.thisBoot().Since(at.Add(-margin)) {
		if sample.Memory != nil && sample.At.Before(at.Add(margin)) && host.Percent(sample.Memory.Used, sample.Memory.Limit) >= tightMemory {
			return true
		}
	}
	return s.Poll.Memory != nil && s.Poll.Memory.Percent() >= tightMemory
}
