//go:build live

package live

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

const (
	clientFolder = "../mcpclient"
	// longestToolCall is what the tools promise.
	longestToolCall = 45 * time.Second
)

// MCPClient is a session of the official Python client with a server inside a host. Its methods fail the test.
type MCPClient struct {
	Tools []string

	t       *testing.T
	calls   io.Writer
	pipe    *os.File
	answers *json.Decoder
}

// ToolResult is the answer to a call.
type ToolResult struct {
	Text    string `json:"text"`
	IsError bool   `json:"is_error"`
}

// MCP runs `hermes-sre mcp` as the host's user, with any further flags, and connects to it until the test ends.
func (h *Host) MCP(flags ...string) *MCPClient {
	h.t.Helper()
	python, err := clientPython()
	if err != nil {
		h.t.Fatal(err)
	}
	server := h.Argv(append([]string{"/mnt/in/hermes-sre", "mcp"}, flags...)...)
	driver := exec.Command(python, append([]string{filepath.Join(clientFolder, "driver.py")}, server...)...)
	pipe, out, err := os.Pipe()
	if err != nil {
		h.t.Fatal(err)
	}
	driver.Stdout, driver.Stderr, driver.WaitDelay = out, h.t.Output(), 5*time.Second
	calls, err := driver.StdinPipe()
	if err == nil {
		err = driver.Start()
	}
	_ = out.Close()
	if err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(func() {
		_ = calls.Close()
		defer time.AfterFunc(10*time.Second, func() { _ = driver.Process.Kill() }).Stop()
		_, _ = driver.Wait(), pipe.Close()
	})
	client := &MCPClient{t: h.t, calls: calls, pipe: pipe, answers: json.NewDecoder(pipe)}
	client.receive("the list of tools", client)
	return client
}

// Try calls a tool with a JSON object of arguments, or "" for none.
func (c *MCPClient) Try(name, arguments string) ToolResult {
	c.t.Helper()
	call := struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments,omitempty"`
	}{name, json.RawMessage(arguments)}
	if err := json.NewEncoder(c.calls).Encode(call); err != nil {
		c.t.Fatalf("calling %s %s: %v", name, arguments, err)
	}
	var result ToolResult
	c.receive("the result of "+name, &result)
	c.t.Logf("%s %s\n%s", name, arguments, result.Text)
	return result
}

// Call is Try for an ordinary result whose text must match every pattern. It returns the text.
func (c *MCPClient) Call(name, arguments string, patterns ...string) string {
	c.t.Helper()
	result := c.Try(name, arguments)
	if result.IsError {
		c.t.Fatalf("%s answered with isError", name)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(result.Text) {
			c.t.Fatalf("the result of %s does not match /%s/", name, pattern)
		}
	}
	return result.Text
}

func (c *MCPClient) receive(what string, into any) {
	c.t.Helper()
	err := c.pipe.SetReadDeadline(time.Now().Add(longestToolCall))
	if err == nil {
		err = c.answers.Decode(into)
	}
	if err != nil {
		c.t.Fatalf("waiting for %s: %v", what, err)
	}
}

// clientPython installs the client once for each set of pins, and keeps it for later runs.
var clientPython = sync.OnceValues(func() (string, error) {
	requirements := filepath.Join(clientFolder, "requirements.txt")
	pins, err := os.ReadFile(requirements)
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	venv := filepath.Join(cache, "hermes-sre-tests", fmt.Sprintf("mcp-%.6x", sha256.Sum256(pins)))
	python, done := filepath.Join(venv, "bin", "python"), filepath.Join(venv, "installed")
	if err := os.MkdirAll(filepath.Dir(venv), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(venv + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(done); err == nil {
		return python, nil
	}
	for _, command := range [][]string{{"python3", "-m", "venv", "--clear", venv}, {python, "-m", "pip", "install", "-q", "-r", requirements}} {
		if output, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
			return "", fmt.Errorf("installing the MCP client, which needs Python 3.11 with venv: %w\n%s", err, output)
		}
	}
	return python, os.WriteFile(done, nil, 0o644)
})
