package knowngood

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

const (
	maxLine = 2000
	// maxQuoted bounds one side of a change in a summary, and maxShown one in a list of lines.
	maxQuoted, maxShown = 70, 160
)

// Line is one line that changed, redacted. Before is empty if it was added, and After if it was removed.
type Line struct {
	// Number is where it is, or would be, in the new file.
	Number        int
	Before, After string
}

// Diff lays out up to so many changed lines as diff does, each with its number.
func (d Difference) Diff(limit int) []string {
	var shown []string
	for _, line := range d.Lines[:min(len(d.Lines), limit)] {
		before, after := line.Before, line.After
		if max(len(before), len(after)) > maxShown {
			before, after = focus(before, after)
		}
		if before != "" {
			shown = append(shown, fmt.Sprintf("%d - %s", line.Number, before))
		}
		if after != "" {
			shown = append(shown, fmt.Sprintf("%d + %s", line.Number, after))
		}
	}
	if len(d.Lines) > limit {
		shown = append(shown, fmt.Sprintf("and %d more", len(d.Lines)-limit))
	}
	return shown
}

// setting is a line that is neither blank nor a comment.
type setting struct {
	number int
	text   string
	// inSecret marks a line that goes on with the value of a secret.
	inSecret bool
	// inVariables marks a line of a block that sets a program's environment.
	inVariables bool
}

func isComment(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#' || line[0] == ';' || strings.HasPrefix(line, "//")
}

