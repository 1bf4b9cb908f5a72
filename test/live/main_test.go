//go:build live

// Package live tests the built program on disposable hosts with real systemd. See ../README.md.
package live

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// productBinary gives the path of a static hermes-sre. It builds on first use, so the cases' self-test needs no product.
var productBinary func() (string, error)

func TestMain(m *testing.M) {
	if os.Geteuid() != 0 {
		fmt.Fprintln(os.Stderr, "the live tests boot systemd containers, which needs root; run them again with sudo")
		os.Exit(1)
	}
	folder, err := os.MkdirTemp("", "hermes-sre-live")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	productBinary = sync.OnceValues(func() (string, error) { return buildProduct(folder) })
	m.Run()
}

func buildProduct(folder string) (string, error) {
	if given := os.Getenv("HERMES_SRE_BINARY"); given != "" {
		return given, nil
	}
	binary := filepath.Join(folder, "hermes-sre")
	// Stamping fails when root builds in a checkout that another user owns.
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "hermes-sre/mcp-server")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building hermes-sre: %w\n%s", err, output)
	}
	return binary, nil
}
