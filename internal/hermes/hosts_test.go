package hermes_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/hermes"
	"hermes-sre/internal/host/hosttest"
)

// fakeSSH puts a script on the PATH in place of ssh. The live tests have the real one.
func fakeSSH(t *testing.T, script string) {
	if err := os.WriteFile(filepath.Join(os.Getenv("PATH"), "ssh"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyAPlainNameIsAHost(t *testing.T) {
	for text, valid := range map[string]bool{
		"web1": true, "ops@web-1.example.com": true, "192.0.2.7": true,
		"": false, "-v": false, "ops@-v": false, "web1 web2": false, "web1;id": false, "web1:22": false, "web1\n": false, strings.Repeat("w", 64): false,
	} {
		if _, err := hermes.ParseRemote(text); (err == nil) != valid {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestHostsAreAddedKeptAndRemoved(t *testing.T) {
	h := newHome(t, "# mine\n")
	fakeSSH(t, "")
	add := func(remotes ...hermes.Remote) error {
		wanted := setup()
		wanted.Remotes = remotes
		_, err := h.Install(t.Context(), wanted, false)
		return err
	}
	for _, remotes := range [][]hermes.Remote{{"web-1", "root@db"}, {"ops@db"}, nil} {
		if err := add(remotes...); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := h.Forget([]hermes.Remote{"db", "typo"}, false); err == nil {
		t.Error("an unknown host was removed")
	}
	hosttest.Must(h.Forget([]hermes.Remote{"web-1"}, false))(t)
	config := h.read("config.yaml")
	if got := hosttest.Must(h.Remotes())(t); !slices.Equal(got, []hermes.Remote{"ops@db"}) || !strings.Contains(config, "HERMES_HOME") {
		t.Errorf("left %v and:\n%s", got, config)
	}
	hosttest.Must(h.Uninstall(t.Context(), false))(t)
	if strings.Contains(h.read("config.yaml"), "sre") {
		t.Error(h.read("config.yaml"))
	}
}

func TestAnInstallReplacesTheServerOfEachHost(t *testing.T) {
	const ssh = "{command: /usr/bin/ssh, args: [-T, -o, BatchMode=yes, --, %s]}"
	h := newHome(t, fmt.Sprintf("mcp_servers:\n  sre_web_1: "+ssh+"\n  sre_db: "+ssh+"\n  sre_mine: "+ssh+"\n",
		"ops@web-1, hermes-sre, mcp", "db, hermes-sre, mcp", "db, other"))
	record := `{"servers": {"sre_web_1": "/usr/bin/ssh"}, "hosts": {"sre_web_1": "ops@web-1"}}`
	if err := os.WriteFile(filepath.Join(h.Dir, "hermes-sre.json"), []byte(record), 0o600); err != nil {
		t.Fatal(err)
	}
	hosttest.Must(h.Install(t.Context(), setup(), false))(t)
	left := h.read("config.yaml") + h.read("hermes-sre.json")
	if strings.Contains(left, "sre_web_1") || strings.Contains(left, "sre_db") || !strings.Contains(left, "sre_mine") {
		t.Error(left)
	}
	t.Setenv("HERMES_HOME", h.Dir)
	if got := hosttest.Must(hermes.ServedRemotes())(t); !slices.Equal(got, []hermes.Remote{"db", "ops@web-1"}) {
		t.Errorf("the hosts are %v", got)
	}
	if again := hosttest.Must(h.Install(t.Context(), setup(), false))(t); again.Changed() {
		t.Errorf("a second install did %v", again.Steps)
	}
}

func TestAHostThatAnswersBadlyIsAnError(t *testing.T) {
	newHome(t, "")
	for script, want := range map[string]string{
		"echo 'Authorised use only' >&2; echo 'Permission denied (publickey).' >&2; exit 255": "Permission denied",
		`echo Welcome; echo '[{}]'`: "its login prints nothing",
		"echo '[]'":                 "not this program's",
		"exec /bin/sleep 60":        "no answer within",
	} {
		fakeSSH(t, script)
		if _, err := hermes.Ask[api.Gate](t.Context(), "web1", time.Second, "hermes", "gate"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", script, err)
		}
	}
}
