package cli_test

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/config"
	"hermes-sre/internal/history/fleet/fleettest"
	"hermes-sre/internal/host/hosttest"
)

func (s *shell) setFleetURL(url string) {
	s.t.Helper()
	secrets := filepath.Join(filepath.Dir(s.config), config.SecretsFileName)
	if err := os.WriteFile(secrets, []byte(config.FleetURLVariable+"="+url), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func TestAHostJoinsAndLeavesAFleet(t *testing.T) {
	s := newShell(t, shopSettings)
	s.run(1, "fleet status", "HERMES_SRE_FLEET_URL is not set")
	s.run(2, "fleet add web1;", "cannot name a host")
	f := fleettest.Empty(t)
	s.setFleetURL(f.AdminURL.Reveal())
	s.run(1, "fleet add web1", "hermes-sre fleet init")
	s.run(0, "fleet init", "was created")
	s.run(0, "fleet init", "up to date")
	s.run(0, "fleet status", "no host")
	s.run(1, "doctor", "hermes-sre fleet add web1")
	url := s.run(0, "fleet add web1")
	if !strings.HasPrefix(url, "postgres://hermes_web1_") || strings.Count(url, "\n") != 1 || strings.Contains(url, "admin") {
		t.Fatalf("add printed %q", url)
	}

	s.setFleetURL(url)
	s.run(0, "fleet status", "web1", "never seen")
	s.run(1, "fleet add web2", "the administrator's URL")
	s.run(2, "doctor --json", "takes this host's writes") // 2, since there is no Hermes
	s.Gateway.Kill()
	ctx, stop := context.WithCancel(t.Context())
	s.After(2*time.Minute, func() {
		defer stop()
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
			if status, _ := f.Admin.Status(ctx); len(status.Hosts) == 1 && status.Hosts[0].OpenCount == 1 {
				return
			}
		}
	})
	s.runUntil(ctx, 0, "watch", "INC-1 P0  detected")
	s.run(0, "fleet status", "1 open incident", "web1/INC-1")
	var status api.FleetStatus
	if err := json.Unmarshal([]byte(s.run(0, "fleet status --json")), &status); err != nil || status.Hosts[0].Open[0].Severity != "P0" {
		t.Fatal(status, err)
	}

	s.setFleetURL(f.AdminURL.Reveal())
	s.run(0, "fleet remove web1", "has left")
	s.run(1, "fleet remove web1", "not in the fleet")
	s.setFleetURL(url)
	s.run(1, "doctor", "password authentication failed")
}

func TestAFleetsDatabaseThatHangsDelaysNoFix(t *testing.T) {
	s := newShell(t, shopSettings)
	listener := hosttest.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	s.setFleetURL("postgres://web1:secret@" + listener.Addr().String() + "/fleet?connect_timeout=3600")
	ctx, stop := context.WithCancel(t.Context())
	s.After(time.Minute, s.Redis.Kill)
	s.After(4*time.Minute, stop)
	s.runUntil(ctx, 0, "watch --auto-remediate", "INC-1 P0  detected", "resolved")
	s.did("restart redis-server.service")
}
