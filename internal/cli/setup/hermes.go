package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"

	"hermes-sre/internal/config"
	"hermes-sre/internal/daemon/install"
	"hermes-sre/internal/engine/learn"
	"hermes-sre/internal/hermes"
)

// agent is the Hermes that is being set up.
type agent struct {
	config.Hermes
	wanted request
	// chat is where the pages go, or empty if none is known.
	chat    string
	gateway hermes.Gateway
	unit    gatewayUnit
}

// findHermes takes the account that was named, else that in the config, else that of whoever ran the command.
// It learns what would change there, and leaves s.agent nil if there is no Hermes.
func (s *Setup) findHermes(ctx context.Context) error {
	if s.options.NoHermes {
		return nil
	}
	given, configured := s.options.Hermes, s.settings.Hermes
	named := cmp.Or(given.User, configured.User)
	a := &agent{Hermes: config.Hermes{User: cmp.Or(named, os.Getenv("SUDO_USER"), "root"), Home: cmp.Or(given.Home, configured.Home)}}
	a.wanted = s.request(cmp.Or(given.Command, configured.Command))
	if _, err := user.Lookup(a.User); err != nil {
		if named != "" {
			return fmt.Errorf("%q is no account here; name the one that runs Hermes with --hermes-user", named)
		}
		// The person who ran sudo may be known only to a directory service.
		s.noteNoHermes("")
		return nil
	}
	found, err := a.ask(ctx, true)
	switch {
	case errors.Is(err, hermes.ErrAbsent):
		s.noteNoHermes(named)
		return nil
	case errors.Is(err, hermes.ErrNoCommand):
		err = errors.New("there is no `hermes` in ~/.local/bin, /usr/local/bin or /usr/bin; give its path with --hermes-command")
		fallthrough
	case err != nil:
		return fmt.Errorf("cannot set up the Hermes of %s: %w\nNothing was changed. To set up the watchdog alone, add --no-hermes", a.User, err)
	}
	a.chat, a.gateway = found.Chat, found.Gateway
	a.unit = a.findGatewayUnit(ctx)
	s.agent, s.Hermes = a, &found.Result
	s.Left = append(s.Left, found.Result.Warnings...)
	if a.chat == "" {
		s.leave("No page goes to a Hermes chat. Run setup again with --deliver, as in --deliver telegram.")
	}
	return nil
}

func (s *Setup) noteNoHermes(named string) {
	switch {
	case named != "":
		s.leave("%s has no Hermes, so only the watchdog is set up. Run setup again after `hermes setup`, or with --hermes-home.", named)
	case s.options.Deliver+s.options.Briefing+s.options.Hermes.Home != "":
		s.leave("No Hermes was found, so only the watchdog is set up. Run setup again with --hermes-user NAME.")
	}
}

func (s *Setup) request(command string) request {
	wanted := request{Command: command, Setup: hermes.Setup{
		// The service's own copy is always of the service's release.
		Program: install.BinaryPath, Servers: []hermes.Server{{Name: hermes.ServerName, Command: install.BinaryPath, Args: []string{"mcp"}}},
		LearnedSkills: s.learnedSkills().Directory(), Briefing: s.options.Briefing, Deliver: s.options.Deliver,
	}}
	if at := slices.IndexFunc(s.settings.Notify, func(c config.Channel) bool { return c.Type == config.HermesSend }); at >= 0 {
		wanted.PagedTo = s.settings.Notify[at].To
	}
	return wanted
}

func (s *Setup) learnedSkills() learn.SkillDir { return learn.SkillDirIn(s.settings.StateDir) }

// addHermesSteps adds steps that never stop the plan, so that a fault in Hermes does not leave the host unwatched.
func (s *Setup) addHermesSteps(plan *install.Plan) {
	if s.Hermes.Changed() {
		plan.Try(fmt.Sprintf("make the changes in %s, as %s", s.Hermes.Home, s.agent.User), s.changeHermes)
	}
	if gateway := s.agent.gateway; gateway.PID != 0 && (s.Hermes.Changed() || plan.ReplacesProgram || gateway.Outdated) {
		s.addGatewayRestart(plan)
	}
}

func (s *Setup) changeHermes(ctx context.Context) bool {
	// Hermes loads no skill at all while it cannot read one of the directories on its list.
	if err := s.learnedSkills().Open(); err != nil {
		s.fail("Hermes will not see the learned skills: %v. Correct that, and run setup again.", err)
		s.agent.wanted.Setup.LearnedSkills = ""
	}
	done, err := s.agent.ask(ctx, false)
	s.Hermes.Steps, s.Hermes.Backups, s.Hermes.DryRun = done.Result.Steps, done.Result.Backups, false
	if err != nil {
		s.fail("Hermes is only partly set up: %v. Correct that, and run setup again.", err)
	}
	return err == nil
}
