package survey

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/match"
)

// ConfigLayout says where a program finds its config files. Paths may be globs.
type ConfigLayout struct {
	// Options name the main file on the command line. Without one of them, the program reads Defaults,
	// in which ${NAME} is one of the unit's variables, and %I is the unit's instance as a path.
	Options, Defaults []string
	// Argument is set if the main file is instead the argument that has the Ending.
	Argument bool
	// Beside lists other files that it reads, relative to the directory of the main file.
	Beside []string
	// Includes are the directives that name more files, or code to load. Case does not matter.
	Includes []string
	// Roots are the options and directives that name the directory in which relative paths begin.
	Roots []string
	// Ending picks the files that count in an included directory.
	Ending string
	// Reloaded matches what it logs when it reads its config again. RenewsWorkers says that it then replaces all its workers,
	// and at no other time. Either shows a reload that systemd was not asked for.
	Reloaded      *lazyregexp.Regexp
	RenewsWorkers bool
	// Log is where its package sends its output without naming that in a config. %i is the unit's instance.
	Log string
}

// Layouts knows the layout of a unit's program, or returns nil.
type Layouts func(host.Unit) *ConfigLayout

// Config is what a unit's program reads.
type Config struct {
	// Files begins with the main file.
	Files []ConfigFile
	// Writer is who can change any of the files, or add one, or change the unit's command line.
	Writer Writer
	// Searched holds the paths and globs at which files were looked for.
	Searched []string
}

// ReadConfig follows a unit's config through its includes. What a user can name is read with that user's rights.
func (s *Survey) ReadConfig(unit host.Unit, layout *ConfigLayout) Config {
	r := configReader{Survey: s, layout: layout, seen: map[string]bool{}}
	for _, file := range slices.Concat(unit.UnitFiles, unit.EnvironmentFiles) {
		r.Writer = r.Writer.And(s.WriterOf(file))
	}
	ofUnit, variables := r.Writer, s.VariablesOf(unit)
	var command []string
	if len(unit.Commands) > 0 {
		command = variables.Expand(unit.Commands[len(unit.Commands)-1])
	}
	r.roots = optionValues(command, layout.Roots)
	for _, main := range layout.mainFiles(unit.Name, command, variables) {
		r.include(main, cmp.Or(unit.Directory, "/"), ofUnit)
	}
	r.includeTheRest(command, ofUnit)
	return r.Config
}

// includeTheRest reads the files that lie beside the main one, and those that the command line includes.
func (r *configReader) includeTheRest(command []string, namedBy Writer) {
	if len(r.Files) == 0 {
		return
	}
	for _, name := range slices.Concat(r.layout.Beside, Directives(strings.Join(command, "\n"), r.layout.Includes)) {
		r.include(name, r.mainDirectory, namedBy)
	}
}

func (l *ConfigLayout) mainFiles(unit string, command []string, variables Variables) []string {
	mains := optionValues(command, l.Options)
	if l.Argument {
		mains = slices.DeleteFunc(slices.Clone(command), func(word string) bool { return !path.IsAbs(word) || !strings.HasSuffix(word, l.Ending) })
	}
	if len(mains) == 0 {
		for _, file := range variables.Expand(l.Defaults) {
			mains = append(mains, strings.ReplaceAll(file, "%I", strings.ReplaceAll(instanceOf(unit), "-", "/")))
		}
	}
	return mains
}

func instanceOf(unit string) string {
	_, instance, _ := strings.Cut(strings.TrimSuffix(unit, ".service"), "@")
	return instance
}

type configReader struct {
	*Survey
	Config
	layout        *ConfigLayout
	seen          map[string]bool
	roots         []string
	mainDirectory string
}

// include reads the files that a name stands for. Programs differ in where a relative name begins, so each place is tried.
func (r *configReader) include(name, from string, namedBy Writer) {
	for _, base := range slices.Concat([]string{from, r.mainDirectory}, r.roots) {
		pattern := name
		if !path.IsAbs(name) {
			pattern = path.Join(base, name)
		}
		if !path.IsAbs(pattern) || r.seen["?"+pattern] || len(r.seen) > maxConfigEntries {
			continue
		}
		r.seen["?"+pattern] = true
		r.Writer, r.Searched = r.Writer.And(r.WriterOf(pattern)), append(r.Searched, pattern)
		for _, file := range r.filesNamed(pattern) {
			r.read(file, namedBy)
		}
	}
	// Files beyond the bounds are not examined, so anyone may have written them.
	if len(r.seen) > maxConfigEntries {
		r.Writer = Nobody
	}
}

