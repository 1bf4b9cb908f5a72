package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"hermes-sre/internal/api"
	"hermes-sre/internal/hermes"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/redact"
)

const (
	hostsAtOnce = 16
	// remoteTimeout is for connecting, and one request to the engine.
	remoteTimeout = time.Minute
	// unknownHosts stands for the other hosts when their list cannot be read.
	unknownHosts = "other-hosts"
)

// otherHosts are those that one Hermes profile reaches over ssh.
type otherHosts struct {
	profile *string
	// local leaves them out. A host that is asked over ssh is told so, or two hosts could ask each other for ever.
	local bool
}

func (o *otherHosts) register(command *cobra.Command) {
	command.Flags().BoolVar(&o.local, "local", false, "leave out the hosts that were installed with --host")
}

// remotes is empty where this account has no Hermes.
func (o *otherHosts) remotes() ([]hermes.Remote, error) {
	home, err := hermes.FindHome(*o.profile)
	switch {
	case o.local || (err != nil && *o.profile == ""):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return home.Remotes()
}

func parseRemotes(texts []string) (remotes []hermes.Remote, err error) {
	for _, text := range texts {
		remote, err := hermes.ParseRemote(text)
		if err != nil {
			return nil, exit{exitUsage, fmt.Errorf("--host: %w", err)}
		}
		remotes = append(remotes, remote)
	}
	return remotes, nil
}

func onEach[Answer any](remotes []hermes.Remote, ask func(hermes.Remote) Answer) []Answer {
	answers := make([]Answer, len(remotes))
	var group errgroup.Group
	group.SetLimit(hostsAtOnce)
	for n, remote := range remotes {
		group.Go(func() error {
			answers[n] = ask(remote)
			return nil
		})
	}
	_ = group.Wait() // a failure is an answer
	return answers
}

// gates runs the gate on each other host. One that does not answer is reported as a finding.
func (o *otherHosts) gates(ctx context.Context) ([]api.Gate, error) {
	remotes, err := o.remotes()
	return onEach(remotes, func(remote hermes.Remote) api.Gate {
		gate, err := hermes.Ask[api.Gate](ctx, remote, gateTimeout+2*remoteTimeout, "hermes", "gate")
		if err != nil {
			gate = api.Gate{Due: []api.Due{}, Unreachable: true}
		}
		gate.Host = remote.Name()
		return gate
	}), err
}

func (o *otherHosts) briefings(ctx context.Context, now time.Time) ([]api.Briefing, error) {
	remotes, err := o.remotes()
	return onEach(remotes, func(remote hermes.Remote) api.Briefing {
		briefing, err := hermes.Ask[api.Briefing](ctx, remote, remoteTimeout, "briefing")
		if err != nil {
			briefing = api.Briefing{At: now.UTC(), Unreachable: err.Error()}
		}
		briefing.Host = remote.Name()
		return briefing
	}), err
}

// markHandled tells each host which of its incidents the agent has reported. If that fails, they are reported again.
func (o *otherHosts) markHandled(ctx context.Context, gates []api.Gate) {
	remotes, _ := o.remotes()
	onEach(remotes, func(remote hermes.Remote) error {
		var flags []string
		for _, gate := range gates {
			for _, due := range gate.Due {
				if number, ok := incident.ParseID(due.ID); ok && gate.Host == remote.Name() {
					flags = append(flags, "--attended="+incident.FormatID(number))
				}
			}
		}
		if flags == nil {
			return nil
		}
		_, err := remote.Run(ctx, remoteTimeout, append([]string{"hermes", "gate"}, flags...)...)
		return err
	})
}

// tryRemotes warns of each host that does not answer as Hermes will need it to.
func tryRemotes(ctx context.Context, remotes []hermes.Remote) (warnings []string) {
	warnings = onEach(remotes, func(remote hermes.Remote) string {
		briefing, err := hermes.Ask[api.Briefing](ctx, remote, remoteTimeout, "briefing")
		if err != nil {
			briefing.Unreachable = err.Error()
		}
		short, _, _ := strings.Cut(remote.Name(), ".")
		switch own := redact.Clean(briefing.Host, 80); {
		case briefing.Unreachable != "":
			return fmt.Sprintf("%s does not answer (%s). `ssh %s hermes-sre check` must work with no prompt and no agent.",
				remote.Name(), redact.Clean(briefing.Unreachable, 300), remote)
		case !strings.EqualFold(own, remote.Name()) && !strings.EqualFold(own, short):
			return fmt.Sprintf("%s calls itself %q in its pages, and the tools do not know it by that name. "+
				"Set its host_name to %[1]s, or register it by an alias in ~/.ssh/config.", remote.Name(), own)
		}
		return ""
	})
	return slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" })
}
