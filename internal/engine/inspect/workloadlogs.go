package inspect

import (
	"context"
	"errors"
	"slices"

	"hermes-sre/internal/api"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/software/all"
	"hermes-sre/internal/software/platform"
	"hermes-sre/internal/text/human"
)

const workloadLines = 5000

// logSubjects gives the field of a query for each platform's LogNoun.
func logSubjects(query *api.LogQuery) map[string]*string {
	return map[string]*string{"container": &query.Container, "pod": &query.Pod, "log group": &query.LogGroup}
}

// readWorkload reads only the logs of what is watched, and contacts only the platforms that have such logs.
func (r *logReader) readWorkload(ctx context.Context, query api.LogQuery) error {
	ctx, cancel := context.WithTimeout(ctx, 2*readBudget)
	defer cancel()
	request := platform.LogRequest{
		Survey: r.Survey, Window: host.LogWindow{Since: r.answer.Since, Limit: workloadLines}, Take: r.take, Partly: r.partly,
	}
	var noun string
	for each, name := range logSubjects(&query) {
		if *name != "" {
			noun, request.Name = each, *name
		}
	}
	r.answer.Subject = noun + " " + clean(request.Name)

	cfg := *r.cfg
	if noun != detect.Docker.LogNoun {
		cfg.WatchedContainers = nil
	}
	platforms := slices.DeleteFunc(all.Programs.Platforms(), func(p *detect.Platform) bool { return p.LogNoun != noun })
	poll := detect.New(r.machine, r.clock, platforms...).PollWorkloads(ctx, &cfg)
	if c, _ := poll.Container(request.Name); c.Selected {
		entries, err := r.machine.Containers(cfg.ContainerSocket).Log(ctx, c.ID, request.Window)
		r.take("container "+c.Name, entries, err)
		return nil
	}
	for _, key := range poll.WatchedWorkloads() {
		if workload, ok := poll.Workload(key).(platform.Logged); ok && workload.ReadLog(ctx, request) {
			return nil
		}
	}
	return notWatched(poll, noun, request.Name)
}

func (r *logReader) take(source string, entries []host.JournalEntry, err error) {
	if !errors.Is(err, host.ErrNoSuchWorkload) && !r.Saw(source, err) {
		return
	}
	r.answer.Sources = append(r.answer.Sources, clean(source))
	if len(entries) == workloadLines {
		r.partly("%s: its newest %s, back to %s; there may be older ones", source, human.Count(len(entries), "line"), human.Stamp(entries[0].At))
	}
	for _, entry := range logs.FromJournal(entries) {
		r.add(entry)
	}
	r.endSource(source)
}
