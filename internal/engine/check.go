package engine

import (
	"context"
	"fmt"
	"slices"

	"hermes-sre/internal/api"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/human"
)

// responder runs the five phases on request.
type responder struct {
	*core
	monitor *monitor
	fixer   *fixer
	newLoop loopMaker
	tryURL  func(context.Context, api.URLQuery) (api.Trial, error)
}

// Check serves op.Check.
func (r *responder) Check(ctx context.Context, _ api.Nothing) (api.Health, error) {
	return ledger.Within(ctx, func(ctx context.Context) (api.Health, error) {
		e, err := r.monitor.examine(ctx)
		if err != nil {
			return api.Health{}, err
		}
		health := api.Health{
			Host: r.config().HostName, Status: api.Healthy, At: e.At.UTC(), Findings: []api.Finding{}, Blind: distinct(e.blind),
			Watched: r.monitor.discovery.watched(e.Poll),
			Vitals:  vitals(e.Poll), Excused: e.unsettled(), Silences: e.before.Silences, Unfinished: append([]*incident.Incident{}, e.before.Active()...),
		}
		health.Runbooks = allowedRunbooks(r.config())
		for _, finding := range e.findings {
			i := incident.New(finding, "", e.At)
			if home := e.homeOf(finding); home != nil {
				*i = *home
				finding.Plan = home.WithoutSetAside(finding.Plan)
				i.Finding = finding
				health.Unfinished = slices.DeleteFunc(health.Unfinished, func(other *incident.Incident) bool { return other == home })
			}
			i.Timeline = nil
			health.Findings = append(health.Findings, api.Finding{Incident: i, Verdicts: r.fixer.verdicts(ctx, e.before, i, finding.Plan)})
		}
		switch {
		case len(health.Findings) > 0:
			health.Status = api.Unhealthy
		case e.MissesWatched:
			health.Status = api.Blind
		case len(health.Excused) > 0:
			health.Status = api.Unsettled
		}
		return health, nil
	})
}

// unsettled describes whatever is not well, and is not yet counted as a fault.
func (e *examination) unsettled() []string { return append(textsOf(e.excused), e.Unsettled()...) }

func distinct(blind []incident.Blind) []incident.Blind {
	kept := []incident.Blind{}
	for _, each := range blind {
		if !slices.ContainsFunc(kept, func(b incident.Blind) bool { return b.Source == each.Source }) {
			kept = append(kept, each)
		}
	}
	return kept
}

func textsOf(symptoms []incident.Symptom) []string {
	texts := []string{}
	for _, symptom := range symptoms {
		texts = append(texts, symptom.Before.Text)
	}
	return texts
}

func vitals(poll *detect.Poll) []string {
	texts := []string{}
	add := func(kind incident.SymptomKind, subject string) {
		if reading := poll.Measure(incident.SymptomKey{Kind: kind, Subject: subject}); reading.State <= detect.Present {
			texts = append(texts, reading.Text)
		}
	}
	add(incident.CPUHigh, detect.SubjectCPU)
	add(incident.MemoryHigh, detect.SubjectMemory)
	var fullest host.Mount
	for _, mount := range poll.Mounts {
		measured := poll.Measure(incident.SymptomKey{Kind: incident.DiskFull, Subject: mount.Path}).State <= detect.Present
		if measured && mount.Bytes.Percent() >= fullest.Bytes.Percent() {
			fullest = mount
		}
	}
	add(incident.DiskFull, fullest.Path)
	if up, watched := poll.ServicesUp(); watched > 0 {
		texts = append(texts, fmt.Sprintf("%d of %s up", up, human.Count(watched, "watched service")))
	}
	workloads := poll.WatchedWorkloads()
	workloads = slices.DeleteFunc(workloads, func(key incident.SymptomKey) bool { return poll.Measure(key).State == detect.Gone })
	if count := len(workloads); count > 0 {
		well := slices.DeleteFunc(workloads, func(key incident.SymptomKey) bool { return poll.Measure(key).State != detect.Absent })
		texts = append(texts, fmt.Sprintf("%d of %s seen to be well", len(well), human.Count(count, "workload")))
	}
	answering := 0
	for _, probe := range poll.Probes {
		if probe.Failure == "" {
			answering++
		}
	}
	if len(poll.Probes) > 0 {
		texts = append(texts, fmt.Sprintf("%d of %s answering", answering, human.Count(len(poll.Probes), "probe")))
	}
	return append(texts, ownersVitals(poll)...)
}
