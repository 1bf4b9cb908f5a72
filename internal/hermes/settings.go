package hermes

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"hermes-sre/internal/host/safefile"
	"hermes-sre/internal/text/yamledit"
)

const (
	configFile = "config.yaml"
	serversKey = "mcp_servers"
	// By default Hermes waits 1.5 s for its servers, and a scheduled run that misses them has no tools.
	discoveryKey     = "mcp_discovery_timeout"
	discoverySeconds = "15"
)

// Server is an MCP server that Hermes starts.
type Server struct {
	Name    string
	Command string
	Args    []string
}

func (h Home) readConfig() (*yamledit.Document, error) {
	text, err := os.ReadFile(h.path(configFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read Hermes's config: %w", err)
	}
	settings, err := yamledit.Parse(string(text))
	return settings, h.configError(err)
}

func (h Home) configError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s was not changed: %w", h.path(configFile), err)
}

// addSettings changes the settings in memory only.
func (r *run) addSettings(settings *yamledit.Document, wanted Setup) error {
	for _, server := range wanted.Servers {
		if err := r.addServer(settings, server); err != nil {
			return err
		}
	}
	if err := r.addRemotes(settings, wanted); err != nil {
		return err
	}
	if yamledit.IsNull(settings.Get(discoveryKey)) {
		r.record.SetDiscovery = true
		if err := settings.Set(&yaml.Node{Kind: yaml.ScalarNode, Value: discoverySeconds}, discoveryKey); err != nil {
			return err
		}
		r.note(Added, "the setting %s: %s", discoveryKey, discoverySeconds)
	}
	if wanted.LearnedSkills == "" {
		return nil
	}
	before := settings.Text()
	err := replaceSkillsDirectory(settings, r.record.LearnedSkills, wanted.LearnedSkills)
	r.record.LearnedSkills = wanted.LearnedSkills
	if settings.Text() != before {
		r.note(Added, "%s to skills.external_dirs, for the skills that it learns", wanted.LearnedSkills)
	}
	return err
}

// addServer sets only how the server starts, so a timeout or a list of tools that the user added stays.
func (r *run) addServer(settings *yamledit.Document, server Server) error {
	existing, change := settings.Get(serversKey, server.Name), Updated
	command := settings.Get(serversKey, server.Name, "command")
	switch {
	case yamledit.IsNull(existing):
		change = Added
	case command != nil && (command.Value == server.Command || command.Value == r.record.Servers[server.Name] || filepath.Base(command.Value) == program):
	case strings.Contains(yamledit.Meaning(existing), program):
		r.note(Kept, "the MCP server %s, which you start in a way of your own", server.Name)
		r.record.Servers[server.Name] = ""
		return nil
	default:
		return fmt.Errorf("line %d has another MCP server named %s; rename that one", existing.Line, server.Name)
	}
	before := settings.Text()
	if err := settings.Set(yamledit.Scalar(server.Command), serversKey, server.Name, "command"); err != nil {
		return err
	}
	if err := settings.Set(yamledit.Sequence(server.Args), serversKey, server.Name, "args"); err != nil {
		return err
	}
	r.record.Servers[server.Name] = server.Command
	if settings.Text() != before {
		r.note(change, "%s", serverStep(server.Name))
	}
	if enabled := settings.Get(serversKey, server.Name, "enabled"); enabled != nil && slices.Contains([]string{"false", "no", "off", "0"}, strings.ToLower(enabled.Value)) {
		r.warn("The MCP server %s is switched off. Remove its `enabled` line from %s.", server.Name, r.home.path(configFile))
	}
	return nil
}

func serverStep(name string) string { return "the MCP server " + name }

func (r *run) removeServer(settings *yamledit.Document, name string) error {
	if command := settings.Get(serversKey, name, "command"); command == nil || command.Value != r.record.Servers[name] {
		return nil
	}
	if err := settings.Set(nil, serversKey, name); err != nil {
		return err
	}
	r.note(Removed, "%s", serverStep(name))
	return nil
}

func (r *run) removeSettings(settings *yamledit.Document) error {
	for _, name := range r.record.serverNames() {
		if err := r.removeServer(settings, name); err != nil {
			return err
		}
	}
	if timeout := settings.Get(discoveryKey); r.record.SetDiscovery && timeout != nil && timeout.Value == discoverySeconds {
		if err := settings.Set(nil, discoveryKey); err != nil {
			return err
		}
	}
	if r.record.LearnedSkills == "" {
		return nil
	}
	r.note(Kept, "the learned skills in %s, which Hermes no longer reads", r.record.LearnedSkills)
	return replaceSkillsDirectory(settings, r.record.LearnedSkills, "")
}

// replaceSkillsDirectory drops the old directory, because two learned skills of one name would hide each other.
func replaceSkillsDirectory(settings *yamledit.Document, old, directory string) error {
	path := []string{"skills", "external_dirs"}
	list := yaml.Node{Kind: yaml.SequenceNode}
	switch existing := settings.Get(path...); {
	case yamledit.IsNull(existing):
	case existing.Kind == yaml.ScalarNode:
		list.Content = []*yaml.Node{existing}
	case existing.Kind != yaml.SequenceNode:
		return fmt.Errorf("line %d should hold a list of directories", existing.Line)
	default:
		list = *existing
	}
	names := func(wanted string) func(*yaml.Node) bool {
		return func(item *yaml.Node) bool { return filepath.Clean(item.Value) == wanted }
	}
	if old != directory {
		list.Content = slices.DeleteFunc(slices.Clone(list.Content), names(old))
	}
	if directory != "" && !slices.ContainsFunc(list.Content, names(directory)) {
		list.Content = append(slices.Clone(list.Content), yamledit.Scalar(directory))
	}
	if len(list.Content) == 0 {
		return settings.Set(nil, path...)
	}
	return settings.Set(&list, path...)
}

// writeConfig goes through a link, as people keep this file with their dotfiles.
func (r *run) writeConfig(before, after string) error {
	if before == after || r.dryRun {
		return nil
	}
	path, mode := r.home.path(configFile), fs.FileMode(0o600)
	if err := r.backUp(path); err != nil {
		return err
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	return safefile.Write(path, []byte(after), mode)
}

// backUp copies a file once in a run, and never over an earlier copy.
func (r *run) backUp(path string) error {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || slices.Contains(r.backedUp, path) {
		return nil
	} else if err != nil {
		return err
	}
	backup := ""
	for n := 1; backup == "" || exists(backup); n++ {
		backup = fmt.Sprintf("%s.before-%s.%d", path, program, n)
	}
	r.backedUp, r.result.Backups = append(r.backedUp, path), append(r.result.Backups, backup)
	return safefile.Write(backup, content, 0o600)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
