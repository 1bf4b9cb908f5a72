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
	t          *testing.T
	commands   *os.File
	answerPipe *os.File
	answers    *bufio.Reader
	sent       int
	session    string
	downloads  string
	// page is the file that was last opened. With touch set, a click is a tap.
	page      string
	touch     bool
	touchedAt time.Time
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
		"--disable-smooth-scrolling",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // it does not start as root otherwise
	}
	theirCommands, commands := pipe(t)
	answers, theirAnswers := pipe(t)
	b := &tab{
		t: t, commands: commands, answerPipe: answers, answers: bufio.NewReader(answers), downloads: t.TempDir(), touchedAt: time.Now(),
	}
	browser := exec.Command(findChromium(t), flags...)
	browser.ExtraFiles, browser.SysProcAttr = []*os.File{theirCommands, theirAnswers}, &syscall.SysProcAttr{Setpgid: true}
	check(t, browser.Start())
	t.Cleanup(func() { _, _ = syscall.Kill(-browser.Process.Pid, syscall.SIGKILL), browser.Wait() })
	check(t, theirAnswers.Close())

	var made struct{ TargetID, SessionID string }
	b.call(nil, "Browser.setDownloadBehavior", `{"behavior": "allow", "downloadPath": %q}`, b.downloads)
	b.call(&made, "Target.createTarget", `{"url": "about:blank"}`)
	b.call(&made, "Target.attachToTarget", `{"targetId": %q, "flatten": true}`, made.TargetID)
	b.session = made.SessionID
	for _, domain := range []string{"Network", "Runtime", "Log", "Page"} {
		b.call(nil, domain+".enable", "{}")
	}
	// Each page loads at the simulated machine's time.
	b.call(nil, "Page.addScriptToEvaluateOnNewDocument", `{"source": "Date.now = () => %d + performance.now()"}`, now().UnixMilli())
	return b
}

// call sends a command, and notes the events that come before its answer.
func (b *tab) call(result any, method, params string, args ...any) {
	b.t.Helper()
	b.sent++
	check(b.t, b.answerPipe.SetReadDeadline(time.Now().Add(2*time.Minute)))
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
		case message.Error != nil && method == "Runtime.evaluate":
			return // The document is being replaced, and expect asks again.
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
	for deadline := time.Now().Add(time.Minute); b.value(expression) != fmt.Sprint(want); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("%s is %q, want %q; complaints: %q", expression, b.value(expression), fmt.Sprint(want), b.complaints)
		}
	}
}

// open loads the file, with nothing before it in the tab's history.
func (b *tab) open(path string) {
	b.t.Helper()
	b.page = path
	b.visit("about:blank")
	b.visit("file://" + path)
	b.call(nil, "Page.resetNavigationHistory", "{}")
}

func (b *tab) visit(address string) { b.load("Page.navigate", fmt.Sprintf(`{"url": %q}`, address)) }
func (b *tab) reload()              { b.load("Page.reload", "{}") }

// load sends a command that replaces the document, and waits for the new one.
func (b *tab) load(method, params string) {
	b.t.Helper()
	old := b.value("performance.timeOrigin")
	b.call(nil, method, "%s", params)
	b.expect(`document.readyState === "complete" && performance.timeOrigin !== `+old, true)
}

func (b *tab) back()    { b.travel(-1) }
func (b *tab) forward() { b.travel(1) }

// travel presses the browser's own Back or Forward.
func (b *tab) travel(steps int) {
	b.t.Helper()
	var history struct {
		CurrentIndex int
		Entries      []struct{ ID int }
	}
	b.call(&history, "Page.getNavigationHistory", "{}")
	to := history.CurrentIndex + steps
	if to < 0 || to >= len(history.Entries) {
		b.t.Fatalf("the history has no entry %d, so this would leave the page", to)
	}
	b.call(nil, "Page.navigateToHistoryEntry", `{"entryId": %d}`, history.Entries[to].ID)
	b.expect(`document.readyState + " " + navigation.currentEntry?.index`, fmt.Sprint("complete ", to))
}

func (b *tab) screen(width, height int, scheme string) {
	b.touch = width < 500
	b.call(nil, "Emulation.setDeviceMetricsOverride", `{"width": %d, "height": %d, "deviceScaleFactor": 1, "mobile": %t}`,
		width, height, b.touch)
	b.call(nil, "Emulation.setTouchEmulationEnabled", `{"enabled": %t}`, b.touch)
	b.call(nil, "Emulation.setEmulatedMedia", `{"features": [{"name": "prefers-color-scheme", "value": %q}]}`, scheme)
}

func (b *tab) phone() { b.screen(375, 667, "light") }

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
