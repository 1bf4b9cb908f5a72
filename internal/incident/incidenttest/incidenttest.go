// Package incidenttest makes up incidents for tests, benchmarks and screenshots.
package incidenttest

import (
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"time"

	"github.com/oklog/ulid/v2"

	"hermes-sre/internal/incident"
)

// Host is where the incidents happen.
const Host = "web-01"

type fault struct {
	weight                int
	severity              incident.Severity
	category              incident.Category
	symptom               incident.SymptomKind
	subject, title, well  string
	kind, culprit, root   string
	summary, line, metric string
	chain                 []string
	step                  incident.Step
}

func faults() []fault {
	return []fault{{
		5, incident.P1, incident.Disk, incident.DiskFull, "/var", "/var is 96% full (38 GiB of 40 GiB)", "/var is 58% full (23 GiB of 40 GiB)",
		"old_logs", "/var/log/shop", "mount:/var", "/var/log/shop holds 15 GiB of rotated logs older than 14 days.",
		"412 files in /var/log/shop, the oldest access.log.61", "Space used on /var", []string{"/var", "/var/log/shop"},
		incident.Step{Action: incident.CleanLogs, Target: "/var/log/shop"},
	}, {
		3, incident.P0, incident.Service, incident.ProbeFailed, "http://127.0.0.1/", "http://127.0.0.1/ answers 500", "http://127.0.0.1/ answers 200",
		"dependency_down", "redis-server.service", "unit:redis-server.service", "redis-server was killed by SIGKILL; gateway cannot reach 10.0.0.5:6379, so nginx answers 500.",
		"Main process exited, code=killed, status=9/KILL", "", []string{"http://127.0.0.1/", "nginx.service", "gateway.service", "redis-server.service"},
		incident.Step{Action: incident.RestartService, Target: "redis-server.service"},
	}, {
		7, incident.P2, incident.Memory, incident.MemoryHigh, "memory", "memory is 96% used (7.7 GiB of 8.0 GiB)", "memory is 58% used (4.6 GiB of 8.0 GiB)",
		"memory_leak", "thumbnailer.service", "unit:thumbnailer.service", "thumbnailer grew from 310 MiB to 3.4 GiB in 12 min, and is still growing.",
		"thumbnailer holds 3.4 GiB, 43% of all memory", "Memory used", []string{"memory", "thumbnailer.service"},
		incident.Step{Action: incident.RestartService, Target: "thumbnailer.service"},
	}, {
		3, incident.P2, incident.CPU, incident.CPUHigh, "cpu", "CPU is 96% busy", "CPU is 58% busy",
		"runaway_process", "reindex (pid 4182)", "process:reindex", "reindex has used two whole cores for 9 min, outside any unit.",
		"reindex (pid 4182) uses 198% of one core", "CPU busy", []string{"cpu", "reindex (pid 4182)"},
		incident.Step{Action: incident.KillProcess, Target: "reindex:4182"},
	}, {
		1, incident.P1, incident.Network, incident.ProbeFailed, "https://127.0.0.1/health", "https://127.0.0.1/health times out", "https://127.0.0.1/health answers 200",
		"request_flood", "203.0.113.9", "client:203.0.113.9", "203.0.113.9 holds 1,940 of the 2,000 connections to nginx.",
		"worker_connections are not enough", "", []string{"https://127.0.0.1/health", "nginx.service", "203.0.113.9"},
		incident.Step{Action: incident.BlockAddress, Target: "203.0.113.9"},
	}, {
		3, incident.P3, incident.Service, incident.UnitDown, "backup.service", "backup has failed", "backup finished well",
		"permission_denied", "backup.service", "unit:backup.service", "backup cannot write /srv/backups/daily: permission denied.",
		"tar: /srv/backups/daily/shop.tar: Cannot open: Permission denied", "", []string{"backup.service"}, incident.Step{},
	}}
}

// Ended returns the nth of an endless, repeatable series of incidents that have ended.
func Ended(n int, at time.Time) *incident.Incident {
	dice := rand.New(rand.NewPCG(uint64(n), 1))
	i, f := opened(n, at, dice)
	now, ending := at.Add(time.Second), dice.IntN(20)
	approver := incident.ByPolicy
	switch {
	case len(i.Plan) == 0 || ending == 0:
		i.Escalate(now, "No fix is safe to run, so this needs a person.")
		now = now.Add(time.Duration(5+dice.IntN(30)) * time.Minute)
		if ending < 5 {
			i.Close(now, "root (cli)", "planned work")
			return i
		}
	case ending < 4:
		i.Request(now, incident.Fix{Step: f.step, RequestedBy: "watchdog"}, "ask_first names it")
		now, approver = now.Add(time.Duration(2+dice.IntN(6))*time.Minute), "root (cli)"
		fallthrough
	default:
		i.Begin(now, incident.Fix{Step: f.step, RequestedBy: "watchdog", ApprovedBy: approver, Detail: "allowed by remediation_allowlist"})
		i.Finish(now.Add(time.Second), f.step, "done", true)
	}
	now = now.Add(time.Duration(2+dice.IntN(6)) * time.Second)
	i.Proof = incident.Proof{Since: now, MeasuredAt: now.Add(30 * time.Second), HeldSeconds: 30}
	i.Symptoms[0].After = incident.Measurement{At: i.Proof.MeasuredAt, Text: f.well}
	i.Resolve(i.Proof.MeasuredAt, 30*time.Second)
	i.Metric = metric(f, now.Sub(at).Seconds(), 30, dice)
	return i
}

