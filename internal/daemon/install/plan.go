package install

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"hermes-sre/internal/host/safefile"
)

// Plan is what an install or an uninstall would change. Making one changes nothing.
type Plan struct {
	// Policy says what the service will be allowed to do, and who may ask it.
	Policy []string `json:"policy"`
	// Steps is empty when all is as it should be.
	Steps []Step   `json:"steps"`
	Notes []string `json:"notes"`
	// Unit is the text of hermes-sre.service.
	Unit string `json:"unit,omitempty"`
	// ReplacesProgram is set if the service gets a new copy of the program.
	ReplacesProgram bool `json:"-"`
}

// Step is one change.
type Step struct {
	Text string `json:"text"`
	Done bool   `json:"done"`

	take func(context.Context) error
}

func newPlan() *Plan { return &Plan{Policy: []string{}, Steps: []Step{}, Notes: []string{}} }

// Apply takes the steps in order, and stops at the first that fails. A new plan takes up from there.
func (p *Plan) Apply(ctx context.Context) error {
	if len(p.Steps) == 0 {
		return nil
	}
	if os.Geteuid() != 0 {
		return errors.New("changing the system service needs root; run the same command with sudo")
	}
	if err := checkSystemd(ctx); err != nil {
		return err
	}
	// Members must be able to pass through the new directories, whatever root's own umask.
	defer syscall.Umask(syscall.Umask(0o022))
	for i, step := range p.Steps {
		err := step.take(ctx)
		if err != nil && !errors.Is(err, errPassedOver) {
			return fmt.Errorf("could not %s: %w\nfix that, and run the same command again", step.Text, err)
		}
		p.Steps[i].Done = err == nil
	}
	return nil
}

var errPassedOver = errors.New("the plan goes on without this step")

// Try adds a step that reports whether it worked. The plan goes on either way.
func (p *Plan) Try(text string, take func(context.Context) bool) {
	p.add(text, func(ctx context.Context) error {
		if take(ctx) {
			return nil
		}
		return cmp.Or(ctx.Err(), errPassedOver)
	})
}

func (p *Plan) add(text string, take func(context.Context) error) {
	p.Steps = append(p.Steps, Step{Text: text, take: take})
}

func (p *Plan) note(format string, arguments ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, arguments...))
}

func (p *Plan) command(line ...string) {
	p.add("run "+strings.Join(line, " "), func(ctx context.Context) error {
		_, err := run(ctx, line...)
		return err
	})
}

// file is one of the service's files, as it should be.
type file struct {
	path    string
	content []byte
	mode    fs.FileMode
	about   string
	// isOurs reports whether an old content holds nothing that a person wrote.
	isOurs func([]byte) bool
}

// write reports whether the file has to change.
func (p *Plan) write(wanted file) (bool, error) {
	if err := safefile.RootOnly(filepath.Dir(wanted.path)); err != nil {
		return false, err
	}
	old, found, err := readIfThere(wanted.path)
	if err != nil {
		return false, err
	}
	same := found && bytes.Equal(old, wanted.content)
	if same && safefile.RootOnly(wanted.path) == nil {
		return false, nil
	}
	if found && !same && !wanted.isOurs(old) {
		p.backUp(wanted.path, old)
	}
	p.add(fmt.Sprintf("write %s (%s)", wanted.path, wanted.about), func(context.Context) error {
		return safefile.Write(wanted.path, wanted.content, wanted.mode)
	})
	return true, nil
}

func (p *Plan) backUp(path string, content []byte) {
	stem := path + "." + time.Now().UTC().Format("20060102T150405Z")
	backup := stem + ".bak"
	for n := 2; exists(backup); n++ {
		backup = fmt.Sprintf("%s-%d.bak", stem, n)
	}
	p.add(fmt.Sprintf("keep the present %s as %s", path, backup), func(context.Context) error {
		return safefile.Write(backup, content, 0o600)
	})
}

func (p *Plan) remove(path string) {
	if exists(path) {
		p.add("remove "+path, func(context.Context) error {
			if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return nil
		})
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func readIfThere(path string) (content []byte, found bool, err error) {
	content, err = os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, false, nil
	case errors.Is(err, fs.ErrPermission):
		return nil, false, fmt.Errorf("%w; run the same command with sudo", err)
	}
	return content, err == nil, err
}
