//go:build live && long

package live

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

const oldVersion, newVersion = "0.9.0", "1.0.0"

// outside runs bash on this machine, at the top of the repository.
func outside(t *testing.T, script string, arguments ...string) string {
	t.Helper()
	command := exec.Command("bash", append([]string{"-euc", script, "bash"}, arguments...)...)
	command.Dir, command.Stderr = "../..", t.Output()
	output, err := command.Output()
	if err != nil {
		t.Fatalf("`%s`: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// installation is a way to get hermes-sre, as docs/install.md gives it. In its scripts, $version is the release to take.
type installation struct {
	// asRoot and asAgent are taken in that order, for the first install and again for an upgrade.
	asRoot, asAgent string
	program         string
	// The .deb's own scripts bring the service up to date, and remove it.
	keepsService bool
	// The uninstall is taken in the other order.
	undoAsAgent, undoAsRoot string
}

const schedule = " --hourly --briefing 08:00 --deliver ntfy"

func TestRelease(t *testing.T) {
	dist := t.TempDir()
	outside(t, `DIST=$1 .ci/release $2; DIST=$1 ARCHITECTURES=$4 .ci/release $3`, dist, newVersion, oldVersion, runtime.GOARCH)
	name := "/mnt/in/hermes-sre_${version}_linux_" + runtime.GOARCH

	t.Run("files", func(t *testing.T) {
		for architecture, machine := range map[string]string{"amd64": "62", "arm64": "183"} {
			said := outside(t, `cd "$1"; sha256sum --check "hermes-sre_$2_checksums.txt"; name=hermes-sre_$2_linux_$3
unpacked=$4; tar -xf "$name.tar.gz" -C "$unpacked" --strip-components=1; dpkg-deb --extract "$name.deb" "$unpacked"; dpkg-deb --field "$name.deb"
cd "$unpacked"; cmp hermes-sre usr/bin/hermes-sre; go version -m hermes-sre; echo "machine $(od -An -j18 -N1 -tu1 hermes-sre | tr -d ' ')"
bash -n completions/hermes-sre.bash; ls man/* completions/*; zcat usr/share/man/man1/hermes-sre.1.gz`, dist, newVersion, architecture, t.TempDir())
			for _, part := range []string{
				"_" + architecture + ".deb: OK", "_" + architecture + ".tar.gz: OK", "Architecture: " + architecture, "Version: " + newVersion,
				"CGO_ENABLED=0", "machine " + machine, "man/hermes-sre.1.gz", "hermes-sre.zsh", "hermes-sre.fish", ".SH COMMANDS",
			} {
				if !strings.Contains(said, part) {
					t.Errorf("the release for %s lacks %q", architecture, part)
				}
			}
		}
	})
	for way, how := range map[string]installation{
		"archive": {
			asAgent: "cd; tar -xf " + name + ".tar.gz; hermes-sre_${version}_*/install.sh" + schedule,
			program: "/home/agent/.local/bin/hermes-sre", undoAsAgent: "~/hermes-sre_${version}_*/install.sh --uninstall",
			undoAsRoot: "hermes-sre service uninstall --yes",
		},
		"deb": {
			asRoot: "dpkg -i " + name + ".deb", asAgent: "hermes-sre hermes install" + schedule,
			program: "/usr/bin/hermes-sre", keepsService: true, undoAsAgent: "hermes-sre hermes uninstall", undoAsRoot: "dpkg -r hermes-sre",
		},
	} {
		t.Run(way, func(t *testing.T) {
			h := bootFresh(t)
			outside(t, `cp "$1"/* "$2"`, dist, h.shared)
			agent := h.AddHermes()
			how.install(agent, oldVersion)
			how.goOnCall(agent)
			upgrade(agent, how)
			uninstall(agent, how)
		})
	}
}

// The guest has no network, so it is lent this machine's Go, with its modules and its build cache.
// That cache fits in another place only with -trimpath.
func TestInstallFromAClone(t *testing.T) {
	h := bootFresh(t)
	outside(t, `git clone -q "file://$PWD" "$1/clone"
CGO_ENABLED=0 go build -trimpath -o /dev/null ./mcp-server
for folder in GOROOT GOMODCACHE GOCACHE; do
  from=$(go env $folder); cp -al "$from/." "$1/$folder" 2>/dev/null || cp -anT "$from" "$1/$folder"
done`, h.shared)
	agent := h.AddHermes()
	h.Must("ln", "-s", "/mnt/in/GOROOT/bin/go", "/usr/local/bin/go")
	// A build can take longer than one command may.
	agent.Shell(`cd; (cp -r /mnt/in/clone hermes-sre && cp -rs /mnt/in/GOCACHE cache &&
GOFLAGS=-trimpath GOCACHE=~/cache GOMODCACHE=/mnt/in/GOMODCACHE GOPROXY=off GOTOOLCHAIN=local hermes-sre/install.sh` + schedule + ` &&
echo "ended well" || echo "ended badly") </dev/null >install.log 2>&1 &`)
	h.Await("install.sh", 20*time.Minute, func() bool {
		time.Sleep(2 * time.Second)
		return agent.Holds("grep -q '^ended ' ~/install.log")
	})
	agent.says(true, "Building hermes-sre.*ended well", "cat ~/install.log")
	installation{program: "/home/agent/.local/bin/hermes-sre"}.goOnCall(agent)
}

func bootFresh(t *testing.T) *Host {
	h := bootWithoutProduct(t)
	t.Cleanup(func() {
		if t.Failed() {
			h.logWatchdog()
		}
	})
	h.Shell(`site "listen $P; return 200;"; ! command -v hermes-sre`)
	return h
}

func (how installation) install(agent *Hermes, version string) {
	agent.As("").Shell("version=" + version + "\n" + how.asRoot)
	agent.Shell("version=" + version + "\n" + how.asAgent)
}

// goOnCall ends with a watchdog that has found a fault, and an hourly job that hands it to the model.
func (how installation) goOnCall(agent *Hermes) {
	root := agent.As("")
	root.Shell(how.program + " init; " + how.program + " service install --hermes-user agent --yes; grep -q nginx " + ConfigPath)
	root.startReceiver()
	root.WriteFile(secretsPath, fmt.Sprintf("GENERIC_WEBHOOK_URL=http://127.0.0.1:%d/\n", root.R), 0o600)
	root.Configure(fmt.Sprintf(`auto_remediate: false
hermes: {user: agent}
watched_services: [nginx]
remediation_allowlist: {restart_services: [nginx], block_addresses: [192.0.2.0/24]}
probes: [{url: "http://127.0.0.1:%d/"}]`, root.P))
	root.Shell(`hermes-sre service install --yes; hermes-sre hermes install; hermes-sre silence cpu --for 1h`)
	agent.StartGateway()

	root.Shell(`systemctl kill -s KILL nginx`)
	root.AwaitIncident("awaiting_approval", time.Minute)
	agent.Model.Play(func() { agent.RunJob("sre-hourly") },
		turn{after: `incident=INC-\d+ .*category=service`, tool: sre("apply_fix"), text: theIncident},
		turn{after: "waits for approval", text: `Reply "approve $ID" to run it.`})
	agent.Chat.Await(`approve INC-\d+`)
}

func upgrade(agent *Hermes, how installation) {
	t, root := agent.t, agent.As("")
	waiting, jobs := root.AwaitIncident("awaiting_approval", time.Second), agent.Jobs()
	// The server entry names whichever copy of the program last ran `hermes install`.
	const kept = "hermes-sre silence list --json; cat " + ConfigPath + " " + secretsPath + "; grep -v command: " + hermesHome + "/config.yaml"
	before := root.Shell("remember hermes-gateway; " + kept)

	how.install(agent, newVersion)
	if !how.keepsService {
		root.Must(how.program, "service", "install", "--yes")
	}
	root.says(true, `version `+newVersion+` \(commit `+outside(t, "git rev-parse --short=12 HEAD"), `"/proc/$(systemctl show -P MainPID hermes-sre)/exe" --version`)
	if after := root.Shell("untouched hermes-gateway; " + kept); after != before || !slices.Equal(jobs, agent.Jobs()) {
		t.Errorf("the upgrade changed the jobs %v to %v, or\n%s\nto\n%s", jobs, agent.Jobs(), before, after)
	}
	agent.Ask("Is anything waiting?",
		turn{tool: sre("get_incident"), text: fmt.Sprintf(`{"incident_id": %q}`, waiting.ID)},
		turn{after: "waits for approval", text: "One fix waits."})
	root.Must("hermes-sre", "approve", waiting.ID)
	root.awaitPage(waiting.ID+":", "resolved")
	fixed := root.AwaitIncident("resolved", time.Minute)
	if pages := root.pagesAbout(waiting.ID + ":"); fixed.ID != waiting.ID || len(fixed.Fixes) != 1 || !slices.Equal(pages, []string{"opened", "resolved"}) {
		t.Errorf("want the one request carried through, and each page once; got %+v and %v", fixed, pages)
	}
}

func uninstall(agent *Hermes, how installation) {
	t, root := agent.t, agent.As("")
	// A block makes the firewall table, and only an address with an open connection can be blocked.
	root.Shell(`neighbour clients 192.0.2.7; service "$A" <<<"serve($Q, host='192.0.2.1')"; await answers "192.0.2.1:$Q"
stray ip netns exec clients bash -c "exec 3<>/dev/tcp/192.0.2.1/$Q; sleep 600"
nft add table inet theirs; systemctl kill -s KILL nginx`)
	open := root.AwaitIncident("awaiting_approval", time.Minute)
	root.Shell("hermes-sre deny " + open.ID)
	session := newRacer(root)
	if _, err := session.call(t.Context(), "apply_fix", map[string]string{"incident_id": open.ID, "action": "block_address", "target": "192.0.2.7"}); err != nil {
		t.Fatal(err)
	}
	root.Shell("hermes-sre approve " + open.ID + " & await nft list table inet hermes_sre 2>/dev/null; systemctl start nginx; wait")

	agent.Shell("version=" + newVersion + "\n" + how.undoAsAgent)
	root.Shell(how.undoAsRoot)
	left := root.Shell(`cd ` + hermesHome + `; find skills scripts /home/agent/.local/bin /usr/local /usr/bin /usr/share/man /etc/systemd -name '*hermes-sre*' -o -name 'sre-*' 2>/dev/null || true
grep sre config.yaml || true; systemctl list-units --all --no-legend 'hermes-sre*'; nft list tables`)
	if left != "table inet theirs\n" || len(agent.Jobs()) > 0 {
		t.Errorf("the uninstall must leave only another's firewall table, and left %v and:\n%s", agent.Jobs(), left)
	}
	archive := filepath.Join("/mnt/in", "hermes-sre_"+newVersion+"_linux_"+runtime.GOARCH+".tar.gz")
	root.says(true, open.ID+".*resolved", "cd; tar -xf "+archive+" --strip-components=1; ./hermes-sre history list")
}
