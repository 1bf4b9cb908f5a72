package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hermes-sre/internal/api/socket"
	"hermes-sre/internal/cli/setup"
	"hermes-sre/internal/cli/starter"
	"hermes-sre/internal/config"
	"hermes-sre/internal/daemon/install"
	"hermes-sre/internal/hermes"
	"hermes-sre/internal/software/all"
)

// setupCommand is one run of `setup`.
type setupCommand struct {
	*app
	options            setup.Options
	briefingAt         string
	allow              []string
	yes, approveInChat bool
}

func newSetupCommand(app *app) *cobra.Command {
	c := &setupCommand{app: app}
	command := &cobra.Command{
		Use:   "setup",
		Short: "Set up the config, the service, Hermes and the pages to its chat; a preview without --yes",
		Long: "Set up the config and the system service, and give Hermes the skills, the tools, an hourly check and a briefing.\n" +
			"The watchdog's pages go to the same chat. With no Hermes, it sets up the watchdog alone.\n" +
			"On a terminal it offers fixes for the allow-list, shows the steps, and asks. Elsewhere it is a preview without --yes.\n" +
			"Run it again at any time: it changes only what differs, and a flag that is left out keeps what is set up.",
		Example: "  sudo hermes-sre setup --hermes-user hermes --deliver telegram\n" +
			"  sudo hermes-sre setup --allow restart_services=nginx,postgresql --yes",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := c.readFlags(command.Flags()); err != nil {
				return exit{exitUsage, err}
			}
			return c.run(asCaller(command.Context(), "cli"))
		},
	}
	flags := command.Flags()
	flags.BoolVar(&c.yes, "yes", false, "take the steps, and ask nothing")
	flags.StringVar(&c.options.Hermes.User, "hermes-user", "", "the `ACCOUNT` that runs Hermes, if not the one that ran sudo")
	flags.StringVar(&c.options.Deliver, "deliver", "", "the `CHAT` for pages and reports: a home channel, as telegram, or telegram:12345")
	flags.StringArrayVar(&c.allow, "allow", nil, "add `LIST=ENTRY` to the allow-list, as restart_services=nginx; it may be repeated")
	flags.StringVar(&c.briefingAt, "briefing", "", "send the briefing at `HH:MM` in Hermes's time zone (08:00 at first)")
	flags.BoolVar(&c.approveInChat, "approve-in-chat", false, "let the chat approve fixes (on, unless the config says false)")
	flags.StringVar(&c.options.Hermes.Home, "hermes-home", "", "Hermes's `DIRECTORY`, or that of a profile, if not ~/.hermes")
	flags.StringVar(&c.options.Hermes.Command, "hermes-command", "", "the `PATH` of hermes, if it is in no usual place")
	flags.BoolVar(&c.options.NoHermes, "no-hermes", false, "set up the watchdog alone, and leave any Hermes as it is")
	for _, name := range []string{"hermes-user", "deliver", "briefing", "hermes-home", "hermes-command"} {
		command.MarkFlagsMutuallyExclusive("no-hermes", name)
	}
	return command
}

func newGoOnCallCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use: setup.UserCommand, Short: "Change Hermes's files for setup, as their owner", Hidden: true, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return setup.ServeUser(command.Context(), app.Machine, app.Stdin, app.Stdout)
		},
	}
}

