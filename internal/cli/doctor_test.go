package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"hermes-sre/internal/api"
	"hermes-sre/internal/host/sim"
)

func TestDoctorChecksItself(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HERMES_HOME", "")
	s := newSerialShell(t, shopSettings+"hermes: {home: "+home+", ignore: [hard_stop_off, server_missing, skills_missing, channel, root_anyway]}\n")
	s.run(0, "doctor", "all is well", "Accepted by hermes.ignore", "the 2 targets on the allow-list")

	t.Setenv("HERMES_HOME", filepath.Join(home, "elsewhere"))
	s.run(2, "doctor", "there is no Hermes in "+home+"/elsewhere")
	t.Setenv("HERMES_HOME", "")

	s.Set(func(f *sim.Facts) { f.Unprivileged = true })
	var found api.Checkup
	if err := json.Unmarshal([]byte(s.run(1, "doctor --json", "restart_service nginx could not be carried out", "journal cannot be read", "root, which the fixes need, was there")), &found); err != nil {
		t.Fatal(err)
	}
	if found.Status != api.Unhealthy || found.HermesHome != home {
		t.Errorf("got %+v", found)
	}

	s.Set(func(f *sim.Facts) { f.Unprivileged = false })
	write := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(filepath.Join(home, "state.db"), "not a database, though long enough to be taken for the header of one")
	s.run(2, "doctor", "as far as could be seen", "cannot read "+home)

	write(s.config, "state_dir: "+s.stateDir+"\nremediation_allowlist: {restart_services: [ngnix]}\nhermes: {home: "+home+"}")
	s.run(1, "doctor", `did you mean "nginx"`, "there is no unit ngnix.service", "hard_stop_enabled is off", "no channel")
	write(s.config, "state_dir: "+s.stateDir+"\nalerts_port: 9878\nhermes: {home: "+home+"}")
	s.run(1, "doctor", "alerts_port needs a token")
	write(s.config, "hermes: {ignore: [hard_stop]}")
	s.run(1, "doctor", "hermes.ignore", "--validate-config")
	s.service = filepath.Join(home, "no.sock")
	s.run(1, "doctor", "systemctl status hermes-sre")
}

func TestDoctorFindsAFixOnAPlatformThatNobodyWatches(t *testing.T) {
	s := newSerialShell(t, "watched_services: []\nremediation_allowlist: {restart_containers: [shop]}\nhermes: {home: "+t.TempDir()+"}\n")
	t.Setenv("HERMES_HOME", "")
	s.run(1, "doctor", "restart_container shop could not be carried out: nothing on docker is watched")
}

func TestDoctorDoesNotTakeTheDashboardsDirectoryForAHermes(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("HERMES_HOME", "")
	s := newSerialShell(t, shopSettings)
	s.run(0, "dashboard", ".hermes/dashboard.html")
	s.run(0, "doctor", "No Hermes was found")
}
