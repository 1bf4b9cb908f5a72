package install

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"hermes-sre/internal/config"
	"hermes-sre/internal/software/all"
)

// observeOnly is the config of a host that has none.
const observeOnly = `# Settings of the hermes-sre service. It fixes only what remediation_allowlist names.
# After a change, run: sudo systemctl reload hermes-sre
# A new path in remediation_allowlist needs this instead: sudo hermes-sre setup

# While watched_services and probes are left out, they are discovered and kept up to date.
# watched_services: [nginx]
# remediation_allowlist:
#   restart_services: [nginx]
#   clean_log_dirs: [/var/log/nginx]

auto_remediate: false
`

// maxSource is above the loader's own limit, so that it is the loader that refuses a huge file.
const maxSource = 2 << 20

// source is a config to install. It is read once, so that what is checked and shown is what gets copied.
type source struct {
	path    string // empty for observeOnly
	content []byte
	mode    fs.FileMode
}

func (s source) name() string { return cmp.Or(s.path, ConfigPath) }

// origin says in the preview where the config comes from.
func (s source) origin() string {
	switch {
	case s.path == ConfigPath:
		return "with the changes that were asked for"
	case s.path != "":
		return "from " + s.path
	case string(s.content) == observeOnly:
		return "observe only"
	}
	return "new"
}

// parse fills in the state directory that the service would use.
func (s source) parse() (*config.Config, []config.Problem, error) {
	settings, warnings, err := all.Schema().Parse(s.name(), s.content)
	if err == nil {
		settings.StateDir = filepath.Clean(cmp.Or(settings.StateDir, defaultStateDir))
	}
	return settings, warnings, err
}

func (s *source) edit(change func(string, *config.Config) (string, error)) error {
	settings, _, err := s.parse()
	if err != nil {
		return err
	}
	text, err := change(string(s.content), settings)
	if err != nil {
		return fmt.Errorf("%s is left as it is: %w", s.name(), err)
	}
	s.content = []byte(text)
	return nil
}

// findSource puts the installed config before a user's, so that a second install never undoes root's edits.
func findSource(explicit string) (source, error) {
	if named := cmp.Or(explicit, os.Getenv("HERMES_SRE_CONFIG")); named != "" && named != os.DevNull {
		return readSource(named)
	} else if named == "" {
		for _, path := range append([]string{ConfigPath}, ownConfigs()...) {
			if exists(path) {
				return readSource(path)
			}
		}
	}
	return source{content: []byte(observeOnly), mode: 0o644}, nil
}

func ownConfigs() (paths []string) {
	if account, err := user.LookupId(os.Getenv("SUDO_UID")); err == nil {
		paths = append(paths, filepath.Join(account.HomeDir, ".config/hermes-sre/config.yaml"))
	}
	if directory, err := os.UserConfigDir(); err == nil {
		paths = append(paths, filepath.Join(directory, "hermes-sre/config.yaml"))
	}
	return paths
}

// readSource takes a file of root's or of the person who ran sudo, since that person could have written root's.
func readSource(path string) (source, error) {
	fail := func(err error) (source, error) { return source{}, fmt.Errorf("cannot install the config: %w", err) }
	path, err := filepath.Abs(path)
	if err != nil {
		return fail(err)
	}
	opened, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if os.IsPermission(err) {
		return fail(fmt.Errorf("%w; run the same command with sudo", err))
	} else if err != nil {
		return fail(fmt.Errorf("%w; check the path", err))
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil {
		return fail(err)
	}
	// A file that not everyone could read may hold a probe's password.
	found := source{path: path, mode: 0o600}
	if info.Mode()&0o004 != 0 {
		found.mode = 0o644
	}
	if path == ConfigPath {
		found.content, err = config.Read(path)
		return found, err
	}
	if flaw := flawOf(info); flaw != "" {
		return fail(fmt.Errorf("%s %s", path, flaw))
	}
	found.content, err = io.ReadAll(io.LimitReader(opened, maxSource))
	if err != nil {
		return fail(err)
	}
	return found, nil
}

func flawOf(info fs.FileInfo) string {
	status := info.Sys().(*syscall.Stat_t)
	isCallers := func(id uint32, own int, variable string) bool {
		return id == 0 || int(id) == own || strconv.Itoa(int(id)) == os.Getenv(variable)
	}
	switch {
	case !info.Mode().IsRegular():
		return "is not a regular file; give the path of a YAML file"
	case !isCallers(status.Uid, os.Geteuid(), "SUDO_UID"):
		return fmt.Sprintf("belongs to user %d, who did not run this command; read it, and install a copy of your own", status.Uid)
	case info.Mode()&0o002 != 0, info.Mode()&0o020 != 0 && !isCallers(status.Gid, os.Getegid(), "SUDO_GID"):
		return "can be written by other users; read it, and run chmod go-w on it"
	}
	return ""
}
