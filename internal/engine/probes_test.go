package engine_test

import (
	"testing"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
)

func TestAPageThatHadContentMustNotGoEmpty(t *testing.T) {
	r := newRigOnDisk(t, `probes: [{name: blog, url: "http://127.0.0.1:9000/"}]`)
	blog := r.Run(sim.Spec{Name: "blog", Port: 9000})
	r.watch(2 * time.Minute)
	r.count(0)
	blog.ServePage("Welcome", 0)
	r.watch(time.Minute)

	blog.ServePage("\n", 0)
	r.start()
	r.watch(time.Minute)
	i := r.newest(incident.Escalated)
	contains(t, string(i.Severity)+" "+i.Title, "P0 blog is down (http://127.0.0.1:9000/ answers 200 with an empty page)")
	blog.ServePage("Welcome", 0)
	r.watch(2 * time.Minute)
	r.newest(incident.Resolved)

	blog.ServePage("", 0)
	r.watch(time.Minute)
	closure := must(r.engine.Close(r.ctx, api.CloseRequest{ID: "INC-2", Reason: "it is meant to be empty"}))(t)
	r.watch(5 * time.Minute)
	r.count(2)
	if closure.Lingering != "" {
		t.Errorf("closing says that %q lingers", closure.Lingering)
	}
}

func TestASlowSiteIsDegradedAndIsNotRestarted(t *testing.T) {
	r := newRig(t, `
probes: [{name: blog, url: "http://127.0.0.1:9000/", max_seconds: 1}]
remediation_allowlist: {restart_services: [blog]}
auto_remediate: true`)
	blog := r.Run(sim.Spec{Name: "blog", Port: 9000})
	blog.ServePage("Welcome", 3*time.Second)
	r.watch(2 * time.Minute)
	i := r.newest(incident.Escalated)
	contains(t, string(i.Severity)+" "+i.Title+" "+i.Cause.Kind+" "+i.Cause.Culprit, "P2 blog is slow", "slow blog.service")
	blog.ServePage("Welcome", 0)
	r.watch(2 * time.Minute)
	r.newest(incident.Resolved)
	r.did()
}

func TestACertificateIsReportedInTimeToRenewIt(t *testing.T) {
	const day, file = 24 * time.Hour, "/etc/front/site.pem"
	for _, c := range []struct {
		life, left time.Duration
		severity   incident.Severity
	}{
		{90 * day, 20 * day, ""},
		{90 * day, 13 * day, incident.P2},
		{90 * day, day, incident.P1},
		{6 * day, 2 * day, ""},
		{6 * day, 20 * time.Hour, incident.P2},
		{12 * time.Hour, 4 * time.Hour, ""},
	} {
		r := newRig(t, `
probes: [{url: "https://127.0.0.1:8443/"}]
remediation_allowlist: {reload_services: [front]}
auto_remediate: true`)
		r.WriteCertificate(file, "shop.example", r.Now().Add(c.left-c.life), r.Now().Add(c.left))
		r.Run(sim.Spec{Name: "front", Port: 8443, Certificate: file})
		r.watch(2 * time.Minute)
		if c.severity == "" {
			r.count(0)
			continue
		}
		if i := r.newest(incident.Escalated); i.Severity != c.severity || i.Cause.Kind != cause.CertificateExpiring.Name {
			t.Errorf("with %s of %s left: %s %+v", c.left, c.life, i.Severity, i.Cause)
		}
		r.WriteCertificate(file, "shop.example", r.Now(), r.Now().Add(c.life))
		r.watch(10 * time.Minute)
		r.newest(incident.Resolved, incident.Verified)
		r.did("reload front.service")
	}
}

func TestSeverityFollowsWhatUsersFeel(t *testing.T) {
	const database, blog = `{url: "tcp://127.0.0.1:6379"}`, `{url: "http://127.0.0.1:9000/"}`
	for probes, want := range map[string]incident.Severity{
		`{url: "http://127.0.0.1:8080/"}, ` + database:                                                       incident.P0,
		`{url: "http://127.0.0.1/"}, ` + blog:                                                                incident.P0,
		`{url: "http://127.0.0.1:8080/", name: shop}, ` + blog:                                               incident.P0,
		`{url: "http://127.0.0.1:8080/"}, ` + blog:                                                           incident.P1,
		`{url: "http://127.0.0.1:8080/", host: a.example}, {url: "http://127.0.0.1:9000/", host: b.example}`: incident.P0,
		`{url: "http://127.0.0.1:8080/", host: a.example}, {url: "http://127.0.0.1:9000/", host: a.example}`: incident.P1,
	} {
		r := newRig(t, "probes: ["+probes+"]")
		r.Run(sim.Spec{Name: "blog", Port: 9000})
		r.Gateway.FailRequests(500)
		r.watch(time.Minute)
		if got := r.newest(incident.Escalated).Severity; got != want {
			t.Errorf("with the probes %s it is a %s, want %s", probes, got, want)
		}
	}
}
