package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/recorder"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
)

const oomRemedy = "Find out why its memory grows. If it needs that much, raise its limit or add memory."

// outOfMemory explains a kill for lack of memory. The largest process dies, and that is often not the one at fault.
func outOfMemory(s *scene, at visit) *candidate {
	kill := s.oomKillOf(at)
	if kill == nil {
		return nil
	}
	unit := s.Unit(at.to.id)
	found := &candidate{kind: cause.OOMKilled, category: incident.Memory, grade: kill.grade, evidence: kill.evidence, remedy: oomRemedy}
	if d := s.deathOf(unit.Name); d != nil {
		found.summary, found.plan = fmt.Sprintf("%s (%s)", d.headline, kill.killer()), d.freshStart(unit.Name)
		found.evidence = slices.Concat(d.evidence, kill.evidence)
	} else {
		s.describeLostWorker(found, at, kill)
	}
	found.summary += s.describeShortage(kill, unit)
	switch kill.shortage {
	case shortInSlice:
		found.remedy = fmt.Sprintf("Find out which unit in %s grows. If they need that much, raise the slice's MemoryMax=.", kill.slice)
	case underPressure:
		found.remedy = "Find out what put it under memory pressure, or relax ManagedOOMMemoryPressure= and ManagedOOMSwap= for its slice."
	case shortOnMachine:
		if growth := s.recordedGrowth(unit.Name, unit.StartedAt); s.isLarge(growth.Amount()) {
			found.summary += ". It had itself " + s.grown(growth)
		} else {
			found.openTo |= toResource
		}
	}
	return found
}

func (k *oomKill) killer() string {
	switch {
	case k.shortage == underPressure:
		return "systemd-oomd"
	case k.grade < confirmed && k.process == "" && !k.at.IsZero():
		return "the OOM killer, it seems"
	}
	return "the OOM killer"
}

// describeLostWorker fills in a candidate for a service that runs on without one of its processes.
func (s *scene) describeLostWorker(found *candidate, at visit, kill *oomKill) {
	found.summary = fmt.Sprintf("%s is running, but %s took %s", at.to.name(), kill.killer(), cmp.Or(kill.process, "one of its processes"))
	if !kill.at.IsZero() {
		found.summary += " at " + s.clockTime(kill.at)
	}
	if complaints := s.complaints(at); len(complaints) > 0 {
		found.evidence = append(found.evidence, factOf(complaints[len(complaints)-1]))
	}
	// Many servers replace a worker, so the failure may still lie with something else.
	found.openTo = toRequired | toDependency
	step := restart(at.to.id)
	if kill.grade < confirmed {
		step.AskBecause = "nothing shows that the failure began with that kill"
	}
	found.plan = []incident.Step{step}
}

// describeShortage ends a sentence about a kill.
func (s *scene) describeShortage(kill *oomKill, unit host.Unit) string {
	amount := func(limit uint64) string {
		if limit == 0 {
			return ""
		}
		return " of " + human.Bytes(limit)
	}
	switch kill.shortage {
	case shortInUnit:
		return ": it reached its own memory limit" + amount(unit.Memory.Limit)
	case shortInSlice:
		return fmt.Sprintf(": %s, which it runs in, reached its memory limit%s", kill.slice, amount(s.Unit(kill.slice).Memory.Limit))
	case shortOnMachine:
		return " when the machine ran out of memory"
	case underPressure:
		return ", for memory pressure or swap use"
	default:
		return " for lack of memory"
	}
}

// recordedGrowth is how much a unit grew in the samples since a time, up to its peak.
func (s *scene) recordedGrowth(unit string, since time.Time) recorder.Growth {
	points := s.thisBoot().Since(since).Points(func(sample recorder.Sample) (float64, bool) {
		use, ok := sample.Owners[unit]
		return float64(use.Memory), ok
	})
	peak := 0
	for n, point := range points {
		if point.Value >= points[peak].Value {
			peak = n
		}
	}
	return recorder.GrowthOf(points[:min(peak+1, len(points))])
}

// isLarge reports whether an amount of memory is a good part of the machine's.
func (s *scene) isLarge(bytes float64) bool {
	return s.machineLimit() > 0 && bytes >= float64(s.machineLimit())/4
}

// memoryFreedByKill explains a shortage that the OOM killer has ended. Its victim may be running again, and small.
func memoryFreedByKill(s *scene, at visit) *candidate {
	if at.from != (node{}) {
		return nil
	}
	since := at.symptom.Since.Add(-2*s.Config.PollInterval.Duration() - together)
	suspects := slices.Sorted(maps.Keys(s.Poll.Units))
	for _, kill := range s.kernelKills(since) {
		suspects = append(suspects, kill.unit())
	}
	for _, name := range slices.Backward(suspects) {
		if name == "" {
			continue
		}
		kill := s.loggedKill(name, since, s.Now())
		if kill == nil || kill.shortage == shortInUnit {
			continue
		}
		growth := s.recordedGrowth(name, since.Add(-time.Hour))
		if !s.isLarge(float64(kill.resident)) && !s.isLarge(growth.Amount()) {
			continue
		}
		return s.blameVictim(s.Unit(name), kill, max(kill.resident, uint64(growth.To.Value)), s.isLarge(growth.Amount()))
	}
	return nil
}

func (s *scene) blameVictim(unit host.Unit, kill *oomKill, size uint64, seenToGrow bool) *candidate {
	if kill.shortage == shortSomewhere {
		kill.shortage = shortOnMachine
	}
	found := &candidate{
		kind: cause.OOMKilled, category: incident.Memory, grade: likely, evidence: kill.evidence,
		culprit: unit.Name, root: node{unitNode, unit.Name},
		summary: fmt.Sprintf("%s took %s of memory, and was killed by %s at %s%s",
			human.Unit(unit.Name), human.Bytes(size), kill.killer(), s.clockTime(kill.at), s.describeShortage(kill, unit)),
		remedy: "Find out why its memory grows. MemoryMax= on its unit keeps it from starving the machine meanwhile.",
	}
	if seenToGrow {
		found.grade = confirmed
	}
	if !unit.Down() && (unit.Sub == "auto-restart" || unit.Restarts > 0) {
		found.summary += ". systemd restarts it by itself"
	}
	return found
}
