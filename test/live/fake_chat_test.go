//go:build live

package live

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"testing"
	"time"
)

// fakeChat stands in for an ntfy server, the simplest chat service that Hermes's gateway speaks in both directions.
type fakeChat struct {
	t                  *testing.T
	toHermes, toPerson chan string
}

func newFakeChat(t *testing.T) *fakeChat {
	return &fakeChat{t: t, toHermes: make(chan string), toPerson: make(chan string, 100)}
}

// Say sends a person's message, as soon as the gateway listens.
func (c *fakeChat) Say(text string) {
	c.t.Helper()
	select {
	case c.toHermes <- text:
	case <-time.After(commandTimeout):
		c.t.Fatal("the gateway does not listen to the chat")
	}
}

// Await returns the next message from Hermes that matches, and drops those before it.
func (c *fakeChat) Await(pattern string) string {
	c.t.Helper()
	for timeout := time.After(commandTimeout); ; {
		select {
		case text := <-c.toPerson:
			c.t.Logf("Hermes wrote:\n%s", text)
			if regexp.MustCompile("(?s)" + pattern).MatchString(text) {
				return text
			}
		case <-timeout:
			c.t.Fatalf("no message in the chat matched /%s/", pattern)
		}
	}
}

func (c *fakeChat) subscribe(w http.ResponseWriter, r *http.Request) {
	for event := `{"event":"open"}`; ; {
		fmt.Fprintln(w, event)
		_ = http.NewResponseController(w).Flush()
		select {
		case text := <-c.toHermes:
			event = fmt.Sprintf(`{"event":"message","message":%q}`, text)
		case <-time.After(30 * time.Second):
			event = `{"event":"keepalive"}`
		case <-r.Context().Done():
			return
		}
	}
}

func (c *fakeChat) publish(w http.ResponseWriter, r *http.Request) {
	text, _ := io.ReadAll(r.Body)
	c.toPerson <- string(text)
	fmt.Fprint(w, "{}")
}