func (r *configReader) read(name string, namedBy Writer) {
	writer := namedBy.And(r.WriterOf(name))
	r.Writer = r.Writer.And(writer)
	file, ok := r.readConfig(name, writer)
	if !ok || r.seen[file.Path] || len(r.seen) > maxConfigEntries {
		return
	}
	file.Included, file.NamedBy = file.text != "", namedBy
	r.seen[file.Path], r.Files = true, append(r.Files, file)
	r.mainDirectory = cmp.Or(r.mainDirectory, path.Dir(name))
	r.roots = append(r.roots, Directives(file.text, r.layout.Roots)...)
	for _, included := range Directives(file.text, r.layout.Includes) {
		r.include(included, path.Dir(name), writer)
	}
}

// filesNamed expands a glob, and a directory into its files.
func (r *configReader) filesNamed(pattern string) []string {
	var files []string
	for _, name := range r.glob(pattern) {
		resolved, _ := r.machine.RealPath(name) // a missing file is no directory
		if entry, err := r.machine.Stat(resolved); err != nil || entry.Kind != host.Directory {
			files = append(files, name)
			continue
		}
		files = append(files, r.glob(path.Join(name, "*"+r.layout.Ending))...)
	}
	return files
}

func (r *configReader) glob(pattern string) []string {
	if !match.IsGlob(pattern) {
		return []string{pattern}
	}
	var names []string
	for _, directory := range r.glob(path.Dir(pattern)) {
		r.Writer = r.Writer.And(r.WriterOf(directory))
		for entry := range limited(r.machine.Entries(directory)) {
			if name := path.Base(entry.Path); name[0] != '.' && match.Name(path.Base(pattern), name) {
				names = append(names, path.Join(directory, name))
			}
		}
	}
	slices.Sort(names)
	return names
}

var directive = lazyregexp.New(`^\s*(!?[\w.-]+)(?:\s*=\s*|\s+)(.*)`)

// Directives lists the arguments of some directives in the text of a config. It knows what most syntaxes share:
// a name, spaces or "=", and words that may be quoted. Names may be globs.
func Directives(text string, names []string) []string {
	var arguments []string
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line[:min(len(line), maxConfigLine)], "#")
		if strings.HasPrefix(strings.TrimSpace(line), ";") {
			continue
		}
		for _, statement := range statementAt.Split(line, -1) {
			found := directive.FindStringSubmatch(statement)
			if found != nil && slices.ContainsFunc(names, func(name string) bool {
				return match.Name(strings.ToLower(name), strings.ToLower(found[1]))
			}) {
				arguments = append(arguments, WordsIn(found[2])...)
			}
		}
	}
	return arguments
}

// Directives lists the arguments of some directives in all the files.
func (c Config) Directives(names []string) []string {
	var arguments []string
	for _, file := range c.Files {
		arguments = append(arguments, Directives(file.text, names)...)
	}
	return arguments
}

// Mentions reports whether any of the files has some text.
func (c Config) Mentions(text string) bool {
	return slices.ContainsFunc(c.Files, func(file ConfigFile) bool { return strings.Contains(file.text, text) })
}

// PathsEndingIn lists the absolute paths in the files that have one of some endings.
func (c Config) PathsEndingIn(endings ...string) (paths []string) {
	for _, file := range c.Files {
		for line := range strings.Lines(file.text) {
			line, _, _ = strings.Cut(line[:min(len(line), maxConfigLine)], "#")
			if slices.ContainsFunc(endings, func(ending string) bool { return strings.Contains(line, ending) }) {
				paths = append(paths, PathsIn(line)...)
			}
		}
	}
	return slices.DeleteFunc(paths, func(name string) bool { return !slices.Contains(endings, path.Ext(name)) })
}
