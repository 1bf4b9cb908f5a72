package detect

import (
	"cmp"
	"math"
	"slices"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/recorder"
	"hermes-sre/internal/text/redact"
)

// A sample keeps this many of the largest and of the busiest, and every watched unit.
const (
	LargestKept = 12
	busiestKept = 4
)

// Sample reduces the poll to what the flight recorder keeps.
func (p *Poll) Sample() recorder.Sample {
	sample := recorder.Sample{At: p.At.UTC(), BootID: p.Identity.BootID, Disks: map[string]recorder.DiskUse{}}
	if p.CPU != nil {
		sample.CPU = new(math.Round(p.CPU.Percent*10) / 10)
	}
	if p.Load != nil {
		sample.Load = new(p.Load.One)
	}
	if m := p.Memory; m != nil {
		sample.Memory = &recorder.Memory{Used: m.Used, Limit: m.Limit, Shared: m.Shared, Kernel: m.Kernel, OOMKills: m.OOMKills}
	}
	for _, mount := range p.Mounts {
		if mount.Bytes.Limit > 0 && !mount.ReadOnly {
			sample.Disks[mount.Path] = recorder.DiskUse(mount.Bytes)
		}
	}
	if p.Processes != nil {
		owners, processes := p.uses()
		sample.Owners = top(owners, func(name string) bool { return p.Units[name].Watched })
		sample.Processes = top(processes, func(string) bool { return false })
	}
	for subject, probe := range p.Probes {
		if probe.Failure != "" {
			sample.FailingProbes = append(sample.FailingProbes, subject)
		}
	}
	slices.Sort(sample.FailingProbes)
	return sample
}

// use is what an owner or a process takes, under its name.
type use struct {
	recorder.Use
	name string
	pid  int // of a process
}

// uses adds up what every owner takes, and lists what every process does.
func (p *Poll) uses() (owners, processes []use) {
	places := map[string]int{}
	processes = make([]use, 0, len(p.Processes))
	for _, process := range p.Processes {
		if process.KernelThread {
			continue
		}
		cpu := math.Round(process.CPU)
		processes = append(processes, use{recorder.Use{Memory: process.Resident, CPU: cpu, StartTicks: process.StartTicks}, process.Name, process.PID})
		name := recorder.OwnerOf(process.Process)
		if _, listed := places[name]; !listed {
			places[name], owners = len(owners), append(owners, use{Use: recorder.Use{StartTicks: process.StartTicks}, name: name})
		}
		owner := &owners[places[name]]
		owner.StartTicks = min(owner.StartTicks, process.StartTicks)
		owner.Memory, owner.CPU, owner.Processes = owner.Memory+process.Resident, owner.CPU+cpu, owner.Processes+1
	}
	return owners, processes
}

func (u use) key() string {
	if u.pid == 0 {
		return SampleKey(u.name)
	}
	return SampleKey(host.Process{ProcessID: host.ProcessID{PID: u.pid}, Name: u.name}.Label())
}

// SampleKey is the name under which a sample holds an owner or a process.
func SampleKey(name string) string { return redact.Clean(name, 200) }

func top(uses []use, always func(name string) bool) map[string]recorder.Use {
	slices.SortFunc(uses, func(a, b use) int {
		return cmp.Or(cmp.Compare(b.Memory, a.Memory), cmp.Compare(a.StartTicks, b.StartTicks))
	})
	kept := map[string]recorder.Use{}
	for n, each := range uses {
		if n < LargestKept || always(each.name) {
			kept[each.key()] = each.Use
		}
	}
	uses = slices.DeleteFunc(uses, func(each use) bool { return each.CPU < 1 })
	slices.SortStableFunc(uses, func(a, b use) int { return cmp.Compare(b.CPU, a.CPU) })
	for _, each := range uses[:min(len(uses), busiestKept)] {
		kept[each.key()] = each.Use
	}
	return kept
}
