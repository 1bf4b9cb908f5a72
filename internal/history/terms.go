package history

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"hermes-sre/internal/incident"
)

const (
	mostTerms = 40

	snippetLead, snippetLength = 50, 180 // bytes

	// MarkStart and MarkEnd enclose each match in a snippet.
	MarkStart, MarkEnd = "«", "»"
)

// Term is a text, in lower case, that an incident must hold.
type Term struct {
	Text string
	// Prefix is set when it was typed with a star at its end.
	Prefix bool
}

// Terms is the text of a search.
type Terms []Term

// TermsOf takes what is in double quotes as one term. No character is an operator.
func TermsOf(text string) Terms {
	var found Terms
	parts := strings.Split(strings.ToLower(strings.ToValidUTF8(text, "\ufffd")), `"`)
	for n, part := range parts {
		words := strings.FieldsFunc(part, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
		if quoted := n%2 == 1 && n < len(parts)-1; quoted && len(words) > 0 {
			found = append(found, Term{Text: strings.Join(words, " ")})
			continue
		}
		for _, word := range words {
			found = append(found, Term{cmp.Or(strings.TrimRight(strings.Trim(word, "'*‘’“”«»(),;?!"), ".:"), word), strings.HasSuffix(word, "*")})
		}
	}
	if len(found) == 0 && len(parts) > 1 {
		return Terms{{Text: `"`}}
	}
	return found[:min(len(found), mostTerms)]
}

// isIndexed holds for characters that the tokenizer of incident_words keeps. Its Unicode tables are older than Go's.
func isIndexed(r rune) bool {
	return r >= '0' && r <= '9' || unicode.In(r, unicode.Lu, unicode.Ll) && unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic, unicode.Armenian)
}

// phrases returns the terms that the full-text index can look up.
func (t Terms) phrases() (phrases []string) {
	for _, term := range t {
		if words := strings.FieldsFunc(term.Text, func(r rune) bool { return !isIndexed(r) }); len(words) > 0 {
			phrases = append(phrases, `"`+strings.Join(words, " ")+`"`+map[bool]string{true: "*"}[term.Prefix])
		}
	}
	return phrases
}

// Patterns returns the terms as patterns for LIKE. It leaves out those with non-ASCII letters, whose case LIKE cannot fold.
func (t Terms) Patterns() (patterns []string) {
	for _, term := range t {
		if !strings.ContainsFunc(term.Text, func(r rune) bool { return r > unicode.MaxASCII && unicode.SimpleFold(r) != r }) {
			patterns = append(patterns, "%"+strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(term.Text)+"%")
		}
	}
	return patterns
}

// Score is BM25 with every term weighed alike, in which a match in the first two lines counts four times.
// It is zero if a term is missing.
func (t Terms) Score(words []byte) float64 {
	const usualLength, saturation, lengthWeight, headWeight = 800, 1.2, 0.5, 3
	words = bytes.ToLower(words)
	_, rest, _ := bytes.Cut(words, []byte("\n"))
	_, rest, _ = bytes.Cut(rest, []byte("\n"))
	head := words[:len(words)-len(rest)]
	// The length is rounded, so that similar incidents tie and the newest of them comes first.
	length := 1 - lengthWeight + lengthWeight*float64(len(words)/usualLength+1)
	var total float64
	for _, term := range t {
		count := float64(bytes.Count(words, []byte(term.Text)) + headWeight*bytes.Count(head, []byte(term.Text)))
		if count == 0 {
			return 0
		}
		total += count / (count + saturation*length)
	}
	return total
}

// Snippets returns, by uid, a piece of each incident's text with the matches marked. With no terms it returns nil.
func (t Terms) Snippets(incidents []*incident.Incident) map[string]string {
	if len(t) == 0 {
		return nil
	}
	snippets, pattern := map[string]string{}, t.pattern()
	for _, i := range incidents {
		snippets[i.UID] = snippet(WordsOf(i), pattern)
	}
	return snippets
}

func (t Terms) pattern() *regexp.Regexp {
	var quoted []string
	for _, term := range t {
		quoted = append(quoted, regexp.QuoteMeta(term.Text))
	}
	pattern := regexp.MustCompile("(?i)" + strings.Join(quoted, "|"))
	pattern.Longest()
	return pattern
}

// snippet cuts out the line in which the most terms are found, and marks them.
func snippet(words string, pattern *regexp.Regexp) string {
	lines := strings.Split(strings.NewReplacer(MarkStart, `"`, MarkEnd, `"`).Replace(words), "\n")
	best, most := lines[1], 0
	for _, line := range append(lines[1:], lines[0]) {
		found := pattern.FindAllString(strings.ToLower(line), -1)
		slices.Sort(found)
		if distinct := len(slices.Compact(found)); distinct > most {
			best, most = line, distinct
		}
	}
	if first := pattern.FindStringIndex(best); first != nil && first[0] > snippetLead && len(best) > snippetLength {
		lead := best[first[0]-snippetLead : first[0]]
		best = "…" + lead[strings.IndexByte(lead, ' ')+1:] + best[first[0]:]
	}
	if len(best) > snippetLength {
		best = best[:snippetLength] + "…"
	}
	return pattern.ReplaceAllString(strings.TrimSpace(strings.ToValidUTF8(best, "")), MarkStart+"${0}"+MarkEnd)
}
