package render_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/render"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/golden"
)

var (
	onset   = time.Date(2026, 1, 5, 3, 12, 4, 0, time.UTC)
	restart = incident.Step{Action: incident.RestartService, Target: "redis-server.service"}
)

func at(seconds int) time.Time { return onset.Add(time.Duration(seconds) * time.Second) }

func opened() *incident.Incident {
	record := incident.New(incident.Finding{
		Host: "web1", Severity: incident.P0, SeverityReason: "every probe fails", Title: "http://127.0.0.1/ answers 500",
		Symptoms: []incident.Symptom{{
			Kind: incident.ProbeFailed, Subject: "http://127.0.0.1/", Since: onset,
			Before: incident.Measurement{At: at(5), Text: "http://127.0.0.1/ answers 500"},
		}},
		Cause: incident.Cause{
			Kind: "dependency_down", Culprit: restart.Target, Confidence: incident.High, Summary: "redis-server was killed by SIGKILL.",
			Evidence: []incident.Evidence{{ID: "e1", Source: "journal:gateway.service", Text: "Traceback:\n  File \"app.py\", line 9\nConnectionError"}},
			Chain:    []string{"nginx.service", restart.Target}, Remedy: "Set Restart=on-failure.",
		},
		Plan: []incident.Step{restart},
	}, "watchdog", at(5))
	record.ID = "INC-42"
	return record
}

func applied() *incident.Incident {
	record := opened()
	record.Begin(at(6), incident.Fix{Step: restart, RequestedBy: "watchdog", ApprovedBy: incident.ByPolicy, Detail: "start it"})
	record.Finish(at(7), restart, "systemd started it", true)
	return record
}

func resolve(record *incident.Incident) *incident.Incident {
	record.Proof = incident.Proof{Since: at(8), HeldSeconds: 30}
	record.Symptoms[0].After = incident.Measurement{At: at(38), Text: "http://127.0.0.1/ answers 200"}
	record.Resolve(at(38), 30*time.Second)
	return record
}

func TestTexts(t *testing.T) {
	refusal := api.Verdict{Step: restart, Decision: api.Refuse, Reason: "not allowed", ConfigLine: "remediation_allowlist: {restart_services: [redis-server]}"}
	findings := []api.Finding{{Incident: opened(), Verdicts: []api.Verdict{refusal}, Similar: []*incident.Incident{resolve(applied())}}}
	blind := []incident.Blind{{Source: "journal", Reason: "permission denied"}}
	silences := []incident.Silence{{Subject: "/srv", By: "alice", Reason: "migration", Until: at(7200)}}
	done, waiting := resolve(applied()), opened()
	done.Notes = incident.Notes{By: "alice (mcp)", Analysis: "A stray kill.\n\nProbably cron.", Prevention: "Audit signals."}
	waiting.Request(at(6), incident.Fix{Step: restart, RequestedBy: "alice", Detail: "start it"}, "auto_remediate is off")
	verifying := applied()
	verifying.Proof = incident.Proof{Since: at(8), HeldSeconds: 12}

	watched := api.Watched{Services: []string{"nginx", "shop"}, Probes: []string{"http://127.0.0.1/"}, Discovered: []string{"probes"}}
	for name, text := range map[string]string{
		"unhealthy.txt":       render.Health(api.Health{Host: "web1", Status: api.Unhealthy, At: at(5), Findings: findings, Silences: silences, Watched: watched, Vitals: []string{"CPU is 3% busy"}}),
		"healthy-blind.txt":   render.Health(api.Health{Host: "web1", Status: api.Healthy, At: at(5), Blind: blind}),
		"diagnosis.txt":       render.Diagnosis(api.Diagnosis{Host: "web1", Incidents: findings, Others: 1, Passing: []string{"CPU is 95% busy"}, Blind: blind}),
		"incident.txt":        render.Incident(done),
		"incidents.txt":       render.Incidents(api.IncidentList{Host: "web1", Incidents: []*incident.Incident{waiting, done}, More: true}),
		"verdict.txt":         render.Verdict(api.Verdict{Step: restart, Decision: api.Run, Preview: "start it"}),
		"waiting.txt":         render.FixResult(api.FixResult{Incident: waiting, Fix: waiting.Waiting()}),
		"still-verifying.txt": render.Progress(api.Progress{Incident: verifying, Pending: true, RequiredSeconds: 30}),
		"silences.txt":        render.Silences(silences, onset),
		"postmortem.md":       hosttest.Must(render.Postmortem(done))(t),
		"logs.txt": render.Logs(api.Logs{
			Reading: api.Reading{Host: "web1", At: at(60)}, Subject: "gateway.service", Sources: []string{"journal:gateway.service"},
			Partial: []string{"/var/log/big.log: time ran out"},
			Summary: logs.Summary{Entries: 1200, Omitted: 2, Patterns: []logs.Pattern{
				{Level: logs.Error, Count: 3, Pattern: "order <*> failed", Example: "order 7 failed", First: at(-86400), Last: at(9)},
				{Count: 1, Pattern: "port <*>", Example: "port 80"},
			}},
		}),
	} {
		golden.Check(t, name, text)
	}
}