// Waiting returns the nth incident of the series, while it waits for approval or, with no fix to offer, for a person.
func Waiting(n int, at time.Time) *incident.Incident {
	dice := rand.New(rand.NewPCG(uint64(n), 1))
	i, f := opened(n, at, dice)
	if len(i.Plan) > 0 {
		i.Request(at, incident.Fix{Step: f.step, RequestedBy: "watchdog"}, "ask_first names it")
	}
	i.Escalate(at, "No fix is safe to run, so this needs a person.")
	i.Metric = metric(f, 120, 0, dice)
	return i
}

func opened(n int, at time.Time, dice *rand.Rand) (*incident.Incident, fault) {
	var weighted []fault
	for _, f := range faults() {
		for range f.weight {
			weighted = append(weighted, f)
		}
	}
	f := weighted[dice.IntN(len(weighted))]
	reasons := map[incident.Severity]string{incident.P0: "an outage", incident.P1: "minutes from an outage", incident.P2: "degraded", incident.P3: "a warning"}
	finding := incident.Finding{
		Host: Host, Severity: f.severity, SeverityReason: reasons[f.severity], Category: f.category, Subject: f.subject, Title: f.title, Root: f.root, Plan: []incident.Step{},
		Symptoms: []incident.Symptom{{
			Kind: f.symptom, Subject: f.subject, Since: at.Add(-time.Duration(20+dice.IntN(25)) * time.Second), Before: incident.Measurement{At: at, Text: f.title},
		}},
		Cause: incident.Cause{
			Kind: f.kind, Culprit: f.culprit, Confidence: incident.High, Summary: f.summary, Chain: f.chain,
			Evidence: []incident.Evidence{{ID: "e1", Source: f.culprit, Text: f.line}},
		},
	}
	if f.step.Action != "" {
		finding.Plan = append(finding.Plan, f.step)
	}
	i := incident.New(finding, "watchdog", at)
	var uid ulid.ULID
	_, _ = uid.SetTime(ulid.Timestamp(at)), uid.SetEntropy(fmt.Appendf(nil, "%010d", n)) // both fit
	i.ID, i.UID, i.Revision = incident.FormatID(int64(n)), uid.String(), 1
	return i, f
}

// metric rises to 96%, stays there until the turn, and is then measured for some seconds more.
func metric(f fault, turn, after float64, dice *rand.Rand) *incident.Metric {
	if f.metric == "" {
		return nil
	}
	m := &incident.Metric{Name: f.metric, Unit: "%"}
	add := func(second, value float64) {
		m.Points = append(m.Points, [2]float64{second, math.Round(10*(value+dice.Float64()-0.5)) / 10})
	}
	for second := -900.0; second < turn-2; second += max(30, math.Round(turn/20)) {
		add(second, min(96, max(58, 96+second/18)))
	}
	for second := 0.0; second < after+1 && after > 0; second += 10 {
		add(turn+second, 58)
	}
	return m
}

// On moves an incident to another host. Its uid changes, since no two hosts share one.
func On(host string, i *incident.Incident) *incident.Incident {
	i.Host, i.UID = host, fmt.Sprintf("%.18s%08X", i.UID, crc32.ChecksumIEEE([]byte(host+i.UID)))
	return i
}

// VictimOf returns the nth incident of another host, whose shop fails a second after the culprit, and ends with it.
func VictimOf(culprit *incident.Incident, host string, n int) *incident.Incident {
	at := culprit.OpenedAt.Add(time.Second)
	i := incident.New(incident.Finding{
		Severity: incident.P0, Category: incident.Service, Subject: "shop", Title: "shop is down", Root: "address:10.0.0.5:6379",
		Cause: incident.Cause{
			Kind: "remote_down", Culprit: culprit.Cause.Culprit, Summary: "On " + culprit.Host + ": " + culprit.Cause.Summary,
			Host: culprit.Host, Incident: culprit.UID, IncidentRef: incident.Ref(culprit.Host, culprit.ID),
		},
	}, "watchdog", at)
	i.ID, i.UID, i.Revision = incident.FormatID(int64(n)), culprit.UID, 1
	if culprit.Ended() {
		i.Close(at.Add(time.Minute), "root (cli)", "its cause is gone")
	}
	return On(host, i)
}
