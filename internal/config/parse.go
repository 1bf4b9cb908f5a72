package config

import (
	"errors"
	"io"
	"path"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"hermes-sre/internal/text/lazyregexp"
)

// Parse reads and validates the bytes of a config file, without looking at the machine. The name is for
// messages, and becomes Path. The slice holds warnings. For bad settings the error is an *Invalid.
func (s Schema) Parse(name string, data []byte) (*Config, []Problem, error) {
	problems := newReport(name)
	settings := Defaults()
	settings.Path = name
	for _, section := range s.Sections {
		settings.Sections = append(settings.Sections, section())
	}
	if len(data) > maxSize {
		problems.Fail("", tooLarge)
	} else if root := parseYAML(problems, tidy(problems, toUTF8(data))); root != nil {
		reader := decoder{Report: problems, schema: s}
		reader.file(root, &settings)
		settings.lines = problems.lines
		settings.normalise(problems)
		s.validate(problems, &settings)
		settings.warnOfFractions(problems)
		s.adviseAllowlist(problems, &settings)
	}
	warnings, err := problems.result()
	if err != nil {
		return nil, warnings, err
	}
	s.cleanPaths(&settings)
	return &settings, warnings, nil
}

// cleanPaths lets /backup/ match the mount point /backup.
func (s Schema) cleanPaths(c *Config) {
	cleanEach(c.IgnoreMounts)
	cleanEach(c.LogDirs)
	for _, list := range s.Lists {
		if list.HoldsPaths() {
			cleanEach(list.In(c))
		}
	}
	for mount, threshold := range c.DiskThresholds {
		delete(c.DiskThresholds, mount)
		c.DiskThresholds[path.Clean(mount)] = threshold
	}
	c.DiskPath = path.Clean(c.DiskPath)
}

// parseYAML returns the top node, or nil if the text is empty or broken.
func parseYAML(problems *Report, text string) *yaml.Node {
	documents, err := documentsOf(text)
	if err != nil {
		// After tidy has guessed at a tab's width or at a quote, the fault may be the guess's.
		if len(problems.problems) == 0 {
			line, explanation := explainSyntax(text, err)
			problems.errorAt(line, "%s", explanation)
		}
		return nil
	}
	if len(documents) == 0 {
		return nil
	}
	if len(documents) > 1 {
		problems.errorAt(documents[1].Line, `a second YAML document starts here, and would be ignored; remove the "---"`)
	}
	return documents[0].Content[0]
}

// documentsOf leaves out empty documents, such as the one after a closing "---".
func documentsOf(text string) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for stream := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := stream.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && !isNull(document.Content[0]) {
			documents = append(documents, &document)
		}
	}
}

var syntaxError = lazyregexp.New(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// syntaxHints translate the parser's complaints, by a phrase in them.
var syntaxHints = []struct{ phrase, hint string }{
	{"unknown anchor", `a "*" at the start of a value refers to an anchor, and there is none of that name; put a glob in quotes`},
	{"alphabetic or numeric", `a value that starts with "*" or "&" must be in quotes`},
	{"',' or ']'", `a list is not closed; check its "]" and commas, and put a value that has any of ? [ ] { } in quotes`},
	{"',' or '}'", `a "{" is not closed; check its "}" and commas, and put a value that has any of ? [ ] { } in quotes`},
	{"end of stream", "a quotation mark is not closed"},
	{"expected ':'", `expected "name: value", with a space after the colon`},
	{"mapping values", `a colon is out of place; check the indentation, and that this line and the one above read "name: value"`},
	{"expected key", "this line does not line up with the settings around it; check its indentation and quotes"},
	{"expected '-'", "this line does not line up with the list above it; check its indentation"},
	{"unknown escape", "a backslash in double quotes starts an escape; use single quotes"},
	{"cannot start any token", "a value that starts with ` @ or % must be in quotes; if this is a Markdown fence, remove it"},
	{"control characters", "there is a control character here; check that this is a text file"},
}

func explainSyntax(text string, err error) (line int, explanation string) {
	match := syntaxError.FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(match[1])
	line = firstBrokenLine(text, max(line, 1))
	for _, known := range syntaxHints {
		if strings.Contains(match[2], known.phrase) {
			return line, "not valid YAML: " + known.hint
		}
	}
	return line, "not valid YAML: " + match[2]
}

// firstBrokenLine drops lines from the end until the rest parses, because the parser often names
// the start of the enclosing block, or no line at all. A huge file gets the parser's guess.
func firstBrokenLine(text string, guess int) int {
	const maxWork = 16 << 20
	lines := strings.Count(text, "\n")
	if lines*len(text) > maxWork {
		return guess
	}
	for ; lines > 1; lines-- {
		text = text[:strings.LastIndexByte(text[:len(text)-1], '\n')+1]
		if _, err := documentsOf(text); err == nil {
			break
		}
	}
	return lines
}
