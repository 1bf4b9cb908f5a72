package inspect

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/software/all"
)

// hidden is a value that no mask would recognise.
const hidden = "marmalade"

func newConfigRig(t *testing.T) *rig {
	r := newRig(t)
	r.from.Layouts = all.Programs.Facts().Layout
	r.WriteFile("/etc/nginx/nginx.conf", "# a comment, "+hidden+"\nhttp {\n  include /etc/nginx/conf.d/*;\n}\n", time.Hour)
	return r
}

func (r *rig) readConfig(query api.ConfigQuery, parts ...string) {
	r.t.Helper()
	shown := string(hosttest.Must(json.Marshal(hosttest.Must(r.ReadConfig(r.t.Context(), query))(r.t)))(r.t))
	if strings.Contains(shown, hidden) {
		r.t.Errorf("a secret is in %s", shown)
	}
	for _, part := range parts {
		if !strings.Contains(shown, part) {
			r.t.Errorf("%q is not in %s", part, shown)
		}
	}
}

func TestNoIncludeOrLinkShowsWhatIsNotAConfig(t *testing.T) {
	for file, text := range map[string]string{
		"/etc/shadow":              "root:" + hidden + ":19000:0:99999:7:::\n",
		"/etc/nginx/users":         "alice:$apr1$" + hidden + "\n",
		"/etc/nginx/.htpasswd":     "alice:" + hidden + "\n",
		"/etc/nginx/tls.conf":      "-----BEGIN PRIVATE KEY-----\n" + hidden + "\n-----END PRIVATE KEY-----\n",
		"/etc/nginx/site.key":      hidden,
		"/srv/shop/.env":           "colour=" + hidden + "\n",
		"/etc/nginx/settings":      "colour=" + hidden + "\n",
		"/etc/other/settings.conf": "COLOUR=" + hidden + "\n",
		"/root/notes":              hidden,
	} {
		for way, lead := range map[string]func(r *rig){
			"include":   func(r *rig) { r.WriteFile("/etc/nginx/conf.d/a.conf", "include "+file+";\n", 0) },
			"dots":      func(r *rig) { r.WriteFile("/etc/nginx/conf.d/a.conf", "include ../../.."+file+";\n", 0) },
			"link":      func(r *rig) { r.Link(file, "/etc/nginx/conf.d/a.conf") },
			"hard link": func(r *rig) { r.HardLink(file, "/etc/nginx/conf.d/a.conf") },
		} {
			t.Run(file+" by "+way, func(t *testing.T) {
				r := newConfigRig(t)
				r.Nginx.Set(func(unit *host.Unit) { unit.EnvironmentFiles = []string{"/etc/nginx/settings"} })
				r.WriteFile(file, text, 0)
				r.Chmod(file, 0o600)
				r.MakeDirectory("/etc/nginx/conf.d")
				lead(r)
				r.readConfig(api.ConfigQuery{Unit: "nginx"}, "3: include /etc/nginx/conf.d/*;", "withheld")
				same(t, kindOf(r.ReadConfig(t.Context(), api.ConfigQuery{File: file})), api.Forbidden)
			})
		}
	}
}

func TestAUsersConfigIsReadWithThatUsersRights(t *testing.T) {
	r := newConfigRig(t)
	r.WriteFile("/etc/private/app.conf", "colour "+hidden+";\n", 0)
	r.Chmod("/etc/private/app.conf", 0o600)
	r.WriteFile("/etc/nginx/conf.d/bob.conf", "include /etc/private/app.conf;\n", 0)
	r.Chown("/etc/nginx/conf.d/bob.conf", 1000)
	r.readConfig(api.ConfigQuery{Unit: "nginx"}, "1: include /etc/private/app.conf;")
}

