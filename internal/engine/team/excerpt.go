package team

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

// The limits on what an incident keeps of a result, in characters.
const (
	longestExcerpt = 600
	longestLine    = 300
)

// tellingWord leaves out the shortest words, which any two texts share.
var tellingWord = lazyregexp.New(`[\pL\d]{4,}|\d{3}`)

func wordsOf(text string) []string {
	return slices.Compact(slices.Sorted(slices.Values(tellingWord.FindAllString(strings.ToLower(text), -1))))
}

// excerpt keeps the lines of a result that share most with a claim, in their order. With none, it keeps the start.
func excerpt(result, claim string) string {
	lines := strings.Split(result, "\n")
	ranked := rankLines(lines, wordsOf(claim))
	if len(ranked) == 0 || utf8.RuneCountInString(result) <= longestExcerpt {
		return redact.Cut(result, longestExcerpt)
	}
	kept, room := slices.Repeat([]string{redact.Ellipsis}, len(lines)), longestExcerpt
	for _, n := range ranked {
		line := redact.Cut(strings.TrimSpace(lines[n]), longestLine)
		room -= utf8.RuneCountInString(line)
		if room < 0 {
			break
		}
		kept[n] = line
	}
	return strings.Join(slices.Compact(kept), "\n")
}

// rankLines returns the indexes of the lines that have any of the words, best first. A long word counts more, and one in many lines less.
func rankLines(lines, words []string) (ranked []int) {
	linesWith := map[string][]int{}
	for n, line := range lines {
		for _, word := range wordsOf(line) {
			linesWith[word] = append(linesWith[word], n)
		}
	}
	scores := make([]float64, len(lines))
	for _, word := range words {
		for _, n := range linesWith[word] {
			scores[n] += float64(len(word)) / float64(len(linesWith[word]))
		}
	}
	for n, score := range scores {
		if score > 0 {
			ranked = append(ranked, n)
		}
	}
	slices.SortStableFunc(ranked, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return ranked
}
