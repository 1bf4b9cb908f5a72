//go:build live

// Package browser tests the dashboard in headless Chromium. Where that is missing, it needs root on Debian to install it.
package browser

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"hermes-sre/internal/host/hosttest"
)

// tab is one page of a browser of its own, driven by the DevTools protocol over a pipe.
type tab struct {
	t         *testing.T
	commands  *os.File
	answers   *bufio.Reader
	sent      int
	session   string
	downloads string
	// requests holds every address that the page asked for, and complaints its errors.
	requests, complaints []string
}

func findChromium(t *testing.T) string {
	if _, err := exec.LookPath("chromium"); err != nil {
		install := exec.Command("sh", "-c", "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends chromium")
		if output, err := install.CombinedOutput(); err != nil {
			t.Fatalf("installing Chromium: %v\n%s", err, output)
		}
	}
	return hosttest.Must(exec.LookPath("chromium"))(t)
}

func pipe(t *testing.T) (reader, writer *os.File) {
	reader, writer, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	return reader, writer
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTab(t *testing.T) *tab {
	flags := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + t.TempDir(), "--disable-gpu", "--hide-scrollbars", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // it does not start as root otherwise
	}
	theirCommands, commands := pipe(t)
	answers, theirAnswers := pipe(t)
	b := &tab{t: t, commands: commands, answers: bufio.NewReader(answers), downloads: t.TempDir()}
	browser := exec.Command(findChromium(t), flags...)
	browser.ExtraFiles, browser.SysProcAttr = []*os.File{theirCommands, theirAnswers}, &syscall.SysProcAttr{Setpgid: true}
	check(t, browser.Start())
	t.Cleanup(func() { _, _ = syscall.Kill(-browser.Process.Pid, syscall.SIGKILL), browser.Wait() })
	check(t, theirAnswers.Close())
	check(t, answers.SetReadDeadline(time.Now().Add(3*time.Minute)))

	var made struct{ TargetID, SessionID string }
	b.call(nil, "Browser.setDownloadBehavior", `{"behavior": "allow", "downloadPath": %q}`, b.downloads)
	b.call(&made, "Target.createTarget", `{"url": "about:blank"}`)
	b.call(&made, "Target.attachToTarget", `{"targetId": %q, "flatten": true}`, made.TargetID)
	b.session = made.SessionID
	for _, domain := range []string{"Network", "Runtime", "Log"} {
		b.call(nil, domain+".enable", "{}")
	}
	return b
}

// call sends a command, and notes the events that come before its answer.
func (b *tab) call(result any, method, params string, args ...any) {
	b.t.Helper()
	b.sent++
	_, err := fmt.Fprintf(b.commands, `{"id": %d, "sessionId": %q, "method": %q, "params": %s}`+"\x00", b.sent, b.session, method, fmt.Sprintf(params, args...))
	check(b.t, err)
	for {
		text := strings.TrimSuffix(hosttest.Must(b.answers.ReadString(0))(b.t), "\x00")
		var message struct {
			ID            int
			Method        string
			Result, Error json.RawMessage
			Params        struct{ Request struct{ URL string } }
		}
		check(b.t, json.Unmarshal([]byte(text), &message))
		switch {
		case message.Method == "Network.requestWillBeSent":
			b.requests = append(b.requests, message.Params.Request.URL)
		case message.Method == "Runtime.exceptionThrown", message.Method == "Log.entryAdded":
			b.complaints = append(b.complaints, text)
		case message.ID != b.sent:
		case message.Error != nil:
			b.t.Fatalf("%s: %s", method, message.Error)
		default:
			if result != nil {
				check(b.t, json.Unmarshal(message.Result, result))
			}
			return
		}
	}
}

// value evaluates JavaScript, in which one(selector) and all(selector) find elements.
func (b *tab) value(expression string) string {
	b.t.Helper()
	var answer struct {
		Result struct{ Value, Description string }
	}
	b.call(&answer, "Runtime.evaluate", `{"expression": %q}`,
		"{ const one = (s) => document.querySelector(s), all = (s) => [...document.querySelectorAll(s)]; String("+expression+") }")
	return answer.Result.Value + answer.Result.Description
}

// expect waits until the expression has the value.
func (b *tab) expect(expression string, want any) {
	b.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); b.value(expression) != fmt.Sprint(want); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("%s is %q, want %q; complaints: %q", expression, b.value(expression), fmt.Sprint(want), b.complaints)
		}
	}
}

func (b *tab) open(path string) {
	b.t.Helper()
	b.call(nil, "Page.navigate", `{"url": "about:blank"}`)
	b.call(nil, "Page.navigate", `{"url": %q}`, "file://"+path)
	b.expect(`document.readyState + " " + location.protocol`, "complete file:")
}

func (b *tab) screen(width, height int, scheme string) {
	b.call(nil, "Emulation.setDeviceMetricsOverride", `{"width": %d, "height": %d, "deviceScaleFactor": 1, "mobile": false}`, width, height)
	b.call(nil, "Emulation.setEmulatedMedia", `{"features": [{"name": "prefers-color-scheme", "value": %q}]}`, scheme)
}

// click uses the mouse, so it misses an element that is hidden or covered.
func (b *tab) click(selector string) {
	b.t.Helper()
	place := b.value(fmt.Sprintf(`((e) => { e.scrollIntoView({block: "center"}); const r = e.getBoundingClientRect();
		return '"x": ' + (r.x + r.width / 2) + ', "y": ' + (r.y + r.height / 2) })(one(%q))`, selector))
	if !strings.HasPrefix(place, `"x"`) {
		b.t.Fatalf("cannot click %s: %s", selector, place)
	}
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.call(nil, "Input.dispatchMouseEvent", `{"type": %q, %s, "button": "left", "clickCount": 1}`, kind, place)
	}
}

func (b *tab) press(keys ...string) {
	for _, key := range keys {
		code := map[string]int{"Tab": 9, "Enter": 13, "Escape": 27, "/": 191}[key]
		text := map[string]string{"Enter": "\r", "/": "/"}[key]
		b.call(nil, "Input.dispatchKeyEvent", `{"type": "keyDown", "key": %q, "windowsVirtualKeyCode": %d, "text": %q}`, key, code, text)
		b.call(nil, "Input.dispatchKeyEvent", `{"type": "keyUp", "key": %q, "windowsVirtualKeyCode": %d}`, key, code)
	}
}

func (b *tab) write(text string) { b.call(nil, "Input.insertText", `{"text": %q}`, text) }

// download waits for a file with the ending, and takes it.
func (b *tab) download(ending string) string {
	b.t.Helper()
	for range 1000 {
		if found, _ := filepath.Glob(filepath.Join(b.downloads, "*"+ending)); len(found) > 0 {
			if text := hosttest.Must(os.ReadFile(found[0]))(b.t); len(text) > 0 {
				check(b.t, os.Remove(found[0]))
				return string(text)
			}
		}
		time.Sleep(20 * time.Millisecond)
	}
	b.t.Fatal("nothing was downloaded")
	return ""
}

func (b *tab) screenshot(path string) {
	var shot struct{ Data []byte }
	b.call(&shot, "Page.captureScreenshot", "{}")
	check(b.t, os.WriteFile(path, shot.Data, 0o644))
}