func TestSecretsAndVariablesInAConfigAreMasked(t *testing.T) {
	r := newConfigRig(t)
	r.WriteFile("/etc/systemd/system/nginx.service.d/a.conf", "[Service]\nEnvironment=COLOUR="+hidden+"\nLimitNOFILE=64\n", 0)
	r.Nginx.Set(func(unit *host.Unit) { unit.UnitFiles = []string{"/etc/systemd/system/nginx.service.d/a.conf"} })
	r.WriteFile("/etc/nginx/conf.d/a.conf", strings.ReplaceAll(`proxy_set_header X-Api-Key @;
proxy_pass http://bob:@@127.0.0.1:8080/;
env[COLOUR] = @
SetEnv COLOUR @
environment:
- COLOUR=@
  SHADE: @
ports: 80
`, "@", hidden), 0)
	r.readConfig(api.ConfigQuery{Unit: "nginx"}, "LimitNOFILE=64", `"variables":["COLOUR"]`, "SHADE:", "8: ports: 80")
	found := hosttest.Must(r.ReadConfig(t.Context(), api.ConfigQuery{File: "/etc/nginx/conf.d/a.conf", Contains: hidden[:4]}))(t)
	same(t, len(found.Files[0].Lines), 0)
}

func TestOnlyTheConfigsOfKnownProgramsAreRead(t *testing.T) {
	r := newConfigRig(t)
	r.Run(sim.Spec{Name: "payroll"})
	r.WriteFile("/etc/payroll/payroll.conf", hidden, 0)
	r.WriteFile("/etc/gateway/gateway.conf", hidden, 0)
	r.readConfig(api.ConfigQuery{Unit: "gateway"}, "/etc/gateway/gateway.conf", "not one that hermes-sre knows")
	for query, want := range map[api.ConfigQuery]api.ProblemKind{
		{Unit: "payroll"}:                                           api.Forbidden,
		{File: "/etc/payroll/payroll.conf"}:                         api.Forbidden,
		{File: "/etc/missing.conf"}:                                 api.Forbidden,
		{Unit: "nginx", File: "/etc/nginx/../payroll/payroll.conf"}: api.Forbidden,
		{File: "nginx.conf"}:                                        api.BadRequest,
		{}:                                                          api.BadRequest,
		{Container: "web"}:                                          api.NotFound,
	} {
		same(t, kindOf(r.ReadConfig(t.Context(), query)), want)
	}
}

func TestAnApplicationsConfigIsShownAndItsDataIsNot(t *testing.T) {
	r := newConfigRig(t)
	shop := r.Install(sim.Spec{Name: "shop"})
	shop.Set(func(unit *host.Unit) {
		unit.Directory, unit.Commands = "/srv/shop", [][]string{{"/usr/bin/gunicorn", "-c", "gunicorn.conf.py", "app.py"}}
	})
	r.WriteFile("/srv/shop/gunicorn.conf.py", "timeout = 1\n", 0)
	r.WriteFile("/srv/shop/config.yaml", "port: 5433\n", 0)
	for _, name := range []string{"customers.json", "app.py", ".env"} {
		r.WriteFile("/srv/shop/"+name, hidden, 0)
	}
	r.readConfig(api.ConfigQuery{Unit: "shop"}, "1: timeout = 1", "1: port: 5433")
}

func TestAContainersConfigIsReadFromItsOwnFiles(t *testing.T) {
	r := newConfigRig(t)
	r.cfg.WatchedContainers = []string{"web"}
	inside := r.RunContainer(sim.ContainerSpec{Name: "web", Program: "nginx"}).Root()
	r.WriteFile("/etc/nginx/site.conf", hidden, 0)
	inside.WriteFile("/etc/nginx/nginx.conf", "include site.conf;\n", 0)
	inside.WriteFile("/etc/nginx/site.conf", "listen 81;\n", 0)
	r.readConfig(api.ConfigQuery{Container: "web"}, "1: listen 81;")
}

func TestAStockTableIsShownOnlyWhenAskedFor(t *testing.T) {
	r := newConfigRig(t)
	r.WriteFile("/etc/nginx/conf.d/a.conf", "include /etc/nginx/mime.types;\n", 0)
	r.WriteFile("/etc/nginx/mime.types", "types { text/css css; }\n", 0)
	if whole := asJSON(r.ReadConfig(t.Context(), api.ConfigQuery{Unit: "nginx"})); strings.Contains(whole, "text/css") {
		t.Errorf("the table is in %s", whole)
	}
	r.readConfig(api.ConfigQuery{Unit: "nginx"}, "a stock table")
	r.readConfig(api.ConfigQuery{File: "/etc/nginx/mime.types"}, "text/css")
	r.readConfig(api.ConfigQuery{Unit: "nginx", Contains: "css"}, "text/css")
}
