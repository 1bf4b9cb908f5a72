package human

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// ordinaryWords may begin a clause of ours. Any other first word may be a unit, a path or a command, whose case must stay.
var ordinaryWords = strings.Fields(`a all an another at before binary clients connections every files in it its many most no nobody none
	nothing old one only probably processes requests shortly somebody temporary that the their there they this those`)

// Sentence makes a whole sentence of a clause. An empty clause stays empty.
func Sentence(clause string) string {
	clause = opening(strings.TrimSpace(clause))
	last, _ := utf8.DecodeLastRuneInString(strings.TrimSuffix(clause, "”"))
	if clause == "" || last == '.' || last == '?' || strings.HasSuffix(clause, "…") {
		return clause
	}
	return clause + "."
}

func opening(clause string) string {
	if first, _, _ := strings.Cut(clause, " "); slices.Contains(ordinaryWords, first) {
		return Capital(clause)
	}
	return clause
}

// Then ends the last sentence of a text, and begins another with the clause. That has no full stop, so that it can go on.
func Then(text, clause string) string { return text + ". " + opening(clause) }

// Capital is for a text that is known to begin with an ordinary word.
func Capital(text string) string {
	if text == "" || text[0] < 'a' || text[0] > 'z' {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}

// Paragraph makes a sentence of each clause that is not empty, and joins them.
func Paragraph(clauses ...string) string {
	var sentences []string
	for _, clause := range clauses {
		if sentence := Sentence(clause); sentence != "" {
			sentences = append(sentences, sentence)
		}
	}
	return strings.Join(sentences, " ")
}

// Series gives "a", "a, and b" or "a, b, and c", for clauses.
func Series(clauses []string) string {
	if last := len(clauses) - 1; last > 0 {
		return strings.Join(clauses[:last], ", ") + ", and " + clauses[last]
	}
	return strings.Join(clauses, "")
}