func (c *setupCommand) readFlags(flags *pflag.FlagSet) (err error) {
	c.options.Config = c.configPath
	if flags.Changed("approve-in-chat") {
		c.options.ApproveInChat = &c.approveInChat
	}
	switch given := c.options.Hermes; {
	case flags.Changed("hermes-user") && given.User == "":
		return errors.New("--hermes-user is empty; name the account that runs Hermes")
	case flags.Changed("deliver") && !hermes.IsChat(c.options.Deliver):
		return fmt.Errorf("--deliver must name one chat, such as telegram or telegram:-1001234567890, not %q", c.options.Deliver)
	case flags.Changed("hermes-home") && !filepath.IsAbs(given.Home):
		return fmt.Errorf("--hermes-home must be an absolute path, not %q", given.Home)
	case flags.Changed("hermes-command") && (!filepath.IsAbs(given.Command) || filepath.Base(given.Command) != "hermes"):
		return fmt.Errorf("--hermes-command must be the absolute path of a program named hermes, not %q", given.Command)
	}
	if flags.Changed("briefing") {
		c.options.Briefing, err = hermes.DailyAt(c.briefingAt)
		if err != nil {
			return fmt.Errorf("--briefing: %w", err)
		}
	}
	c.options.Allow, err = parseEntries(c.allow)
	return err
}

// parseEntries reads the values of --allow, and checks them as the config's loader would.
func parseEntries(values []string) (entries []starter.Entry, err error) {
	var keys []string
	for _, action := range all.Actions() {
		keys = append(keys, action.Allow.Key)
	}
	settings := config.Defaults()
	for _, value := range values {
		key, targets, found := strings.Cut(value, "=")
		if !found {
			return nil, fmt.Errorf("--allow takes a list and an entry, as in restart_services=nginx, not %q", value)
		}
		if complaint := config.Among("list", keys)(key); complaint != "" {
			return nil, fmt.Errorf("--allow %s", complaint)
		}
		for target := range strings.SplitSeq(targets, ",") {
			entries = append(entries, starter.Entry{Key: key, Target: strings.TrimSpace(target)})
			settings.Allowlist[key] = append(settings.Allowlist[key], strings.TrimSpace(target))
		}
	}
	return entries, all.Schema().Validate(&settings)
}

func (c *setupCommand) run(ctx context.Context) error {
	s, err := setup.Prepare(ctx, c.options, c.Machine, c.Clock)
	if err != nil {
		return err
	}
	if !c.yes && !c.json && isTerminal(c.Stdin) && isTerminal(c.Stdout) {
		return c.converse(ctx, s)
	}
	if err := s.MakePlan(ctx, nil); err != nil {
		return err
	}
	if !c.yes {
		const outcome = "Nothing was changed. To take these steps, run the same command with --yes."
		return c.printSections(s, slices.Concat(describeSetup(s), describeOffers(s), []string{outcome}))
	}
	return c.apply(ctx, s, slices.Concat(section("The service", s.Policy), section("Notes", s.Notes), describeOffers(s)))
}

// converse offers the fixes, shows the steps, and takes them if the person agrees.
func (c *setupCommand) converse(ctx context.Context, s *setup.Setup) error {
	terminal := setup.Terminal{In: bufio.NewReader(c.Stdin), Out: c.Stdout}
	chosen, err := terminal.Choose(ctx, s.Offers)
	if err != nil {
		return err
	}
	if err := s.MakePlan(ctx, chosen); err != nil {
		return err
	}
	if err := c.printSections(s, describeSetup(s)); err != nil {
		return err
	}
	agreed, err := terminal.Confirm(ctx)
	if err != nil || !agreed {
		return errors.Join(err, c.print(s, "Nothing was changed."))
	}
	return c.apply(ctx, s, nil)
}

// apply prints the outcome even after a failure, since that shows how far it got.
func (c *setupCommand) apply(ctx context.Context, s *setup.Setup, preface []string) error {
	if len(s.Steps) > 0 && isTerminal(c.Stderr) {
		c.notef("Setting up. This can take a minute.\n")
	}
	err := s.Apply(ctx, socket.NewClient(install.SocketPath))
	if err == nil && s.Failed {
		err = exit{code: exitFailed}
	}
	return errors.Join(c.printSections(s, append(preface, describeOutcome(s)...)), err)
}

func (c *setupCommand) printSections(s *setup.Setup, sections []string) error {
	return c.print(s, strings.Join(sections, "\n\n"))
}
