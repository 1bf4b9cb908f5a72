package diagnose_test

import (
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/all"
)

func TestAWrongPageIsTracedToItsMaker(t *testing.T) {
	const script = "location ~ \\.php$ { fastcgi_pass unix:/run/fpm.sock; }"
	for _, c := range []struct{ name, route, edited, culprit, says string }{
		{"a script", script, "/srv/shop/index.php", "fpm.service", "fpm answers with an empty page from /srv/shop/index.php, which was changed"},
		{"a file that it includes", script, "/srv/shop/theme/page.php", "fpm.service", ". /srv/shop/theme/page.php was changed"},
		{"no edit", script, "/srv/shop/upload.txt", "fpm.service", "an empty page from /srv/shop/index.php;"},
		{"a document", "", "/srv/shop/index.php", "nginx.service", "nginx answers with an empty page from /srv/shop/index.php, which was changed"},
		{"an application", "location / { proxy_pass http://unix:/run/fpm.sock; }", "/tmp/other", "fpm.service", "fpm answers with an empty page;"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t)
			fpm := r.Run(sim.Spec{Name: "fpm", Socket: "/run/fpm.sock"})
			r.Nginx.PassTo(fpm.Address())
			r.WriteFile("/etc/nginx/nginx.conf", "http { server { listen 80; root /srv/shop; index index.php; "+c.route+" } }", 48*time.Hour)
			r.WriteFile("/srv/shop/index.php", "<?php", 48*time.Hour)
			r.cfg.Probes[0].ExpectBody = "Welcome"
			fpm.ServePage("Welcome", 0)
			r.watch(5 * time.Minute)

			r.WriteFile(c.edited, "<?php", 0)
			fpm.ServePage("", 0)
			poll := r.poll()
			input := all.Programs.Input(r, r, &r.cfg, poll)
			input.Past, input.Known, input.Allowed = r.past, r.known, func(incident.Step) bool { return true }
			report, err := diagnose.Explain(t.Context(), input, poll.Symptoms())
			if err != nil || len(report.Findings) != 1 {
				t.Fatalf("got %+v (%v)", report, err)
			}
			got := report.Findings[0]
			if strings.Count(got.Cause.Summary, "was changed") > 1 || strings.Contains(got.Cause.Summary, "errors") {
				t.Errorf("the summary is %q", got.Cause.Summary)
			}
			if got.Cause.Kind != cause.WrongPage.Name || got.Cause.Culprit != c.culprit || !strings.Contains(got.Cause.Summary, c.says) || len(got.Plan) > 0 {
				t.Errorf("got %+v with the plan %v", got.Cause, got.Plan)
			}
		})
	}
}
