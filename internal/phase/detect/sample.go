package detect

import (
	"cmp"
	"math"
	"slices"
	"strings"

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
		owners, processes := p.Uses()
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

// Uses adds up what every owner takes, and lists every process by its label.
func (p *Poll) Uses() (owners, processes map[string]recorder.Use) {
	owners, processes = map[string]recorder.Use{}, make(map[string]recorder.Use, len(p.Processes))
	for _, process := range p.Processes {
		if process.KernelThread {
			continue
		}
		cpu := math.Round(process.CPU)
		processes[process.Label()] = recorder.Use{Memory: process.Resident, CPU: cpu, StartTicks: process.StartTicks}
		name := recorder.OwnerOf(process.Process)
		owner := owners[name]
		if owner.Processes == 0 || process.StartTicks < owner.StartTicks {
			owner.StartTicks = process.StartTicks
		}
		owner.Memory, owner.CPU, owner.Processes = owner.Memory+process.Resident, owner.CPU+cpu, owner.Processes+1
		owners[name] = owner
	}
	return owners, processes
}

// SampleKey is the name under which a sample holds an owner or a process.
func SampleKey(name string) string { return redact.Clean(name, 200) }

func top(all map[string]recorder.Use, always func(name string) bool) map[string]recorder.Use {
	type named struct {
		name string
		recorder.Use
	}
	ranked := make([]named, 0, len(all))
	for name, use := range all {
		ranked = append(ranked, named{name, use})
	}
	slices.SortFunc(ranked, func(a, b named) int { return cmp.Or(cmp.Compare(b.Memory, a.Memory), strings.Compare(a.name, b.name)) })
	kept := map[string]recorder.Use{}
	for n, each := range ranked {
		if n < LargestKept || always(each.name) {
			kept[SampleKey(each.name)] = each.Use
		}
	}
	ranked = slices.DeleteFunc(ranked, func(each named) bool { return each.CPU < 1 })
	slices.SortStableFunc(ranked, func(a, b named) int { return cmp.Compare(b.CPU, a.CPU) })
	for _, each := range ranked[:min(len(ranked), busiestKept)] {
		kept[SampleKey(each.name)] = each.Use
	}
	return kept
}
