//go:build live

package live

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

const secretsPath = "/etc/hermes-sre/secrets.env"

// webhookPage is the body of the generic webhook.
type webhookPage struct {
	Event, Title, Message string
}

// startReceiver runs a stand-in for a chat service on port R.
func (h *Host) startReceiver() {
	h.t.Helper()
	h.startReceiverOn(h.R)
}

func (h *Host) startReceiverOn(port int) {
	h.t.Helper()
	h.Shell(fmt.Sprintf(`touch /run/received{,-at}; systemd-run -q -u receiver python3 /mnt/in/receiver.py %d
await bash -c "ss -Hltn sport %[1]d | grep -q ."`, port))
}

func received[T any](h *Host) (bodies []T) {
	h.t.Helper()
	for line := range strings.Lines(h.Must("cat", "/run/received")) {
		var body T
		if err := json.Unmarshal([]byte(line), &body); err != nil {
			h.t.Fatalf("%v in %s", err, line)
		}
		bodies = append(bodies, body)
	}
	return bodies
}

// pagesAbout lists the events that were delivered with a word in the title.
func (h *Host) pagesAbout(word string) (events []string) {
	h.t.Helper()
	for _, page := range received[webhookPage](h) {
		if strings.Contains(page.Title, word) {
			events = append(events, page.Event)
		}
	}
	return events
}

func (h *Host) awaitPage(word, event string) {
	h.t.Helper()
	h.Await(fmt.Sprintf("a page that says %s about %s", event, word), 40*time.Second, func() bool { return slices.Contains(h.pagesAbout(word), event) })
}

// bootWithWebhook runs the hardened service, which watches $A and pages port R.
func bootWithWebhook(t *testing.T, setUp, settings string) *Host {
	t.Helper()
	h := Boot(t)
	h.Shell(`service $A <<<'serve('$P')'` + "\n" + setUp)
	h.WriteFile(secretsPath, fmt.Sprintf("GENERIC_WEBHOOK_URL=http://127.0.0.1:%d/hunter22\n", h.R), 0o600)
	h.Configure(fmt.Sprintf("watched_services: [%s]\n%s", h.A, settings))
	h.InstallService()
	return h
}

func TestNoPageIsLostToAFullDiskOrAKill(t *testing.T) {
	t.Parallel()
	h := bootWithWebhook(t, `volume /var/lib/hermes-sre size=4m,mode=711`, "")

	// The receiver is down while a whole incident comes and goes, and the watchdog is killed.
	h.Shell(`systemctl kill -s KILL $A`)
	h.AwaitIncident("escalated", 30*time.Second)
	h.Shell(`systemctl start $A`)
	h.AwaitIncident("resolved", 30*time.Second)
	h.Shell(`systemctl kill -s KILL hermes-sre; sleep 1; await systemctl is-active -q hermes-sre`)
	h.startReceiver()
	h.awaitPage(h.A, "resolved")
	if got := h.pagesAbout(h.A); !slices.Equal(got, []string{"opened", "resolved"}) {
		t.Errorf("after the kill: %v", got)
	}

	h.Shell(`fill /var/lib/hermes-sre/ballast 8`)
	h.awaitPage("/var/lib/hermes-sre", "opened")

	// The same again, now that only the runtime folder can keep the outbox.
	h.Shell(`fill /var/lib/hermes-sre/more 8; systemctl stop receiver; : >/run/received; systemctl kill -s KILL $A`)
	h.Await("the outbox to reach /run", 30*time.Second, func() bool {
		return h.Holds(`grep -Eq "\"title\":\"P1 [^\"]*$A has failed" /run/hermes-sre/*/outbox.json`)
	})
	h.Shell(`systemctl kill -s KILL hermes-sre; sleep 1; await systemctl is-active -q hermes-sre`)
	h.startReceiver()
	h.awaitPage(h.A, "opened")
	if again := h.pagesAbout("/var/lib/hermes-sre"); len(again) > 0 {
		t.Errorf("the full disk was paged again: %v", again)
	}
	if h.Holds(`journalctl -u hermes-sre | grep -q hunter22 || grep -rq hunter22 /var/lib/hermes-sre /run/hermes-sre`) {
		t.Error("the webhook's address reached a log or a state file")
	}
}

func TestAFailedUnitIsPagedBetweenPolls(t *testing.T) {
	t.Parallel()
	h := bootWithWebhook(t, `service $B Restart=always RestartSec=1 <<<'serve('$Q')'`, "poll_interval_seconds: 3600")
	h.startReceiver()
	// A subscription must outlast this, which every upgrade of systemd does.
	h.Shell(`systemctl daemon-reexec; sleep 3; systemctl kill -s KILL $B $A`)
	killed := time.Now()
	h.awaitPage(h.A, "opened")
	pages := slices.DeleteFunc(received[webhookPage](h), func(page webhookPage) bool { return strings.Contains(page.Title, "CPU") })
	t.Logf("paged %s after the kill; the next poll is an hour away", time.Since(killed).Round(100*time.Millisecond))
	if len(pages) != 1 || !strings.Contains(pages[0].Message, "SIGKILL") {
		t.Errorf("a unit that systemd restarts is no incident, and the other has a cause: %+v", pages)
	}

	h.Shell(`echo SLACK_WEBHOOK_URL=http://127.0.0.1:$R/ >>` + secretsPath + `; systemctl reload hermes-sre`)
	h.Await("a channel that a reload adds to hear of the open incident", 20*time.Second, func() bool { return h.Holds(`grep -q "$A.*plain_text" /run/received`) })
	if got := h.pagesAbout(h.A); len(got) != 1 || !h.WatchdogAlive() {
		t.Errorf("after the reload: %v", got)
	}
}
