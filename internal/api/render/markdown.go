package render

import (
	"cmp"
	"fmt"
	"strings"

	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

const maxMarkdownText = 20_000

// wordOrCode matches a word, or a command in backticks that stands by itself.
var wordOrCode = lazyregexp.New("(`[^` ][^`]*`[.,;:]?)(?: |$)|[^ ]+")

// markdownText makes text safe within a line. A word that could be markup, HTML, a link or a mention becomes
// a code span, which reads better in the source than backslashes do, and which no renderer turns into a link.
func markdownText(value any) string {
	line := strings.Join(strings.Fields(redact.Clean(fmt.Sprint(value), maxMarkdownText)), " ")
	var words []string
	for _, match := range wordOrCode.FindAllStringSubmatch(line, -1) {
		words = append(words, cmp.Or(match[1], markdownWord(match[0])))
	}
	return strings.Join(words, " ")
}

func markdownWord(word string) string {
	isLink := strings.Contains(word, "://") || strings.Contains(strings.ToLower(word), "www.")
	if !isLink && !strings.ContainsAny(word, "\\`*_[]<>|&~#$@{") {
		return word
	}
	start, punctuation := len(word)-len(strings.TrimLeft(word, "(“")), ".,;:”"
	if !strings.Contains(word[start:], "(") {
		punctuation += ")"
	}
	end := len(strings.TrimRight(word, punctuation))
	return word[:start] + codeSpan(word[start:end]) + word[end:]
}

func codeSpan(word string) string {
	fence := "`"
	for strings.Contains(word, fence) {
		fence += "`"
	}
	if len(fence) > 1 {
		word = " " + word + " "
	}
	return fence + word + fence
}

// markdownBlock makes an indented code block, which has no fence that the text could close.
func markdownBlock(text string) string {
	return "    " + strings.ReplaceAll(redact.CleanLines(text, maxMarkdownText), "\n", "\n    ")
}

// blockMarker matches what would make a line a list item or a rule.
var blockMarker = lazyregexp.New(`^(\d*)([-+.)])`)

// markdownQuote makes each line a paragraph of one block quote.
func markdownQuote(text string) string {
	var paragraphs []string
	for line := range strings.Lines(redact.CleanLines(text, maxMarkdownText)) {
		if safe := markdownText(line); safe != "" {
			paragraphs = append(paragraphs, "> "+blockMarker.ReplaceAllString(safe, `$1\$2`))
		}
	}
	return strings.Join(paragraphs, "\n>\n")
}
