package setup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"hermes-sre/internal/hermes"
	"hermes-sre/internal/host"
	"hermes-sre/internal/text/redact"
)

// UserCommand is the hidden command under `hermes` that runs ServeUser.
const UserCommand = "go-on-call"

const (
	userTimeout = 5 * time.Minute
	longestText = 600
)

type request struct {
	Setup hermes.Setup
	// Command is the path of `hermes` if that is in no usual place, and PagedTo the chat that the config has.
	Command, PagedTo string
	DryRun           bool
}

type reply struct {
	Result            hermes.Result
	Chat              string
	Gateway           hermes.Gateway
	Error             string
	Absent, NoCommand bool
}

// ServeUser carries out one request in the Hermes of this process's user.
func ServeUser(ctx context.Context, machine host.Processes, in io.Reader, out io.Writer) error {
	var wanted request
	if err := json.NewDecoder(in).Decode(&wanted); err != nil {
		return err
	}
	if wanted.Command != "" {
		if err := os.Setenv("PATH", filepath.Dir(wanted.Command)+":"+os.Getenv("PATH")); err != nil {
			return err
		}
	}
	var answer reply
	home, err := hermes.FindHome("")
	if err == nil {
		answer.Gateway = home.Gateway(ctx, machine, wanted.Setup.Program)
		answer.Result, answer.Chat, err = home.GoOnCall(ctx, wanted.Setup, wanted.PagedTo, wanted.DryRun)
	}
	if err != nil {
		answer.Error, answer.Absent, answer.NoCommand = err.Error(), errors.Is(err, hermes.ErrAbsent), errors.Is(err, hermes.ErrNoCommand)
	}
	return json.NewEncoder(out).Encode(answer)
}

// ask starts this program again as the account, to run ServeUser. Root itself neither reads nor writes Hermes's directory,
// where any path may be a link to a file of root's.
func (a *agent) ask(ctx context.Context, dryRun bool) (reply, error) {
	a.wanted.DryRun = dryRun
	input, _ := json.Marshal(a.wanted) // plain strings
	self, _ := os.Executable()         // checkCaller has found it
	command := host.Command{Purpose: "sets up Hermes", Args: []string{self, "hermes", UserCommand}, Input: input, Timeout: userTimeout}
	output, err := hermes.RunAsUser(ctx, a.Hermes, command)
	if errors.Is(err, fs.ErrPermission) { // this name also works for a program in a directory that is closed to the account
		command.Args[0] = "/proc/self/exe"
		output, err = hermes.RunAsUser(ctx, a.Hermes, command)
	}
	var answer reply
	if err == nil {
		err = json.Unmarshal(output.Stdout, &answer)
	}
	answer.clean()
	switch {
	case err != nil:
		return answer, fmt.Errorf("cannot run %s as %s: %s", self, a.User, cmp.Or(clean(string(output.Stderr)), err.Error()))
	case answer.Absent:
		return answer, hermes.ErrAbsent
	case answer.NoCommand:
		return answer, hermes.ErrNoCommand
	case answer.Error != "":
		return answer, errors.New(answer.Error)
	}
	return answer, nil
}

func clean(text string) string { return redact.Clean(text, longestText) }

// clean makes the account's words safe for root's terminal and for root's config.
func (r *reply) clean() {
	r.Error, r.Result.Home = clean(r.Error), clean(r.Result.Home)
	for n, step := range r.Result.Steps {
		r.Result.Steps[n] = hermes.Step{Change: hermes.Change(clean(string(step.Change))), What: clean(step.What)}
	}
	for _, list := range [][]string{r.Result.Backups, r.Result.Warnings} {
		for n, text := range list {
			list[n] = clean(text)
		}
	}
	if !hermes.IsChat(r.Chat) {
		r.Chat = ""
	}
}
