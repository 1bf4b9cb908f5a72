package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/prose"
	"hermes-sre/internal/engine/ledger"
	"hermes-sre/internal/history"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/recorder"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/text/redact"
)

const (
	briefingPeriod = 24 * time.Hour
	// allSamples is more than a day holds. Thinning them would look like gaps.
	allSamples = 3000
	// longestGap lets an hourly check count as watching, even when it is a little late.
	longestGap = 75 * time.Minute
	// A disk's forecast uses the last week, and is mentioned if the disk will be full within a month.
	forecastPast, forecastAhead = 7 * 24 * time.Hour, 30 * 24 * time.Hour
	// certificateNotice is past the point at which automatic renewal should have happened.
	certificateNotice = 21 * 24 * time.Hour
)

// Briefing serves op.Briefing. It takes one poll, and stores nothing but the state of the remedies in the skills.
func (r *reporter) Briefing(ctx context.Context, _ api.Nothing) (api.Briefing, error) {
	return ledger.Within(ctx, func(ctx context.Context) (api.Briefing, error) {
		e, err := r.monitor.examine(ctx)
		if err != nil {
			return api.Briefing{}, err
		}
		cfg, now := r.config(), e.At.UTC().Truncate(time.Second)
		b := api.Briefing{
			Host: cfg.HostName, From: now.Add(-briefingPeriod), At: now, Status: api.Healthy, Open: []api.Brief{}, Ended: []api.Brief{},
			Certificates: certificatesOf(e.Poll), Silences: e.before.Silences, Blind: []incident.Blind{},
			Unwatched: []api.Period{}, ApproveInChat: cfg.ApproveInChat,
		}
		incidents, incidentsErr := r.store.ActiveSince(ctx, b.From)
		day, samplesErr := r.store.Samples(ctx, b.From, now, allSamples)
		if cmp.Or(incidentsErr, samplesErr) != nil || e.MissesWatched {
			b.Status, b.Blind = api.Blind, distinct(e.blind)
		} else if len(e.unsettled()) > 0 {
			b.Status = api.Unsettled
		}
		for _, finding := range e.findings {
			// A single reading of the CPU shows little but the briefing's own work.
			if e.homeOf(finding) == nil && finding.Category != incident.CPU {
				incidents = append(incidents, incident.New(finding, "", now))
			}
		}
		for _, i := range incidents {
			if i.Ended() {
				b.Ended = append(b.Ended, briefOf(i))
			} else {
				b.Open, b.Status = append(b.Open, briefOf(i)), api.Unhealthy
			}
		}
		slices.SortStableFunc(b.Open, func(a, b api.Brief) int { return cmp.Compare(a.Severity, b.Severity) })
		r.noteUnwatched(ctx, &b, day)
		b.Trends = trendsOf(e.Poll, day, r.monitor.past.samples(ctx, now.Add(-forecastPast)))
		r.monitor.lessons.ReviewRemedies(ctx, &b)
		return b, nil
	})
}

// noteUnwatched finds the gaps in the day. The time before the first poll ever is none.
func (r *reporter) noteUnwatched(ctx context.Context, b *api.Briefing, day recorder.Series) {
	from := b.From
	if r.store.LoadFact(ctx, history.FirstPoll, &b.WatchedSince) == nil {
		b.NeverWatched = len(day) == 0 && len(r.monitor.past.boots(ctx)) == 0
	}
	if b.WatchedSince.After(from) {
		from = b.WatchedSince
	}
	if !b.NeverWatched {
		b.Unwatched = gapsIn(day, from, b.At)
	}
}

