//go:build live

package live

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var hostsBooted atomic.Int32

// machine is a kind of test host.
type machine struct {
	script, release string
	// slowness multiplies every wait.
	slowness int
}

var container = machine{script: "testhost", release: "bookworm", slowness: 1}

func (m machine) allowing(wait time.Duration) time.Duration { return wait * time.Duration(m.slowness) }

func (m machine) isEmulated() bool { return m.script == "testvm" }

// Boot starts a host that has hermes-sre on its PATH and ends with the test.
// If the test fails, the incidents and the watchdog's journal are logged.
func Boot(t *testing.T) *Host {
	t.Helper()
	return container.boot(t)
}

func (m machine) boot(t *testing.T) *Host {
	t.Helper()
	binary, err := productBinary()
	if err != nil {
		t.Fatal(err)
	}
	h := m.newHost(t)
	h.Share(binary, "hermes-sre")
	h.up()
	t.Cleanup(func() {
		if t.Failed() {
			h.logWatchdog()
		}
	})
	return h
}

func bootWithoutProduct(t *testing.T) *Host {
	t.Helper()
	h := container.newHost(t)
	h.up()
	return h
}

func (m machine) newHost(t *testing.T) *Host {
	t.Helper()
	testhost, err := filepath.Abs("../" + m.script)
	if err != nil {
		t.Fatal(err)
	}
	h := &Host{
		Name: fmt.Sprintf("live%d-%d", os.Getpid(), hostsBooted.Add(1)),
		t:    t, machine: m, testhost: testhost, shared: t.TempDir(),
	}
	if err := os.Chmod(h.shared, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(h.shared, os.DirFS("../guest")); err != nil {
		t.Fatal(err)
	}
	h.use(drawNames())
	return h
}

func (h *Host) up() {
	h.t.Helper()
	h.downAfterTest()
	up := exec.Command(h.testhost, "up", h.Name, h.shared)
	up.Env = append(os.Environ(), "TESTHOST_RELEASE="+h.machine.release)
	if output, err := up.CombinedOutput(); err != nil {
		h.t.Fatalf("booting %s: %v\n%s", h.Name, err, output)
	}
	h.booted = true
}

// names are free names and ports, which Shell and the cases know as $A, $B, $C, $P, $Q and $R.
type names struct {
	A, B, C string
	P, Q, R int
}

func drawNames() names {
	ports := rand.Perm(10000)
	return names{A: randomName(), B: randomName(), C: randomName(), P: 20000 + ports[0], Q: 20000 + ports[1], R: 20000 + ports[2]}
}

func (h *Host) use(n names) {
	h.t.Helper()
	h.names = n
	h.share("names", fmt.Appendf(nil, "A=%s B=%s C=%s P=%d Q=%d R=%d\n", n.A, n.B, n.C, n.P, n.Q, n.R))
}

// downAfterTest leaves the job to a process that waits for a pipe to close,
// because a timeout or Ctrl-C ends the tests without running their cleanups.
func (h *Host) downAfterTest() {
	h.t.Helper()
	keeper := exec.Command("sh", "-c", `read -r _; exec "$0" down "$1"`, h.testhost, h.Name)
	keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := keeper.StdinPipe()
	if err != nil {
		h.t.Fatal(err)
	}
	if err := keeper.Start(); err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(func() {
		_ = pipe.Close()
		if err := keeper.Wait(); err != nil {
			h.t.Errorf("testhost down %s: %v", h.Name, err)
		}
	})
}

// randomName has no vowels, so it spells nothing that a pattern could match by chance.
func randomName() string {
	const letters = "bcdfgjmnqvwxz"
	name := make([]byte, 7)
	for i := range name {
		name[i] = letters[rand.IntN(len(letters))]
	}
	return string(name)
}