func settingsIn(text string) (settings []setting, joined string) {
	var all strings.Builder
	number, secretIndent, variablesIndent, continues := 0, -1, -1, false
	for line := range strings.Lines(text) {
		number++
		if isComment(line) {
			continue
		}
		line = strings.TrimRight(line, " \t\r\n")
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		// In YAML, the items of a list may stand right below its key.
		endsBlockAt := func(opened int) bool { return indent < opened || indent == opened && line[indent] != '-' }
		if endsBlockAt(secretIndent) && !continues {
			secretIndent = -1
		}
		if endsBlockAt(variablesIndent) {
			variablesIndent = -1
		}
		settings = append(settings, setting{number, line, secretIndent >= 0, variablesIndent >= 0})
		if variablesIndent < 0 && setsVariables.MatchString(line) {
			variablesIndent = indent
		}
		if secretIndent < 0 && (opensSecret(line) || opensSecret(lineComment.ReplaceAllString(line, ""))) {
			secretIndent = indent
		}
		continues = strings.HasSuffix(line, `\`)
		all.WriteString(line + "\n")
	}
	return settings, all.String()
}

// changedLines pairs the lines that went with those that came in their place.
func changedLines(before, after string, secrets redact.Secrets) []Line {
	was, wasText := settingsIn(before)
	is, isText := settingsIn(after)
	var lines []Line
	shift := 0
	for _, edit := range udiff.Lines(wasText, isText) {
		start := strings.Count(wasText[:edit.Start], "\n")
		gone := was[start:][:strings.Count(wasText[edit.Start:edit.End], "\n")]
		come := is[start+shift:][:strings.Count(edit.New, "\n")]
		for n := range max(len(gone), len(come)) {
			line := Line{Number: 1}
			if len(is) > 0 {
				line.Number = is[min(start+shift+min(n, len(come)), len(is)-1)].number
			}
			if n < len(gone) {
				line.Before = gone[n].redacted(secrets)
			}
			if n < len(come) {
				line.After = come[n].redacted(secrets)
			}
			lines = append(lines, line)
		}
		shift += len(come) - len(gone)
	}
	return lines
}

var (
	// A config names its secrets in more ways than a log does, so whatever follows such a word is masked.
	secretWord = lazyregexp.New(`(?i)[\w.$-]*(?:pass|pwd|secret|token|auth|key|credential|salt|cookie|bearer|signature|psk|license)[\w.-]*`)
	// These hand a request on, or name a file. A password in a URL is masked as it is anywhere.
	addressFollows = lazyregexp.New(`^[\s=:"']+(?:[a-z+]+://|unix:|/[\w.-]+/)`)
	handsOn        = lazyregexp.New(`(?i)^(?:proxy|fastcgi|uwsgi|scgi|grpc|memcached)_?pass`)
	plainValue     = lazyregexp.New(`(?i)^[\s=:"']*(?:on|off|yes|no|true|false|none)?[\s;,"']*$`)
	// Redis gives a user's password after one of these signs.
	userPassword = lazyregexp.New(`^(user\s.*?\s[>#])\S.*`)
	// A program's environment is masked in a config as it is in a unit file. setsVariables matches up to the first value.
	// A Compose file shares variables among its services under a key such as x-common-env.
	setsVariables = lazyregexp.New(`(?i)^\s*(?:env\[.*?\]\s*=|SetEnv\s+\S+|env\s+\w+=|"?(?:environment|raw_env|env)"?\s*[:=]|` +
		`x-[\w-]*(?:env|var)[\w-]*:)`)
	namesVariable = lazyregexp.New(`^[\s"'-]*(?:[A-Z_][A-Z\d_]*["']?\s*[:=])?`)
	longWord      = lazyregexp.New(`[A-Za-z0-9+=]{20,}`)
	// opensValue matches the end of a line whose value goes on, such as YAML's |+ before a block of text.
	opensValue  = lazyregexp.New(`(?:[:=|>{[(\\"'-]|[|>][-+\d]{1,2})$`)
	lineComment = lazyregexp.New(`\s+#.*`)
)

// secretAt finds where the value of a secret begins, or returns -1.
func secretAt(line string) int {
	for _, word := range secretWord.FindAllStringIndex(line, -1) {
		inPath := word[0] > 0 && line[word[0]-1] == '/' && !strings.HasPrefix(line[word[1]:], "=")
		if !inPath && !handsOn.MatchString(line[word[0]:]) && !addressFollows.MatchString(line[word[1]:]) {
			return word[1]
		}
	}
	return -1
}

// opensSecret reports whether the value of a secret goes on in the lines below.
func opensSecret(line string) bool {
	return secretAt(line) >= 0 && opensValue.MatchString(line)
}

func (s setting) redacted(secrets redact.Secrets) string {
	if s.inSecret {
		return redact.Mask
	}
	text := redact.Clean(secrets.Replace(s.text), maxLine)
	if s.inVariables {
		return withoutValue(text)
	}
	if name := setsVariables.FindString(text); name != "" && name != text {
		return name + " " + redact.Mask
	}
	if at := secretAt(text); at >= 0 && !plainValue.MatchString(text[at:]) {
		text = text[:at] + " " + redact.Mask
	}
	text = userPassword.ReplaceAllString(text, "${1}"+redact.Mask)
	return longWord.ReplaceAllStringFunc(text, func(word string) string {
		if strings.ContainsAny(word, "0123456789") {
			return redact.Mask
		}
		return word
	})
}

// withoutValue keeps only the name of the variable that a line sets.
func withoutValue(line string) string {
	if line == "" {
		return ""
	}
	return strings.TrimSpace(namesVariable.FindString(line) + " " + redact.Mask)
}

var statement = lazyregexp.New(`[^;{}]*[;{}]|[^;{}]+`)

// focus cuts two versions of a line down to the statements in which they differ, and those to the words around the first difference.
func focus(before, after string) (string, string) {
	if before != after && before != "" && after != "" {
		was, is := statement.FindAllString(before, -1), statement.FindAllString(after, -1)
		for len(was) > 0 && len(is) > 0 && was[0] == is[0] {
			was, is = was[1:], is[1:]
		}
		for len(was) > 0 && len(is) > 0 && was[len(was)-1] == is[len(is)-1] {
			was, is = was[:len(was)-1], is[:len(is)-1]
		}
		before, after = strings.TrimSpace(strings.Join(was, "")), strings.TrimSpace(strings.Join(is, ""))
	}
	was, is := strings.Fields(before), strings.Fields(after)
	common := 0
	for common < min(len(was), len(is)) && was[common] == is[common] {
		common++
	}
	if max(len(before), len(after)) > maxQuoted && common > 1 && before != after {
		was, is = slices.Replace(was, 0, common-1, "…"), slices.Replace(is, 0, common-1, "…")
	}
	return redact.Cut(strings.Join(was, " "), maxQuoted), redact.Cut(strings.Join(is, " "), maxQuoted)
}