func briefOf(i *incident.Incident) api.Brief {
	cause := i.RootCause()
	brief := api.Brief{
		Due: dueOf(i), Title: i.Title, Acked: i.Acked.By, FailedRequests: i.FailedRequests, Affected: i.AffectedHosts(),
		Cause: cause.Kind, Culprit: cause.Culprit, Credit: cause.Credit(), Remedy: cause.Remedy, AtFault: i.AtFault(),
		Blocked: i.Impasse.Step, BeganAt: i.Began(), OpenedAt: i.OpenedAt, RecoveredAt: i.Recovered(), EndedAt: i.Closed.At,
	}
	if findings := prose.Findings(i); len(findings) > 0 {
		brief.Summary = findings[0]
	}
	if i.Overruled() {
		brief.AtFault = cmp.Or(cause.Culprit, cause.Summary)
	}
	for _, fix := range i.Ran() {
		brief.Ran = append(brief.Ran, api.FixRun{Step: fix.Step, At: fix.BeganAt, ApprovedBy: fix.ApprovedBy, Outcome: fix.Outcome})
	}
	if i.ResolvedAt != nil {
		brief.EndedAt = *i.ResolvedAt
		if worked := slices.Concat(i.FixesWith(incident.Verified), i.FixesWith(incident.Relapsed)); len(worked) > 0 {
			brief.Fix = worked[0].Step
		}
	} else if asked := cmp.Or(i.Waiting(), i.Lapsed()); asked != nil && !i.Ended() {
		brief.Fix = asked.Step
	}
	if ran := i.Ran(); len(ran) > 0 && i.Ended() {
		brief.LastRun, brief.LastOutcome = ran[len(ran)-1].Step, ran[len(ran)-1].Outcome
	}
	return brief
}

func certificatesOf(poll *detect.Poll) []api.Certificate {
	near := []api.Certificate{}
	for _, subject := range slices.Sorted(maps.Keys(poll.Probes)) {
		if served := poll.Probes[subject].Certificate; served != nil && served.NotAfter.Sub(poll.At) < certificateNotice {
			near = append(near, api.Certificate{Probe: subject, Expires: served.NotAfter.UTC()})
		}
	}
	return near
}

func gapsIn(samples recorder.Series, from, until time.Time) []api.Period {
	gaps := []api.Period{}
	for _, sample := range append(slices.Clone(samples), recorder.Sample{At: until}) {
		if sample.At.Sub(from) > longestGap {
			gaps = append(gaps, api.Period{From: from, Until: sample.At})
		}
		from = sample.At
	}
	return gaps
}

// trendsOf gives the CPU, the memory and then the disks, fullest first.
func trendsOf(poll *detect.Poll, day, week recorder.Series) []api.Trend {
	present := poll.Sample()
	trends := []api.Trend{}
	add := func(name string, series recorder.Series, pick func(recorder.Sample) (float64, bool)) {
		points := series.Points(pick)
		if len(points) == 0 {
			return
		}
		trend := api.Trend{Name: name, First: points[0].Value, Now: points[len(points)-1].Value}
		for _, point := range points {
			trend.Average, trend.Peak = trend.Average+point.Value, max(trend.Peak, point.Value)
		}
		trend.Average /= float64(len(points))
		trends = append(trends, trend)
	}
	add(detect.SubjectCPU, day, func(s recorder.Sample) (float64, bool) { return *cmp.Or(s.CPU, new(0.0)), s.CPU != nil })
	day, week = append(day, present), append(week, present)
	add(detect.SubjectMemory, day, func(s recorder.Sample) (float64, bool) {
		memory := cmp.Or(s.Memory, &recorder.Memory{})
		return host.Percent(memory.Used, memory.Limit), s.Memory != nil
	})
	fullness := func(mount string) float64 { return host.Usage(present.Disks[mount]).Percent() }
	mounts := slices.SortedFunc(maps.Keys(present.Disks), func(a, b string) int { return cmp.Or(cmp.Compare(fullness(b), fullness(a)), cmp.Compare(a, b)) })
	for _, mount := range mounts {
		if poll.Measure(incident.SymptomKey{Kind: incident.DiskFull, Subject: mount}).State > detect.Present {
			continue
		}
		add(redact.Clean(mount, incident.MaxCulprit), day, func(s recorder.Sample) (float64, bool) {
			disk, ok := s.Disks[mount]
			return host.Usage(disk).Percent(), ok
		})
		// A forecast reaches only this many times as far as its samples go back.
		const reach = 30
		if left, ok := week.UntilFullOver(forecastPast, mount, poll.At); ok && left < min(forecastAhead, reach*poll.At.Sub(week[0].At)) {
			trends[len(trends)-1].FullInSeconds = max(left.Round(time.Minute), time.Minute).Seconds()
		}
	}
	return trends
}
