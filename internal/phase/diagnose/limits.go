package diagnose

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	// A count is at its limit at this share, or at the lower one when the service also says so.
	atLimit, nearLimit = 95, 60
	// No service fits in this few descriptors, so reaching them is no leak.
	tinyDescriptorLimit = 32

	raiseDescriptorLimit = "Raise LimitNOFILE= in its unit, run `systemctl daemon-reload`, and restart it."
)

var saysNoDescriptor = lazyregexp.New(`(?i)too many open files|\bEMFILE`)

// descriptorsExhausted tells a leak, which a restart relieves, from a limit that is too low, which it does not.
func descriptorsExhausted(s *scene, at visit) *candidate {
	line, complained := newest(s.complaints(at), saysNoDescriptor)
	complained = complained && !saysInotify.MatchString(line.Text)
	var fullest host.Usage
	var process host.Process
	for _, member := range s.members(at.to) {
		if usage, err := s.Machine.Descriptors(member.PID); err == nil && usage.Percent() > fullest.Percent() {
			fullest, process = usage, member
		}
	}
	var d *death
	if at.to.isService() {
		d = s.deathOf(at.to.id)
		fullest.Limit = max(fullest.Limit, s.configuredDescriptorLimit(at.to.id, fullest.Limit))
	}
	if fullest.Percent() < atLimit && !complained {
		return nil
	}
	if d == nil && fullest.Percent() < nearLimit {
		return descriptorsShortUnderLoad(at, line, fullest)
	}
	found := &candidate{
		kind: cause.DescriptorLeak, grade: confirmed, plan: restartIfUnit(at.to), openTo: toClient,
		remedy: "Fix the code that does not close them. Raising the limit only delays the fault.",
	}
	if complained {
		found.evidence = []fact{factOf(line)}
	}
	leaked := ""
	if d != nil {
		found.summary, found.plan = d.headline+": it ran out of file descriptors (too many open files)", d.freshStart(at.to.id)
	} else {
		found.summary = fmt.Sprintf("%s has run out of file descriptors (too many open files): %d of %d are in use", at.to.name(), fullest.Used, fullest.Limit)
		found.evidence = append(found.evidence, fact{"processes", fmt.Sprintf("%s has %d of %d descriptors open", process.Label(), fullest.Used, fullest.Limit)})
		leaked = s.leakedDescriptors(process, fullest)
	}
	if leaked != "" {
		found.summary += ". It leaks them: " + leaked
		found.openTo = 0 // the client whose connections it forgot is no flood
	} else if (fullest.Limit > 0 && fullest.Limit <= tinyDescriptorLimit) || (d != nil && d.atStartUp()) {
		found.kind, found.plan, found.openTo = cause.DescriptorLimit, nil, 0
		found.summary += ". Its limit is too low"
		if fullest.Limit > 0 {
			found.summary += fmt.Sprintf(" (LimitNOFILE=%d)", fullest.Limit)
		}
		found.remedy = raiseDescriptorLimit
	}
	return found
}

// descriptorsShortUnderLoad explains a service that runs out while it works, and gives them all back afterwards.
func descriptorsShortUnderLoad(at visit, line survey.Line, usage host.Usage) *candidate {
	if usage.Limit == 0 {
		return nil
	}
	return &candidate{
		kind: cause.DescriptorLimit, grade: likely, openTo: toDependency | toClient, evidence: []fact{factOf(line)},
		summary: fmt.Sprintf("%s runs out of file descriptors while it works (too many open files). It holds only %d at rest, so its limit is too low (LimitNOFILE=%d)",
			at.to.name(), usage.Used, usage.Limit),
		remedy: raiseDescriptorLimit,
	}
}

// configuredDescriptorLimit reads the limit of a unit that has no process to ask.
func (s *scene) configuredDescriptorLimit(unit string, measured uint64) uint64 {
	limit := measured
	for _, line := range s.ConfigLines(unit) {
		if value, ok := strings.CutPrefix(line, "LimitNOFILE="); ok && measured == 0 {
			soft, _, _ := strings.Cut(value, ":")
			limit, _ = strconv.ParseUint(soft, 10, 64) // "infinity" gives zero, which means none
		}
	}
	return limit
}

