//go:build live && long

package live

import (
	"context"
	"fmt"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"
)

// racer is an MCP session that is light enough to have twenty of, and that can be used outside the test's goroutine.
type racer struct{ *client.Client }

func newRacer(h *Host) racer {
	h.t.Helper()
	argv := h.Argv("hermes-sre", "mcp")
	session, err := client.NewStdioMCPClient(argv[0], nil, argv[1:]...)
	if err == nil {
		h.t.Cleanup(func() { _ = session.Close() })
		_, err = session.Initialize(h.t.Context(), mcp.InitializeRequest{})
	}
	if err != nil {
		h.t.Fatal(err)
	}
	return racer{session}
}

func (r racer) call(ctx context.Context, tool string, arguments map[string]string) (string, error) {
	result, err := r.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: arguments}})
	if err != nil {
		return "", fmt.Errorf("%s: %w", tool, err)
	}
	text := mcp.GetTextFromContent(result.Content[0])
	if result.IsError {
		return "", fmt.Errorf("%s answered with isError: %s", tool, text)
	}
	return text, nil
}

// fix reports whether it got as far as asking for the fix.
func (r racer) fix(ctx context.Context, unit string) (asked bool, err error) {
	diagnosis, err := r.call(ctx, "diagnose", map[string]string{"subject": unit})
	id := regexp.MustCompile(`INC-\d+`).FindString(diagnosis)
	if id == "" {
		return false, err
	}
	_, err = r.call(ctx, "apply_fix", map[string]string{"incident_id": id})
	return true, err
}

func TestTwentyClientsAndTheWatchdogFixOnce(t *testing.T) {
	for name, start := range map[string]func(*Host){"sharing the history": (*Host).StartWatchdog, "through the service": (*Host).InstallService} {
		t.Run(name, func(t *testing.T) {
			h := Boot(t)
			h.Configure(victimSettings)
			start(h)
			var racers []racer
			for range 20 {
				racers = append(racers, newRacer(h))
			}
			// The clients set off later each time, so that either side can win.
			for _, lead := range []time.Duration{0, time.Second, 1500 * time.Millisecond} {
				victim := fmt.Sprint(lead.Milliseconds())
				h.Shell("idle_service victim-" + victim + "; systemctl kill -s KILL victim-" + victim)
				time.Sleep(lead)
				var racing sync.WaitGroup
				asked := make(chan struct{}, len(racers))
				for _, r := range racers {
					racing.Go(func() {
						if did, err := r.fix(t.Context(), "victim-"+victim); err != nil {
							t.Error(err)
						} else if did {
							asked <- struct{}{}
						}
					})
				}
				racing.Wait()
				h.awaitAllEnded()
				fixes := h.fixedOnce(victim, h.Incidents()).Fixes
				if len(fixes) != 1 || fixes[0].Outcome != "verified" || lead == 0 && len(asked) < 2 {
					t.Errorf("%d clients asked, and the fixes are %+v; want several, and one verified fix", len(asked), fixes)
				}
				t.Logf("%d clients asked, and %s won", len(asked), fixes[0].RequestedBy)
			}
			h.databaseIsSound()
		})
	}
}
