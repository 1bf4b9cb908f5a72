package peers

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/redact"
)

// These keep the note on a host's faults within the size that the database takes.
const (
	maxFaults = 8
	maxPorts  = 64
)

// settledAfter is the age at which a victim goes back to reading the notes with each heartbeat. There may be hundreds of them.
const settledAfter = 3 * time.Minute

// fault is an open incident, as other hosts need to know it.
type fault struct {
	UID      string            `json:"uid"`
	ID       string            `json:"id"`
	Severity incident.Severity `json:"severity"`
	// Cause has no evidence, and only the first sentence of its summary.
	Cause incident.Cause `json:"cause"`
	// Ports are those of the services that it affects, and Outage means that these are down and not only troubled.
	Ports  []uint16 `json:"ports,omitempty"`
	Outage bool     `json:"outage,omitempty"`
	// HostWide marks a resource that has run out, which may fail any service.
	HostWide bool `json:"host_wide,omitempty"`
	// Told is the worst severity at which a person has been told of it, by this host or by the one that its cause lies on.
	Told  incident.Severity `json:"told,omitempty"`
	Acked bool              `json:"acked,omitempty"`
}

// ownIncident is an open incident of this host.
type ownIncident struct {
	fault
	title    string
	openedAt time.Time
	// silent is the symptom of another host's silence, if the incident is about that.
	silent incident.SymptomKey
	fixes  []incident.Fix
}

// awaitsNews reports whether another host may say something about the incident that must be acted on within seconds.
func (i ownIncident) awaitsNews() bool {
	if i.Cause.Incident != "" && time.Since(i.openedAt) > settledAfter {
		return false
	}
	return len(i.Ports) > 0 || i.HostWide || i.Cause.Address != "" || i.silent.Subject != ""
}

// hostOf names the other host that an incident is about, or at whose address its walk ended.
func (p *Peers) hostOf(i ownIncident) string {
	return cmp.Or(i.silent.Subject, p.ownerOf(i.Cause.Address))
}

// Observe takes the incidents that are open after a round, newest first, with what says where their services listen. It does not block.
func (p *Peers) Observe(open []*incident.Incident, known survey.Map, containers []host.Container) {
	own := []ownIncident{}
	for _, i := range slices.Backward(open) {
		each := ownIncident{fault: faultOf(i, known, containers), title: i.Title, openedAt: i.OpenedAt, fixes: slices.Clone(i.Fixes)}
		if i.SilentHost() != "" {
			each.silent = i.Symptoms[0].Key()
		}
		own = append(own, each)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !reflect.DeepEqual(own, p.own) {
		p.own = own
		p.Wake()
	}
	p.leaveQueues()
}

func faultOf(i *incident.Incident, known survey.Map, containers []host.Container) fault {
	f := fault{UID: i.UID, ID: i.ID, Severity: i.Severity, Acked: i.Acked.By != "", Cause: i.Cause}
	f.Cause.Summary, f.Cause.Remedy = redact.Cut(strings.TrimSuffix(i.Cause.Told()[0], "."), maxLead), ""
	f.Cause.Evidence, f.Cause.Sentences, f.Cause.Effects, f.Cause.Chain, f.Cause.RuledOut = nil, nil, nil, nil, nil
	affectsService := false
	for _, symptom := range i.Symptoms {
		switch symptom.Kind {
		case incident.ProbeFailed, incident.UnitDown, incident.UnitLooping, incident.UnitFrozen, incident.ContainerFailing:
			affectsService, f.Outage = true, true
		case incident.ProbeSlow, incident.ServerTrouble, incident.RouteFailing, incident.CheckFailed,
			incident.UnitDescriptors, incident.UnitTasks, incident.UnitMemory:
			affectsService = true
		case incident.DiskFull, incident.InodesFull, incident.MountReadOnly, incident.MountStuck, incident.MemoryHigh, incident.TableFull:
			f.HostWide = f.HostWide || i.Severity <= incident.P1
		}
	}
	if affectsService {
		f.Ports = portsOf(i, known, containers)
	}
	return f
}

// portsOf lists where the things listen that show the incident's symptoms, or lie on the way from those to its cause.
func portsOf(i *incident.Incident, known survey.Map, containers []host.Container) []uint16 {
	names := slices.Clone(i.Cause.Chain)
	if unit, ok := strings.CutPrefix(i.Root, diagnose.UnitRoot("")); ok {
		names = append(names, unit)
	}
	for _, symptom := range i.Symptoms {
		owner := detect.OwnerOf(symptom.Subject)
		names = append(names, cmp.Or(owner.Unit, owner.Container))
	}
	var ports []uint16
	for _, name := range names {
		for _, endpoint := range slices.Concat(known.Units[name].Listens, known.Containers[name]) {
			ports = append(ports, endpoint.Port())
		}
		if at := slices.IndexFunc(containers, func(c host.Container) bool { return c.Name == name }); at >= 0 {
			ports = append(ports, containers[at].Published...)
		}
		// An address on the way is one of this machine, unless the walk ended there.
		if i.Cause.Address == "" || name != i.Cause.Chain[len(i.Cause.Chain)-1] {
			ports = append(ports, survey.Endpoint(name).Port())
		}
	}
	slices.Sort(ports)
	ports = slices.DeleteFunc(slices.Compact(ports), func(port uint16) bool { return port == 0 })
	return ports[:min(len(ports), maxPorts)]
}

func (p *Peers) postFaults(notes outgoing) {
	var faults []fault
	for _, i := range p.own {
		if len(i.Ports) == 0 && !i.HostWide {
			continue
		}
		f, l := i.fault, p.linkOf(i.Cause)
		f.Told, f.Acked = worse(p.told[i.UID], l.told), f.Acked || l.acked
		faults = append(faults, f)
	}
	if len(faults) > 0 {
		slices.SortStableFunc(faults, func(a, b fault) int { return cmp.Compare(a.Severity, b.Severity) })
		notes.put(faultsTopic.of(p.name()), faults[:min(len(faults), maxFaults)])
	}
}

// worse takes "" for no severity at all.
func worse(a, b incident.Severity) incident.Severity { return cmp.Or(min(a, b), a, b) }

// faultBehind finds the fault of another host that explains what this one saw at its address.
func (p *Peers) faultBehind(peer string, c incident.Cause) (found fault, ok bool) {
	var faults []fault
	for _, n := range read[[]fault](p.view, faultsTopic.of(peer)) {
		if n.Author.Host == peer {
			faults = slices.DeleteFunc(n.body, func(f fault) bool { return !isUID(f.UID) })
		}
	}
	port, connects := survey.Endpoint(c.Address).Port(), c.Kind == cause.RemoteFailing.Name
	for _, bears := range []func(fault) bool{
		func(f fault) bool { return c.Kind != cause.NoRoute.Name && f.Outage && slices.Contains(f.Ports, port) },
		func(f fault) bool { return connects && slices.Contains(f.Ports, port) },
		func(f fault) bool { return connects && f.HostWide },
	} {
		if at := slices.IndexFunc(faults, bears); at >= 0 {
			return faults[at], true
		}
	}
	return found, false
}
