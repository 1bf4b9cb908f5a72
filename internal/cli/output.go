package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"hermes-sre/internal/text/lazyregexp"
)

// print writes data to stdout: as JSON under --json, and otherwise as the text.
func (a *app) print(data any, text string) error {
	if a.json {
		encoder := json.NewEncoder(a.Stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(data)
	}
	if a.isColourful() {
		text = coloured(text)
	}
	_, err := fmt.Fprintln(a.Stdout, strings.TrimRight(text, "\n"))
	return err
}

func (a *app) isColourful() bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && isTerminal(a.Stdout)
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

var (
	leadingSeverity = lazyregexp.New(`(?m)^P[0-3]\b`)
	// searchMatch is a match in the snippet of a search.
	searchMatch = lazyregexp.New(`«[^«»\n]+»`)
)

func coloured(text string) string {
	codes := map[string]string{"P0": "1;31", "P1": "31", "P2": "33", "P3": "36"}
	text = searchMatch.ReplaceAllString(text, "\x1b[1m${0}\x1b[0m")
	return leadingSeverity.ReplaceAllStringFunc(text, func(severity string) string {
		return "\x1b[" + codes[severity] + "m" + severity + "\x1b[0m"
	})
}
