// Package setup takes a host from an installed program to a watchdog and a Hermes that are on call.
package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/cli/starter"
	"hermes-sre/internal/config"
	"hermes-sre/internal/daemon/install"
	"hermes-sre/internal/hermes"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/safefile"
	"hermes-sre/internal/software/all"
)

// Options are the choices on the command line. One that is left out keeps what is set up, or gets a default.
type Options struct {
	Config string
	// Hermes holds the account, the directory and the command that were given.
	Hermes   config.Hermes
	NoHermes bool
	// Deliver is a chat, and Briefing a schedule from hermes.DailyAt.
	Deliver, Briefing string
	ApproveInChat     *bool
	Allow             []starter.Entry
}

// Setup is one run, and what came of it.
type Setup struct {
	*install.Plan
	// Hermes is nil if the watchdog is set up alone.
	Hermes *hermes.Result `json:"hermes,omitempty"`
	// Offers are the entries that suit the host, and that are not on the allow-list.
	Offers []starter.Offer     `json:"offers"`
	Pages  []api.ChannelResult `json:"test_pages"`
	// Left is what only a person can do.
	Left   []string    `json:"left"`
	Health *api.Health `json:"health,omitempty"`
	// Failed is set if a part did not work. Left says which.
	Failed bool `json:"failed"`

	options  Options
	machine  host.Observer
	settings *config.Config
	agent    *agent
}

// Prepare looks at the host, its config and Hermes. It changes nothing.
func Prepare(ctx context.Context, options Options, machine host.Observer, clock host.Clock) (*Setup, error) {
	if err := checkCaller(); err != nil {
		return nil, err
	}
	settings, err := install.Settings(options.Config)
	if err != nil {
		return nil, err
	}
	s := &Setup{Pages: []api.ChannelResult{}, Left: []string{}, options: options, machine: machine, settings: settings}
	if err := s.findHermes(ctx); err != nil {
		return nil, err
	}
	for _, entry := range options.Allow {
		settings.Allowlist[entry.Key] = append(settings.Allowlist[entry.Key], entry.Target)
	}
	s.Offers = starter.Look(ctx, machine, clock, all.Programs.Facts(), *settings).Offers(all.Actions(), settings)
	return s, nil
}

// checkCaller refuses a program that another user could have replaced, since it becomes the service, which runs as root.
func checkCaller() error {
	if os.Geteuid() != 0 {
		return errors.New("setup needs root; run `sudo ./install.sh` if you have not, and then the same command with sudo")
	}
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("cannot find this program's own path: %w", err)
	}
	if err := safefile.RootOnly(self); err != nil {
		return fmt.Errorf("%w\nNothing was changed. Install with `sudo ./install.sh` or the .deb, and run setup from that copy", err)
	}
	return nil
}

// MakePlan lists the steps, with the offers that were chosen. It changes nothing.
func (s *Setup) MakePlan(ctx context.Context, chosen []starter.Entry) (err error) {
	s.Offers = slices.DeleteFunc(s.Offers, func(offer starter.Offer) bool { return slices.Contains(chosen, offer.Entry) })
	choices := starter.Choices{Allow: slices.Concat(s.options.Allow, chosen)}
	service := install.Options{Config: s.options.Config, ApproveInChat: s.options.ApproveInChat}
	if s.agent != nil {
		choices.HermesHome, choices.HermesCommand, choices.Chat = s.options.Hermes.Home, s.options.Hermes.Command, s.agent.chat
		// The watchdog examines Hermes from its first poll, and would page about one that is half set up.
		service.HermesUser, service.BeforeStart = s.agent.User, s.addHermesSteps
		if s.agent.chat != "" && !s.settings.Mentions("approve_in_chat") {
			service.ApproveInChat = cmp.Or(service.ApproveInChat, new(true))
		}
	}
	service.Edit = choices.AddTo
	s.Plan, err = install.PlanInstall(ctx, service, s.machine)
	return err
}

// Apply takes the steps, sends a test page through the service, and asks that what it watches.
func (s *Setup) Apply(ctx context.Context, service api.Engine) error {
	if err := s.Plan.Apply(ctx); err != nil {
		return err
	}
	s.sendTestPage(ctx, service)
	health, err := op.Check.Call(ctx, service, api.Nothing{})
	if err == nil {
		s.Health = &health
	}
	return err
}

func (s *Setup) leave(format string, args ...any) {
	s.Left = append(s.Left, fmt.Sprintf(format, args...))
}

func (s *Setup) fail(format string, args ...any) {
	s.Failed = true
	s.leave(format, args...)
}
