//go:build live

package live

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestLinuxHost runs the live tests of internal/host/linux, which change the machine that they run on.
func TestLinuxHost(t *testing.T) {
	t.Parallel()
	h := bootWithoutProduct(t)
	h.passesLinuxTests("^TestLive", "TestLiveContract")
}

// passesLinuxTests runs those tests of internal/host/linux inside that match a pattern, of which one is named.
func (h *Host) passesLinuxTests(pattern, named string) {
	t := h.t
	binary := filepath.Join(t.TempDir(), "linux.test")
	build := exec.Command("go", "test", "-c", "-buildvcs=false", "-tags", "live", "-o", binary, "hermes-sre/internal/host/linux")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the tests: %v\n%s", err, output)
	}
	h.Share(binary, "linux.test")
	output := h.Must("env", "HERMES_SRE_TESTHOST=1", "linux.test", "-test.v", "-test.run="+pattern)
	if !strings.Contains(output, "--- PASS: "+named) || strings.Contains(output, "--- SKIP") {
		t.Errorf("not every test ran:\n%s", output)
	}
}