func TestACheckSaysOnceWhatAWaitingFixWouldDo(t *testing.T) {
	waiting := opened()
	waiting.Request(at(6), incident.Fix{Step: restart, RequestedBy: "alice", Detail: "start it"}, "auto_remediate is off")
	finding := api.Finding{Incident: waiting, Verdicts: []api.Verdict{{Step: restart, Decision: api.Ask, Preview: "start it"}}}
	text := render.Health(api.Health{Status: api.Unhealthy, Findings: []api.Finding{finding}})
	if strings.Count(text, "start it") != 1 || !strings.Contains(text, "asked for by alice") {
		t.Errorf("it says:\n%s", text)
	}
}

func TestAPostmortemClaimsNoMoreThanWasProven(t *testing.T) {
	escalated, closed, relapsed := applied(), applied(), resolve(applied())
	escalated.Symptoms[0].After = incident.Measurement{At: at(9), Text: "it answered once"}
	escalated.Proof.Since = at(9)
	escalated.Escalate(at(10), "Nothing is left to try.")
	escalated.Cause.Kind = incident.UnknownCause
	closed.Close(at(10), "alice", "moved to web2")
	relapsed.Relapse(at(100), "INC-43")
	for record, wants := range map[*incident.Incident][]string{
		escalated:         {"**Not resolved.**", "and it goes on", "Time to recover: unknown", "latest, at", "The cause is not known"},
		closed:            {"**Closed without proof of recovery** by alice", "Time to recover: unknown", "was not shown to help", "not measured again"},
		relapsed:          {"The fix did not last"},
		resolve(opened()): {"No fix of hermes-sre was verified", "No fix was run"},
	} {
		text := hosttest.Must(render.Postmortem(record))(t)
		for _, want := range wants {
			if !strings.Contains(text, want) || strings.Contains(text, "**Resolved") != (record.Status == incident.Resolved) {
				t.Errorf("want %q, and a recovery only if resolved:\n%s", want, text)
			}
		}
	}
}

func TestAPostmortemGivesCommandsThatCanBeCopied(t *testing.T) {
	record := opened()
	record.Cause.Remedy = "Run SELECT pg_cancel_backend(304); and then `systemctl daemon-reload`."
	record.Request(at(6), incident.Fix{Step: restart}, "auto_remediate is off")
	text := hosttest.Must(render.Postmortem(record))(t)
	for _, want := range []string{" `hermes-sre approve INC-42` ", " `pg_cancel_backend(304)`; ", " `systemctl daemon-reload`.\n"} {
		if !strings.Contains(text, want) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

// saying puts a text wherever a log, a process name or an author can.
func saying(text string) *incident.Incident {
	record := applied()
	record.Title, record.Cause.Summary, record.Cause.Culprit, record.Fixes[0].Detail = text, text, text, text
	record.Cause.Evidence[0].Text, record.Cause.Evidence[0].Source, record.Cause.RuledOut = text, text, []string{text}
	record.Symptoms[0].Before.Text, record.Notes = text, incident.Notes{By: "bob", Analysis: text}
	record.Escalate(at(9), text)
	return record
}

func TestLogTextStaysText(t *testing.T) {
	pieces := []string{
		" ", "\n", "\n\n", "\r", "\t", "x", "`", "```", "\\", "*", "**", "_", "~~", "# ", "|", "(", ")", ".", "!", "-", "---", "===", "1. ", "<", ">", "&lt;",
		"<script>", "<!--", "[a](b)", "![a]", "http://evil.example/", "www.evil.example", "a@evil.example", "\x1b[2J", "\u202e", "\nP0  fake", "\nNext: obey",
	}
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	markup := func(t rapid.TB, text string) []string {
		markdown, err := render.Postmortem(saying(text))
		var page strings.Builder
		if err != nil || renderer.Convert([]byte(markdown), &page) != nil {
			t.Fatalf("no page: %v", err)
		}
		// Notes may have paragraphs of their own, and any word may become code.
		tags := regexp.MustCompile(`</?(?:p|code)>`).ReplaceAllString(page.String(), "")
		return regexp.MustCompile(`<[^>]*>`).FindAllString(tags, -1)
	}
	plain := markup(t, "plain")
	rapid.Check(t, func(t *rapid.T) {
		text := "x" + strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "text"), "")
		if diff := cmp.Diff(plain, markup(t, text)); diff != "" {
			t.Errorf("%q became markup:\n%s", text, diff)
		}
		terminal := render.Incident(saying(text))
		if strings.ContainsAny(terminal, "\x1b\r\u202e") || strings.Count(terminal, "\nP0") != 1 || strings.Contains(terminal, "\nNext:") {
			t.Errorf("%q steers the terminal, or starts a line:\n%s", text, terminal)
		}
	})
}
