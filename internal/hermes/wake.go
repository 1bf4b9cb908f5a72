package hermes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	hermessre "hermes-sre"
	"hermes-sre/internal/text/redact"
)

const (
	incidentSkill = "sre-incident"
	// wakeTimeout ends a model that is stuck well before the next hourly run.
	wakeTimeout = 20 * time.Minute
)

const wakePrompt = `This is a scheduled run of the on-call check. Nobody is present to answer a question or approve a fix.
Follow the skill below for everything that the check lists. Your final message is sent as it is to the person on call.

%s

What the check found:

%s`

// Wake has Hermes's model handle what the gate found, and returns its report.
//
// The model runs in a process of its own, not as an agent job of the gateway: after one of those, Hermes 0.19
// declines every request for approval in every chat until it is restarted. It also gets no terminal this way.
func (h Home) Wake(ctx context.Context, found string) (string, error) {
	installed, err := h.readRecord()
	if err != nil {
		return "", err
	}
	if len(installed.Servers) == 0 {
		return "", errors.New("no server is registered with Hermes; run `hermes-sre hermes install`")
	}
	hermes, err := installed.hermesProgram()
	if err != nil {
		return "", err
	}
	skill, err := h.incidentSkill()
	if err != nil {
		return "", err
	}
	usage, cleanUp := usageFile()
	defer cleanUp()

	ctx, cancel := context.WithTimeout(ctx, wakeTimeout)
	defer cancel()
	toolsets := strings.Join(append(installed.serverNames(), "skills", "delegation"), ",")
	command := h.command(ctx, hermes, "--toolsets", toolsets, "--usage-file", usage, "--oneshot", fmt.Sprintf(wakePrompt, skill, found))
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = 10 * time.Second
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	err = command.Run()

	// Hermes 0.19 prints a provider's error as if it were the answer, and exits 0. Later releases exit 2.
	var outcome struct{ Failed bool }
	data, _ := os.ReadFile(usage)
	_ = json.Unmarshal(data, &outcome)
	report := strings.TrimSpace(stdout.String())
	switch {
	case ctx.Err() != nil:
		return "", errors.New("it did not finish in time")
	case err != nil || outcome.Failed || report == "" || strings.Contains(report, "[SILENT]"):
		return "", errors.New(cmp.Or(redact.Clean(report+" "+stderr.String(), 200), "it gave no report"))
	}
	return report + "\n", nil
}

// incidentSkill prefers the installed copy, which the user may have edited.
func (h Home) incidentSkill() ([]byte, error) {
	if directory := h.installedSkills()[incidentSkill]; directory != "" {
		return os.ReadFile(h.path(directory, skillFile))
	}
	return fs.ReadFile(hermessre.Skills, incidentSkill+"/"+skillFile)
}

// usageFile does without when the disk is full: the model must still be woken for that.
func usageFile() (path string, cleanUp func()) {
	directory, err := os.MkdirTemp("", program)
	if err != nil {
		return os.DevNull, func() {}
	}
	return filepath.Join(directory, "usage.json"), func() { _ = os.RemoveAll(directory) }
}