// leakedDescriptors describes what half of the descriptors have in common, if that marks them as forgotten.
func (s *scene) leakedDescriptors(process host.Process, usage host.Usage) string {
	kinds := map[string]int{}
	for _, socket := range s.SocketsOf([]host.Process{process}) {
		if socket.State == host.CloseWait {
			kinds["are sockets in CLOSE_WAIT"]++
		}
	}
	for _, open := range s.OpenFiles(process.PID) {
		if open.File.Path != "" {
			kinds["are "+open.File.Path]++
		}
	}
	if kind, count := most(kinds); 2*uint64(count) >= usage.Used {
		return fmt.Sprintf("%d %s", count, kind)
	}
	return ""
}

// tasksExhausted explains a unit that cannot fork or start a thread. Zombies count against its limit, and cannot be killed.
func tasksExhausted(s *scene, at visit) *candidate {
	unit := s.Unit(at.to.id)
	line, complained := newest(s.complaints(at), saysNoTask)
	if !unit.Up() || (!s.Poll.Shows(incident.UnitTasks, unit.Name) && (!complained || unit.Tasks.Percent() < nearLimit)) {
		return nil
	}
	found := &candidate{
		kind: cause.TasksExhausted, grade: confirmed, plan: restartIfUnit(at.to), openTo: toClient,
		summary:  fmt.Sprintf("%s cannot start a process or thread: it has %d of its %d tasks (TasksMax)", at.to.name(), unit.Tasks.Used, unit.Tasks.Limit),
		evidence: []fact{{"systemd", fmt.Sprintf("TasksCurrent=%d, TasksMax=%d", unit.Tasks.Used, unit.Tasks.Limit)}},
		remedy:   "Find out why its threads or children pile up. Raising the limit only delays the fault.",
	}
	if complained {
		found.evidence = append(found.evidence, factOf(line))
	}
	members, zombies := s.members(at.to), uint64(0)
	for _, process := range s.Processes() {
		if process.State == host.Zombie && slices.ContainsFunc(members, func(m host.Process) bool { return m.PID == process.Parent }) {
			zombies++
		}
	}
	if 2*zombies >= unit.Tasks.Used {
		found.kind, found.openTo = cause.Zombies, 0
		found.summary += fmt.Sprintf(", and %d of them are zombies that it has not reaped", zombies)
		found.remedy = "Make the parent wait for its children, or run it under an init that does."
	}
	return found
}

// tableFull names what fills a table that the whole machine shares.
func tableFull(s *scene, at visit) *candidate {
	found := &candidate{kind: cause.TableFull, grade: confirmed}
	usage, weights := s.Poll.Tables.Tasks, map[string]int{}
	switch at.to.id {
	case detect.SubjectConntrack:
		table := s.Poll.Tables.Conntrack
		found.kind, found.category, found.openTo = cause.ConntrackFull, incident.Network, toClient
		found.summary = fmt.Sprintf("The conntrack table fills up (now %d of nf_conntrack_max=%d), so the kernel drops new connections", table.Used, table.Limit)
		found.remedy = "Raise net.netfilter.nf_conntrack_max, and limit the rate of whatever opens so many connections."
		return found
	case detect.SubjectFiles:
		usage, found.remedy = s.Poll.Tables.Files, "Fix the leak, and raise fs.file-max only if the use is real."
		for _, process := range s.Processes() {
			weights[ownerNode(process).id] += len(s.OpenFiles(process.PID))
		}
	default:
		found.remedy = "Set TasksMax= on the unit, and find out why its tasks pile up."
		parents := map[int]host.Process{}
		for _, process := range s.Processes() {
			parents[process.PID] = process
		}
		for _, process := range s.Processes() {
			threads := max(process.Threads, 1)
			if process.State == host.Zombie {
				process = parents[process.Parent]
			}
			weights[ownerNode(process).id] += threads
		}
	}
	owner, count := most(weights)
	found.summary = fmt.Sprintf("The %s holds %d of %d; the largest part, %d, belongs to %s", at.to.id, usage.Used, usage.Limit, count, human.Unit(owner))
	if 2*uint64(count) >= usage.Used {
		found.culprit = owner
	}
	return found
}
