package survey

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
)

// maxSourceBytes bounds all that one parser is handed, however often its files include each other.
const maxSourceBytes = 8 << 20

// ConfigSource hands the files of a config to a parser that follows the includes by itself.
type ConfigSource struct {
	// Mains are the files with which the program begins.
	Mains []SourceFile
	// Command and Variables are those that the program runs with, and Directory is where.
	Command   []string
	Variables Variables
	Directory string
	// Writer is whoever chose those.
	Writer Writer
	// Started is zero for a program that is not running.
	Started time.Time
	// InContainer is set if the files are a container's. Its programs must not be run.
	InContainer bool

	reader configReader
	spent  int
}

// SourceFile is one file of a config. Its text may hold secrets.
type SourceFile struct {
	host.File
	// Name is the path by which it was included, which may lead through links.
	Name, Text string
	// Writer is who can change it, or any file that led to it.
	Writer Writer
}

// At names one of its lines.
func (f SourceFile) At(line int) string { return fmt.Sprintf("%s:%d", f.Path, line) }

// SourceOfUnit opens the config that a unit's program would read.
func (s *Survey) SourceOfUnit(unit host.Unit, layout *ConfigLayout) *ConfigSource {
	c := &ConfigSource{Variables: s.VariablesOf(unit), Directory: unit.Directory}
	for _, file := range slices.Concat(unit.UnitFiles, unit.EnvironmentFiles) {
		c.Writer = c.Writer.And(s.WriterOf(file))
	}
	if len(unit.Commands) > 0 {
		c.Command = c.Variables.Expand(unit.Commands[len(unit.Commands)-1])
	}
	return c.open(s, unit.Name, layout)
}

// SourceOfProcess opens the config of a running program, in its container if it has one, and with no more than its rights.
func (s *Survey) SourceOfProcess(process host.Process, layout *ConfigLayout) *ConfigSource {
	detail, _ := s.machine.ProcessDetail(process.PID) // one that has ended gets the defaults
	c := &ConfigSource{Command: detail.Command, Variables: Variables{}, Directory: detail.Directory, Writer: Writer{UID: detail.UID}}
	c.Started = process.Started
	// A program that sets its title runs its arguments together.
	if len(c.Command) > 0 && strings.Contains(c.Command[0], " ") {
		c.Command = strings.Fields(strings.Join(c.Command, " "))
	}
	for _, setting := range detail.Environment {
		name, value, _ := strings.Cut(setting, "=")
		c.Variables[name] = value
	}
	if process.ContainerID != "" {
		c.InContainer, s = true, s.Inside(process.PID)
	}
	// A config may be open to the group of the program's account, which is then usually the account's own.
	c.Writer.GID = c.Writer.UID
	return c.open(s, process.Unit, layout)
}

func (c *ConfigSource) open(s *Survey, unit string, layout *ConfigLayout) *ConfigSource {
	c.reader = configReader{Survey: s, layout: layout}
	named := len(c.Option(layout.Options...)) > 0
	from := cmp.Or(slices.Concat(c.Option(layout.Roots...), []string{c.Directory, "/"})...)
	for _, main := range layout.mainFiles(unit, c.Command, c.Variables) {
		if named || len(c.Mains) == 0 {
			c.Mains = append(c.Mains, c.Include(Resolve(from, main), c.Writer)...)
		}
	}
	return c
}

// Option lists the values that the command line gives some options.
func (c *ConfigSource) Option(names ...string) []string { return optionValues(c.Command, names) }

// Include reads the files that an absolute path, a glob or a directory stands for, with the rights of whoever named it.
func (c *ConfigSource) Include(pattern string, namedBy Writer) []SourceFile {
	var files []SourceFile
	for _, name := range c.reader.filesNamed(pattern) {
		if c.spent > maxSourceBytes {
			break
		}
		// An account keeps its group for a file of its own.
		writer := namedBy
		if other := c.reader.WriterOf(name); other.UID != writer.UID || other.GID != 0 {
			writer = writer.And(other)
		}
		file, ok := c.reader.readConfig(name, writer)
		c.spent += max(len(file.text), maxSourceBytes/maxConfigEntries)
		if ok {
			files = append(files, SourceFile{File: file.File, Name: name, Text: file.text, Writer: writer})
		}
	}
	return files
}

// Files lists the main files and all that they include.
func (c *ConfigSource) Files() []ConfigFile {
	layout := c.reader.layout
	r := configReader{Survey: c.Survey(), layout: layout, seen: map[string]bool{}, roots: c.Option(layout.Roots...)}
	for _, main := range c.Mains {
		r.read(main.Name, c.Writer)
	}
	r.includeTheRest(c.Command, c.Writer)
	return r.Files
}

// Survey sees the files that the program does.
func (c *ConfigSource) Survey() *Survey { return c.reader.Survey }

// Context ends when the survey does.
func (c *ConfigSource) Context() context.Context { return c.reader.ctx }

// Resolve makes a path of a config absolute.
func Resolve(directory, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return path.Join(directory, name)
}
