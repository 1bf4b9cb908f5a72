package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/hermes"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/safefile"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	hermesText  = 3500
	hermesUsage = 2 // its exit code for a bad target
	// hermesTimeout is long, because Hermes takes seconds of CPU to start, and a page may be about a host that has none to spare.
	hermesTimeout = 3 * time.Minute
)

// attachment makes Hermes upload the file whose path follows.
var attachment = lazyregexp.New(`(?i)(MED[Iıİ]A):`)

func hermesSend() kind {
	return kind{
		prepare: func(to *target, _ config.Secrets) error {
			_, err := hermesAccount(to.hermes)
			return err
		},
		send: sendThroughHermes,
	}
}

func hermesAccount(settings config.Hermes) (*user.User, error) {
	switch {
	case settings.User == "" && os.Geteuid() == 0:
		return nil, errors.New("root must be told whose Hermes to run; set hermes.user")
	case settings.User == "":
		return user.Current()
	}
	account, err := user.Lookup(settings.User)
	switch {
	case err != nil:
		return nil, fmt.Errorf("hermes.user: %w", err)
	case os.Geteuid() != 0 && account.Uid != strconv.Itoa(os.Geteuid()):
		return nil, fmt.Errorf("only root can run Hermes as %s; run the watchdog as root or as that user", account.Username)
	}
	return account, nil
}

func sendThroughHermes(ctx context.Context, to target, m Message) error {
	settings, program, err := resolveHermes(to.hermes)
	if err != nil {
		return &failure{verdict: refused, reason: err.Error()}
	}
	text := fit(m.text(), hermesText, func(text string) string { return attachment.ReplaceAllString(defuse(text), "$1 :") })
	output, err := hermes.RunAsUser(ctx, settings, host.Command{
		Purpose: "sends a notification", Args: []string{program, "send", "--to", to.to}, Input: []byte(text), Timeout: hermesTimeout,
	})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("`hermes send` did not finish in time; the host may be too busy, or the chat service out of reach")
	case err != nil:
		return fmt.Errorf("`hermes send` failed: %w", err)
	case output.Status == 0:
		return nil
	}
	// The last line of a traceback says what went wrong.
	lines := strings.Split(strings.TrimSpace(string(output.Stdout)+"\n"+string(output.Stderr)), "\n")
	problem := &failure{reason: fmt.Sprintf("`hermes send` failed (exit status %d): %s", output.Status, lines[len(lines)-1])}
	if output.Status == hermesUsage {
		problem.verdict = refused
	}
	return problem
}

// resolveHermes fills in the account and the directory, and finds the program.
func resolveHermes(settings config.Hermes) (resolved config.Hermes, program string, err error) {
	account, err := hermesAccount(settings)
	if err != nil {
		return settings, "", err
	}
	settings.User, settings.Home = account.Username, cmp.Or(settings.Home, filepath.Join(account.HomeDir, ".hermes"))
	program, err = hermesProgram(settings, account)
	return settings, program, err
}

func hermesProgram(settings config.Hermes, account *user.User) (string, error) {
	places := []string{settings.Command}
	if settings.Command == "" {
		places = []string{filepath.Join(account.HomeDir, ".local/bin/hermes"), "/usr/local/bin/hermes", "/usr/bin/hermes"}
	}
	for _, program := range places {
		if _, err := os.Stat(program); err != nil {
			continue
		}
		if account.Uid == "0" {
			return program, safefile.RootOnly(program)
		}
		return program, nil
	}
	return "", fmt.Errorf("there is no Hermes at %s; set hermes.command to its path", strings.Join(places, " or "))
}
