package config

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"hermes-sre/internal/text/lazyregexp"
)

// notUTF8 is said of a file, or of a line, in any encoding that has no byte order mark.
const notUTF8 = "is not UTF-8 text; save the file as UTF-8"

// toUTF8 follows a byte order mark, and makes every line ending a newline.
func toUTF8(data []byte) string {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces what it cannot decode
	text := strings.TrimRight(string(decoded), "\x1a")                         // the end-of-file mark of DOS
	return strings.NewReplacer("\ufeff", "", "\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
}

// lookalikes come with text pasted from a web page or a word processor. YAML takes them as part of a name.
var lookalikes = []struct{ characters, plain, complaint string }{
	{"\u00a0\u2007\u2009\u202f\u3000", " ", "there is a non-breaking or other special space here; type a plain space"},
	{"“”„", `"`, `there are curly quotes here; type plain ones (")`},
	{"‘’‚", "'", "there are curly quotes here; type plain ones (')"},
	{"–—−‑", "-", `there is a typographic dash here; type a plain "-"`},
	{"\u200b\u200c\u200d\u200e\u200f\u2060\u00ad\u0085\u2028\u2029", "", "there is an invisible character here; type the line again"},
}

// joiner matches the invisible character that is part of some emoji and scripts.
var joiner = lazyregexp.New(`[^[:ascii:]][\x{200c}\x{200d}]`)

// tidy drops comments, in which anything goes, and reports the characters that do not belong elsewhere.
// It also replaces those, so that the file's other problems show in the same run. Each line ends in a newline.
func tidy(problems *Report, text string) string {
	if strings.Contains(text, "\x00") {
		problems.Fail("", notUTF8)
		return ""
	}
	var out strings.Builder
	number := 0
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimRight(withoutComment(line), " \t\n")
		if !utf8.ValidString(line) {
			problems.errorAt(number, "this line "+notUTF8)
			line = strings.ToValidUTF8(line, " ")
		}
		line = strings.TrimRight(line, " \u00a0")
		if content := strings.TrimLeft(line, " \t"); strings.Contains(line[:len(line)-len(content)], "\t") {
			problems.errorAt(number, "this line is indented with a tab; YAML needs spaces")
			line = strings.ReplaceAll(line, "\t", "  ")
		}
		for _, kind := range lookalikes {
			if !strings.ContainsAny(joiner.ReplaceAllString(line, ""), kind.characters) {
				continue
			}
			problems.errorAt(number, "%s", kind.complaint)
			for _, character := range kind.characters {
				line = strings.ReplaceAll(line, string(character), kind.plain)
			}
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}

// withoutComment cuts at a # that starts a word outside quotes.
func withoutComment(line string) string {
	var quote byte
	for at := 0; at < len(line); at++ {
		switch char := line[at]; {
		case quote == '"' && char == '\\', quote == '\'' && strings.HasPrefix(line[at:], "''"):
			at++
		case quote != 0:
			if char == quote {
				quote = 0
			}
		case char == '#' && (at == 0 || line[at-1] == ' ' || line[at-1] == '\t'):
			return line[:at]
		case (char == '"' || char == '\'') && (at == 0 || strings.IndexByte(" \t[{,:", line[at-1]) >= 0):
			quote = char
		}
	}
	return line
}
