package hermes

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/text/lazyregexp"
)

const defaultBriefing = "0 8 * * *"

var chatTarget = lazyregexp.New(`^[a-z]\w*(:[^\s,\pC]+)?$`)

// IsChat reports whether a target names one chat, and so suits both a cron job and `hermes send`.
func IsChat(target string) bool {
	return chatTarget.MatchString(target) && !slices.Contains([]string{"local", "all", defaultDelivery}, target)
}

// GoOnCall is Install with both jobs. What wanted leaves out stays as it is, or gets a default.
// It returns the chat for pages: the one wanted, else pagedTo, else that of a job, else the only home channel.
func (h Home) GoOnCall(ctx context.Context, wanted Setup, pagedTo string, dryRun bool) (result Result, chat string, err error) {
	jobs, err := h.ownJobs()
	if err != nil {
		return Result{}, "", err
	}
	chat = cmp.Or(wanted.Deliver, pagedTo)
	for _, j := range jobs {
		if j.is(briefingName) {
			wanted.Briefing = cmp.Or(wanted.Briefing, j.Schedule)
		}
		if IsChat(string(j.Deliver)) {
			chat = cmp.Or(chat, string(j.Deliver))
		}
	}
	if channels := slices.Compact(slices.Sorted(slices.Values(h.homeChannels()))); len(channels) == 1 {
		chat = cmp.Or(chat, channels[0])
	}
	if len(jobs) == 0 {
		wanted.Deliver = chat
	}
	wanted.Hourly, wanted.Briefing = true, cmp.Or(wanted.Briefing, defaultBriefing)
	result, err = h.Install(ctx, wanted, dryRun)
	return result, chat, err
}

// Gateway is the gateway that serves a profile. Its PID is zero if none is seen to run.
type Gateway struct {
	PID int `json:"pid"`
	// Ready is set once it has finished starting.
	Ready bool `json:"ready"`
	// Outdated is set if it started before the last install, or before the program of its MCP server was replaced.
	Outdated bool `json:"outdated"`
}

// Gateway looks at the gateway, whose MCP server is the program at that path.
func (h Home) Gateway(ctx context.Context, machine host.Processes, program string) Gateway {
	processes, _ := machine.Processes(ctx) // with no process table, no gateway is seen
	found := (&examination{Home: h, release: h.release()}).servingGateway(machine, processes)
	isNewer := func(path string) bool {
		info, err := os.Stat(path)
		// A process's start is known only to the second.
		return err == nil && info.ModTime().After(found.gateway.Started.Add(time.Second)) && info.ModTime().Before(time.Now())
	}
	return Gateway{
		PID:      found.gateway.PID,
		Ready:    found.state.PID == found.gateway.PID && found.state.State == "running",
		Outdated: isNewer(h.path(recordFile)) || isNewer(program),
	}
}
