package survey

import (
	"bytes"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/text/lazyregexp"
)

// Bounds on what is read of one unit's configuration.
const (
	maxConfigFiles   = 200
	maxConfigEntries = 2000
	maxConfigBytes   = 256 << 10
	maxConfigLine    = 2000
)

// ConfigFile is a file that decides how a unit behaves. Its text may hold secrets: it is searched here, and only package knowngood shows it.
type ConfigFile struct {
	host.File
	// Included marks a file that the program is known to read as its config.
	Included bool
	// Name is the path by which the unit finds it, and NamedBy who can change the files that name it.
	Name    string
	NamedBy Writer
	text    string // empty for a binary
}

// ConfigFiles lists a unit's unit files, environment files, programs, the files on its command line, and its program's config.
// For a program whose layout is not known, that is a guess: whatever has its name in /etc.
func (s *Survey) ConfigFiles(name string) []ConfigFile {
	files, ok := s.configs[name]
	if ok {
		return files
	}
	unit := s.Unit(name)
	var included []ConfigFile
	if s.Layouts != nil {
		if layout := s.Layouts(unit); layout != nil {
			included = s.ReadConfig(unit, layout).Files
		}
	}
	seen := map[string]bool{}
	for _, file := range included {
		seen[file.Path] = true
	}
	for _, candidate := range s.configPaths(unit, len(included) == 0) {
		if len(files) == maxConfigFiles {
			break
		}
		if file, ok := s.readConfig(candidate, Writer{}); ok && !seen[file.Path] {
			seen[file.Path], files = true, append(files, file)
		}
	}
	s.configs[name] = append(files, included...)
	return s.configs[name]
}

// readConfig reads a file, unless the writer who named it has no right to.
func (s *Survey) readConfig(name string, writer Writer) (ConfigFile, bool) {
	resolved, err := s.machine.RealPath(name)
	if err != nil || logs.IsLogName(path.Base(resolved)) || isVolatile(resolved) {
		return ConfigFile{}, false
	}
	data, file, err := host.ReadStart(s.machine, resolved, maxConfigBytes)
	if err != nil || !s.MayRead(writer, file) {
		return ConfigFile{}, false
	}
	if bytes.IndexByte(data, 0) >= 0 {
		data = nil
	}
	return ConfigFile{File: file, Name: name, text: string(data)}, true
}

// isVolatile leaves out the files whose reading has effects or blocks, and PID files.
func isVolatile(file string) bool {
	return host.Within("/proc", file) || host.Within("/sys", file) || host.Within("/dev", file) || strings.HasSuffix(file, ".pid")
}

var (
	configEnding = lazyregexp.New(`(?:^\.env|\.(?:conf|cfg|cnf|ini|env|ya?ml|toml|json|properties))$`)
	// Their directories in /etc configure the interpreter, not the service.
	interpreter = lazyregexp.New(`^(?:python[\d.]*|node|java|ruby|perl|php[\d.]*|(?:ba|da)?sh|env|true)$`)
)

func (s *Survey) configPaths(unit host.Unit, guess bool) []string {
	paths := slices.Concat(unit.UnitFiles, unit.EnvironmentFiles)
	base, _, _ := strings.Cut(strings.TrimSuffix(unit.Name, path.Ext(unit.Name)), "@")
	names := []string{base, strings.TrimSuffix(base, "-server")}
	directories := []string{unit.Directory}
	for _, command := range unit.Commands {
		for n, word := range command {
			paths = append(paths, PathsIn(word)...)
			if n > 0 && unit.Directory != "" && !strings.HasPrefix(word, "-") && !path.IsAbs(word) {
				paths = append(paths, path.Join(unit.Directory, word))
			}
		}
		if len(command) > 0 && !interpreter.MatchString(path.Base(command[0])) {
			names, directories = append(names, path.Base(command[0])), append(directories, path.Dir(command[0]))
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		paths = append(paths, "/etc/default/"+name, "/etc/sysconfig/"+name)
		if guess {
			paths = append(append(paths, "/etc/"+name+".conf"), s.filesBelow("/etc/"+name)...)
		}
	}
	for _, directory := range directories {
		if !guess || strings.Count(directory, "/") < 2 || strings.HasSuffix(directory, "bin") {
			continue
		}
		for file := range limited(s.machine.Entries(directory)) {
			if configEnding.MatchString(path.Base(file.Path)) {
				paths = append(paths, file.Path)
			}
		}
	}
	return paths
}

// filesBelow leaves out directories such as sites-available: what counts there is linked from sites-enabled.
func (s *Survey) filesBelow(directory string) []string {
	var paths []string
	for file := range limited(host.Walk(s.machine, directory)) {
		if (file.Kind == host.Regular || file.Kind == host.Link) && !strings.Contains(file.Path, "-available/") {
			paths = append(paths, file.Path)
		}
	}
	slices.Sort(paths)
	return paths
}

func limited(entries iter.Seq2[host.File, error]) iter.Seq[host.File] {
	return func(yield func(host.File) bool) {
		count := 0
		for file, err := range entries {
			count++
			if count > maxConfigEntries || (err == nil && !yield(file)) {
				return
			}
		}
	}
}

// ConfigLines yields each line of a unit's configuration that is not a comment, with its file and line.
func (s *Survey) ConfigLines(name string) iter.Seq2[string, string] {
	return func(yield func(where, line string) bool) {
		unit := s.Unit(name)
		for _, command := range unit.Commands {
			if !yield("its command line", strings.Join(command, " ")) {
				return
			}
		}
		for _, setting := range unit.Environment {
			if !yield("its environment", setting) {
				return
			}
		}
		for _, file := range s.ConfigFiles(name) {
			number := 0
			for line := range strings.Lines(file.text) {
				number++
				line = strings.TrimSpace(line)
				if line == "" || line[0] == '#' || line[0] == ';' || strings.HasPrefix(line, "//") || strings.HasPrefix(line, "Documentation=") {
					continue
				}
				if !yield(fmt.Sprintf("%s:%d", file.Path, number), line[:min(len(line), maxConfigLine)]) {
					return
				}
			}
		}
	}
}
