package apache

import (
	"cmp"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
	"hermes-sre/internal/text/lazyregexp"
)

const maxDepth = 20

// Apache cannot dump its config with the routes in it, so this file reads it. Directives are named in lower case,
// and a section such as <VirtualHost> is a directive with a block.
type configParser struct {
	source    *survey.ConfigSource
	root      string
	variables survey.Variables
	defined   map[string]bool
	modules   map[string]bool
}

// parse returns the whole config, and the directory in which its relative paths begin.
func parse(source *survey.ConfigSource) (config web.Block, serverRoot string) {
	if len(source.Mains) == 0 {
		return nil, ""
	}
	main := source.Mains[0]
	p := &configParser{source: source, root: path.Dir(main.Name), variables: survey.Variables{}}
	p.defined, p.modules = map[string]bool{}, map[string]bool{}
	if path.Base(p.root) == "conf" {
		p.root = path.Dir(p.root)
	}
	p.root = cmp.Or(append(source.Option("-d"), p.root)...)
	// Debian's launcher sets these. Of the shell's own variables, only that for a second instance is used in them.
	for _, file := range source.Include(path.Join(path.Dir(main.Name), "envvars"), main.Writer) {
		for name, value := range survey.VariablesIn(file.Text) {
			p.variables[name] = os.Expand(value, func(string) string { return strings.TrimPrefix(path.Base(p.root), "apache2") })
		}
	}
	maps.Copy(p.variables, source.Variables)
	for n, word := range source.Command {
		if name, ok := strings.CutPrefix(word, "-D"); ok || n > 0 && source.Command[n-1] == "-D" {
			p.defined[name] = true
		}
	}
	config = p.file(main, 0)
	return config, p.root
}

type line struct {
	text   string
	number int
}

func (p *configParser) file(file survey.SourceFile, depth int) web.Block {
	var lines []line
	continued := false
	for n, text := range strings.Split(file.Text, "\n") {
		text, goesOn := strings.CutSuffix(strings.TrimSpace(text), `\`)
		if continued {
			lines[len(lines)-1].text += text
		} else {
			lines = append(lines, line{text, n + 1})
		}
		continued = goesOn
	}
	return p.block(&lines, file, depth, true)
}

// block reads lines up to the end of a section. The lines of a section that is not in force are only skipped.
func (p *configParser) block(lines *[]line, file survey.SourceFile, depth int, inForce bool) (block web.Block) {
	for len(*lines) > 0 && depth < maxDepth {
		next := (*lines)[0]
		*lines = (*lines)[1:]
		if strings.HasPrefix(next.text, "</") {
			break
		}
		text, opens := strings.CutPrefix(next.text, "<")
		if opens {
			text = strings.TrimSuffix(text, ">")
		}
		words := wordsOf(p.expand(text))
		if len(words) == 0 || strings.HasPrefix(text, "#") {
			continue
		}
		d := web.Directive{Name: strings.ToLower(words[0]), Args: words[1:], Place: file.At(next.number), Writer: file.Writer}
		switch holds, isTest := p.holds(d); {
		case opens && isTest:
			block = append(block, p.block(lines, file, depth+1, inForce && holds)...)
		case opens:
			d.Block = p.block(lines, file, depth+1, inForce)
			block = append(block, d)
		case inForce:
			block = append(block, p.apply(d, depth)...)
		}
	}
	if !inForce {
		return nil
	}
	return block
}

// holds judges the sections that Apache decides on while it reads its config.
func (p *configParser) holds(d web.Directive) (holds, isTest bool) {
	name, negated := strings.CutPrefix(d.Arg(0), "!")
	switch d.Name {
	case "ifmodule":
		name = moduleName(name)
		isBuiltIn := slices.Contains([]string{"core", "so", "http", "log_config", "logio", "unixd", "version", "watchdog"}, name)
		return (p.modules[name] || isBuiltIn) != negated, true
	case "ifdefine":
		return p.defined[name] != negated, true
	case "ifversion":
		return !strings.HasPrefix(d.Arg(0), "<"), true
	case "iffile":
		_, err := p.source.Survey().Observer().RealPath(survey.Resolve(p.root, name))
		return (err == nil) != negated, true
	}
	return false, false
}

// moduleName makes mod_ssl.c and ssl_module the same.
func moduleName(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(name, "mod_"), ".c"), "_module")
}

// apply carries out a directive that bears on how the rest is read, and returns what stands in its place.
func (p *configParser) apply(d web.Directive, depth int) (block web.Block) {
	switch d.Name {
	case "serverroot":
		p.root = d.Arg(0)
	case "loadmodule":
		p.modules[moduleName(d.Arg(0))] = true
	case "define":
		p.defined[d.Arg(0)], p.variables[d.Arg(0)] = true, d.Arg(1)
	case "include", "includeoptional":
		for _, included := range p.source.Include(survey.Resolve(p.root, d.Arg(0)), d.Writer) {
			block = append(block, p.file(included, depth+1)...)
		}
		return block
	}
	return web.Block{d}
}

var (
	variable = lazyregexp.New(`\$\{\w+\}`)
	word     = lazyregexp.New(`"((?:[^"\\]|\\.)*)"|'([^']*)'|(\S+)`)
)

// maxLine keeps variables that are defined by each other from growing without end.
const maxLine = 8192

func (p *configParser) expand(text string) string {
	text = variable.ReplaceAllStringFunc(text[:min(len(text), maxLine)], func(found string) string {
		return cmp.Or(p.variables[strings.Trim(found, "${}")], found)
	})
	return text[:min(len(text), maxLine)]
}

func wordsOf(text string) (words []string) {
	for _, found := range word.FindAllStringSubmatch(text, -1) {
		words = append(words, strings.ReplaceAll(found[1], `\"`, `"`)+found[2]+found[3])
	}
	return words
}
