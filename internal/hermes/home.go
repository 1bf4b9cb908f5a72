// Package hermes wires this program into Hermes Agent: its skills, its MCP servers and its cron jobs.
package hermes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"hermes-sre/internal/host/safefile"
	"hermes-sre/internal/text/lazyregexp"
)

const defaultProfile = "default"

// The errors of a Hermes that is not there, and of one whose command cannot be found.
var (
	ErrAbsent    = errors.New("there is no Hermes")
	ErrNoCommand = errors.New("the hermes command is not on the PATH; add its directory, or activate its virtual environment")
)

// Home is the directory of one Hermes profile.
type Home struct {
	Dir     string
	Profile string
}

var profileName = lazyregexp.New(`^[a-z0-9][a-z0-9_-]{0,63}$`)

// FindHome picks the profile as Hermes does: the one named, else the one in $HERMES_HOME, else the active one.
func FindHome(profile string) (Home, error) { return HomeIn(os.Getenv(homeVariable), profile) }

// HomeIn is FindHome with a directory in place of $HERMES_HOME.
func HomeIn(root, profile string) (Home, error) {
	if root == "" {
		own, err := os.UserHomeDir()
		if err != nil {
			return Home{}, errors.New("cannot find Hermes's directory; set HOME or HERMES_HOME")
		}
		root = filepath.Join(own, ".hermes")
	}
	root, err := filepath.Abs(root)
	if err != nil {
		return Home{}, err
	}
	if parent := filepath.Dir(root); filepath.Base(parent) == "profiles" {
		root, profile = filepath.Dir(parent), cmp.Or(profile, filepath.Base(root))
	}
	if _, err := os.Lstat(root); err == nil && refuseForRoot(root) != nil {
		return Home{}, refuseForRoot(root)
	}
	active, _ := readSmall(filepath.Join(root, "active_profile"))
	home := Home{Dir: root, Profile: cmp.Or(profile, strings.TrimSpace(string(active)), defaultProfile)}
	if !profileName.MatchString(home.Profile) {
		return Home{}, fmt.Errorf("%q is not the name of a Hermes profile; `hermes profile list` shows them", home.Profile)
	}
	if home.Profile != defaultProfile {
		home.Dir = filepath.Join(root, "profiles", home.Profile)
	}
	return home, home.check()
}

func (h Home) check() error {
	info, err := os.Stat(h.Dir)
	switch {
	case errors.Is(err, fs.ErrNotExist) && h.Profile != defaultProfile:
		return fmt.Errorf("there is no Hermes profile %q (no directory %s); `hermes profile list` shows them", h.Profile, h.Dir)
	case errors.Is(err, fs.ErrNotExist), h.hasOnlyTheDashboard():
		return fmt.Errorf("%w in %s; run this as the user who runs Hermes, after `hermes setup`, or set HERMES_HOME "+
			"(for the watchdog, hermes.user or hermes.home in the config)", ErrAbsent, h.Dir)
	case err != nil:
		return fmt.Errorf("cannot read Hermes's directory: %w", err)
	case !info.IsDir():
		return fmt.Errorf("%s is not a directory; set HERMES_HOME to the one that holds Hermes's config.yaml", h.Dir)
	}
	return refuseForRoot(h.Dir)
}

// hasOnlyTheDashboard recognises a directory that `hermes-sre dashboard` made.
func (h Home) hasOnlyTheDashboard() bool {
	entries, _ := os.ReadDir(h.Dir) // A directory that cannot be listed may hold more.
	return len(entries) == 1 && entries[0].Name() == "dashboard.html"
}

// refuseForRoot keeps root away from a Hermes that is not its own.
func refuseForRoot(path string) error {
	if os.Geteuid() != 0 || safefile.RootOnly(path) == nil {
		return nil
	}
	return fmt.Errorf("root does not use %s, which another user can change; run this as the user who runs Hermes, or name that user in the setting hermes.user", path)
}

func (h Home) path(parts ...string) string {
	return filepath.Join(append([]string{h.Dir}, parts...)...)
}

// FindProgram returns the path of the hermes command. Its installer puts it in a directory that a service's PATH may lack.
func FindProgram() (string, error) {
	own, _ := os.UserHomeDir()
	for _, name := range []string{"hermes", filepath.Join(own, ".local/bin/hermes")} {
		if path, err := exec.LookPath(name); err == nil && filepath.IsAbs(path) {
			return path, refuseForRoot(path)
		}
	}
	return "", ErrNoCommand
}

// command names the profile, since Hermes would otherwise follow whichever is active by then.
func (h Home) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, append([]string{"--profile", h.Profile}, args...)...)
	command.Env = append(os.Environ(), "HERMES_HOME="+h.Dir, "NO_COLOR=1")
	return command
}
