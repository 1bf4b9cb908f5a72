package detect

import (
	"context"
	"math"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
)

// Process is a process, with what it did since the table was last read.
type Process struct {
	host.Process
	CPU float64 // percent of one core
	// Stuck means that it waited for I/O at both readings, and did no work in between.
	Stuck bool
}

const (
	// The process table is the most expensive thing to read. While no gauge moves, it is read this often.
	tableInterval = time.Minute
	// stuckProcesses is how many must be stuck before that is a fault of the machine.
	stuckProcesses = 5
	// countedPerUnit bounds the processes of one unit whose descriptors are counted at each poll.
	countedPerUnit = 16
)

type processTable struct {
	at     time.Time
	listed []host.Process
	rows   []Process
	err    error
	fresh  bool   // rows have rates
	gauges gauges // at the last reading
	inIO   int
}

func (t *processTable) read(ctx context.Context, machine host.Processes, now time.Time, containers []host.Container) {
	before := make(map[host.ProcessID]*Process, len(t.rows))
	for n := range t.rows {
		before[t.rows[n].ProcessID] = &t.rows[n]
	}
	elapsed := now.Sub(t.at).Seconds()
	t.fresh = len(t.rows) > 0 && elapsed > 0

	t.listed, t.err = machine.Processes(ctx)
	host.NameContainers(t.listed, containers)
	t.at, t.rows, t.inIO = now, make([]Process, len(t.listed)), 0
	for n, process := range t.listed {
		row := Process{Process: process}
		if old := before[process.ProcessID]; old != nil && t.fresh {
			row.CPU = 100 * max(process.CPUSeconds-old.CPUSeconds, 0) / elapsed
			row.Stuck = !process.KernelThread && process.State == host.InIO && old.State == host.InIO && row.CPU == 0
		} else if t.fresh {
			row.CPU = 100 * process.CPUSeconds / elapsed
		}
		if process.State == host.InIO && !process.KernelThread {
			t.inIO++
		}
		t.rows[n] = row
	}
}

func (t *processTable) pidsOf(unit string) []int {
	var pids []int
	for n := range t.rows {
		if t.rows[n].Unit == unit && len(pids) < countedPerUnit {
			pids = append(pids, t.rows[n].PID)
		}
	}
	return pids
}

// gauges are the cheap figures whose change tells that some process has changed.
type gauges struct {
	cpu, memory, load float64
	unitMemory        map[string]uint64
}

func (p *Poll) gauges() gauges {
	g := gauges{unitMemory: make(map[string]uint64, len(p.Units))}
	if p.CPU != nil {
		g.cpu = p.CPU.Percent
	}
	if p.Memory != nil {
		g.memory = p.Memory.Percent()
	}
	if p.Load != nil {
		g.load = p.Load.One
	}
	for name, unit := range p.Units {
		g.unitMemory[name] = unit.Memory.Used
	}
	return g
}

func (g gauges) movedFrom(before gauges) bool {
	const (
		cpuPoints, memoryPoints, runnableTasks = 10, 0.5, 1
		unitBytes                              = 4 << 20
	)
	for name, used := range g.unitMemory {
		if was := before.unitMemory[name]; max(used, was)-min(used, was) >= max(was/20, unitBytes) {
			return true
		}
	}
	return math.Abs(g.cpu-before.cpu) >= cpuPoints || math.Abs(g.memory-before.memory) >= memoryPoints ||
		math.Abs(g.load-before.load) >= runnableTasks
}

func (d *Detector) measureProcesses(ctx context.Context, poll *Poll, wanted bool) {
	table, now := &d.processes, poll.gauges()
	due := wanted || !table.fresh || table.inIO >= stuckProcesses || len(poll.Symptoms()) > 0 ||
		poll.At.Sub(table.at).Abs() >= tableInterval || now.movedFrom(table.gauges)
	if due {
		table.read(ctx, d.machine, d.clock.Now(), poll.Containers)
		table.gauges = now
	}
	if !poll.saw(incident.SourceProcesses, table.err) {
		return
	}
	if due {
		poll.Processes, poll.listed = table.rows, table.listed
	}
	stuck := 0
	for n := range table.rows {
		if table.rows[n].Stuck {
			stuck++
		}
	}
	poll.note(incident.StuckOnIO, SubjectProcesses, newReading(presentIf(stuck >= stuckProcesses), "%s stuck on I/O", human.Count(stuck, "process")))
}

// Seed gives a new survey what the poll has read, so that it is not read again. A diagnosis wants fresh readings instead.
func (p *Poll) Seed(s *survey.Survey) *survey.Survey {
	units := make([]host.Unit, 0, len(p.Units))
	for _, unit := range p.Units {
		units = append(units, unit.Unit)
	}
	return s.With(p.Containers).Having(p.listed, units)
}
