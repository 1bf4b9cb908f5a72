package detect

import (
	"context"
	"errors"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
)

// The subjects of the symptoms that concern the whole machine.
const (
	SubjectCPU       = "cpu"
	SubjectMemory    = "memory"
	SubjectProcesses = "processes"
	SubjectConntrack = "conntrack table"
	SubjectFiles     = "open file table"
	SubjectTasks     = "process table"
)

// CPU holds shares of all cores, in percent, since the previous look. Percent includes Steal and leaves out IOWait.
type CPU struct {
	Percent, IOWait, Steal float64
	Cores                  int
}

type cpuBaseline struct {
	at    time.Time
	times host.CPUTimes
	err   error
}

func (b *cpuBaseline) read(ctx context.Context, machine host.Resources, now time.Time) {
	b.times, b.err = machine.CPU(ctx)
	b.at = now
}

func (d *Detector) measureCPU(ctx context.Context, look *Look, cfg *config.Config) {
	if load, err := d.machine.Load(ctx); look.saw(sourceLoad, err) {
		look.Load = &load
	}
	before := d.cpu
	d.cpu.read(ctx, d.machine, d.clock.Now())
	if !look.saw(sourceCPU, d.cpu.err) || !look.saw(sourceCPU, before.err) {
		return
	}
	// A counter that ran backwards contributes nothing.
	old, now := before.times, d.cpu.times
	busy, idle := max(now.Busy-old.Busy, 0), max(now.Idle-old.Idle, 0)
	iowait, steal := max(now.IOWait-old.IOWait, 0), max(now.Steal-old.Steal, 0)
	total := busy + idle + iowait + steal
	if total == 0 {
		look.saw(sourceCPU, errors.New("its counters do not advance"))
		return
	}
	look.CPU = &CPU{Percent: 100 * ((busy + steal) / total), IOWait: 100 * iowait / total, Steal: 100 * steal / total, Cores: now.Cores}
	look.note(incident.CPUHigh, SubjectCPU, gauge(look.CPU.Percent, cfg.CPUThreshold, "CPU is %.0f%% busy", look.CPU.Percent))
}
