package supervisor

import (
	"cmp"
	"path"
	"strings"

	"gopkg.in/ini.v1"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/text/lazyregexp"
)

// settings is a supervisord's config: the keys of each section. They may hold secrets.
type settings map[string]map[string]string

// readSettings also lists the files that it has read.
func readSettings(source *survey.ConfigSource) (read settings, files []string) {
	read = settings{}
	for _, main := range source.Mains {
		read.add(main, source.Variables)
		files = append(files, main.Name)
		for pattern := range strings.FieldsSeq(read.get("include", "files")) {
			for _, file := range source.Include(survey.Resolve(path.Dir(main.Name), pattern), main.Writer) {
				read.add(file, source.Variables)
				files = append(files, file.Name)
			}
		}
	}
	if read["supervisord"] != nil && !path.IsAbs(read.get("supervisord", "logfile")) {
		read["supervisord"]["logfile"] = path.Join(source.Directory, cmp.Or(read.get("supervisord", "logfile"), "supervisord.log"))
	}
	return read, files
}

var expansion = lazyregexp.New(`%\((here|ENV_\w+)\)s`)

// add skips a file that does not parse. supervisord runs with an earlier version of it.
func (s settings) add(file survey.SourceFile, variables survey.Variables) {
	parsed, err := ini.LoadSources(ini.LoadOptions{
		AllowPythonMultilineValues: true, SpaceBeforeInlineComment: true, PreserveSurroundedQuote: true,
		SkipUnrecognizableLines: true, IgnoreContinuation: true,
	}, []byte(file.Text))
	if err != nil {
		return
	}
	expand := func(reference string) string {
		if name, ok := strings.CutPrefix(expansion.FindStringSubmatch(reference)[1], "ENV_"); ok {
			return variables[name]
		}
		return path.Dir(file.Name)
	}
	for _, section := range parsed.Sections() {
		s[section.Name()] = map[string]string{}
		for key, value := range section.KeysHash() {
			s[section.Name()][key] = expansion.ReplaceAllStringFunc(value, expand)
		}
	}
}

func (s settings) get(section, key string) string { return s[section][key] }

// login is the one that supervisorctl would use. The server's own password may be a hash.
func (s settings) login() (user, password string) {
	if s.get("supervisorctl", "username") != "" {
		return s.get("supervisorctl", "username"), s.get("supervisorctl", "password")
	}
	return s.get("unix_http_server", "username"), s.get("unix_http_server", "password")
}

// sectionOf finds the section of a process. With numprocs, the name of a process has that of its program and a number.
func (s settings) sectionOf(p process) map[string]string {
	for _, name := range []string{p.Name, p.Group, strings.TrimRight(p.Name, "0123456789_-")} {
		for _, kind := range []string{"program:", "fcgi-program:", "eventlistener:"} {
			if section := s[kind+name]; section != nil {
				return section
			}
		}
	}
	return nil
}

var variable = lazyregexp.New(`(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^,\s]*))`)

// environmentIn reads the list of a program's environment key.
func environmentIn(list string) (environment []string) {
	for _, found := range variable.FindAllStringSubmatch(list, -1) {
		environment = append(environment, found[1]+"="+found[2]+found[3]+found[4])
	}
	return environment
}
