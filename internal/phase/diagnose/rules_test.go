package diagnose_test

import (
	"strings"
	"testing"
	"time"
)

func withRule(condition string) func(*rig) {
	return func(r *rig) {
		rule := "if (" + condition + ") { return 503; }"
		r.WriteFile("/etc/nginx/nginx.conf", "http { server { listen 80; "+rule+" location / { proxy_pass http://127.0.0.1:8080; } } }", 48*time.Hour)
		r.WriteFile("/srv/shop/deploying", "", 0)
		r.Nginx.FailRequests(503)
	}
}

func TestAMaintenanceFlagIsNamedAndNothingIsRestarted(t *testing.T) {
	explains(t, []fault{
		{name: "a file that exists", arrange: withRule("-f /srv/shop/deploying"), kind: "maintenance_flag", culprit: "nginx.service",
			says: "answers 503 by itself, by the rule at /etc/nginx/nginx.conf:1, since /srv/shop/deploying exists"},
		{name: "a file that is gone", arrange: withRule("!-e /srv/shop/live"), kind: "maintenance_flag", culprit: "nginx.service",
			says: "since /srv/shop/live is missing"},
	})
}

func TestARuleThatCannotBeJudgedClearsTheUpstreamOfCertainBlame(t *testing.T) {
	r := newRig(t)
	withRule("$closed")(r)
	r.Advance(2 * time.Second)
	got := show(r.explain().Findings)
	if strings.Contains(got, "gets errors from") || !strings.Contains(got, "by the rule at /etc/nginx/nginx.conf:1") {
		t.Errorf("got %s", got)
	}
}

func TestADataServersErrorGetsItsOwnRemedy(t *testing.T) {
	var stories []story
	for _, c := range []struct{ message, kind, remedy string }{
		{"ERROR: permission denied for table orders", "permission_denied", "GRANT the role"},
		{`ERROR: nextval: reached maximum value of sequence "orders_id_seq" (2147483647)`, "application_error", "ALTER SEQUENCE"},
		{"1142 SELECT command denied to user 'shop'@'localhost' for table 'orders'", "application_error", "SHOW GRANTS"},
		{"167 Out of range value for column 'id' at row 1", "application_error", "AUTO_INCREMENT"},
		{"Duplicate entry '2147483647' for key 'orders.PRIMARY'", "application_error", "AUTO_INCREMENT"},
		{"WRONGTYPE Operation against a key holding the wrong kind of value", "application_error", "RENAME"},
	} {
		line := relayedBy("/", "PHP Fatal error:  Uncaught Exception: "+c.message+" in /srv/blog/index.php:1")
		stories = append(stories, story{
			name: c.message, arrange: withBlog(func(_ *rig, b blog) { b.web.FailRequests(500, line) }),
			kind: c.kind, culprit: fpm, tells: []string{c.remedy}, omits: []string{"Fix the bug", "mode of the file"},
		})
	}
	tells(t, stories)
}
