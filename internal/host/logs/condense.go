package logs

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/text/redact"
)

// Summary is a log in brief.
type Summary struct {
	Entries  int       `json:"entries"`
	Patterns []Pattern `json:"patterns"`
	Omitted  int       `json:"omitted"` // patterns beyond the limit
}

// Pattern stands for the entries that differ only in their variable parts, which it shows as <*>.
type Pattern struct {
	Pattern string    `json:"pattern"`
	Level   Level     `json:"level"`
	Count   int       `json:"count"`
	First   time.Time `json:"first,omitzero"`
	Last    time.Time `json:"last,omitzero"`
	Example string    `json:"example"`
}

const (
	// Each level has its own room, and each family a share of that, so that a flood cannot crowd out a rare error.
	maxPatternsPerLevel  = 2000
	maxPatternsPerFamily = 100
	// siblingsToMerge patterns that differ in the same few words show that those words are variables, such as user names.
	siblingsToMerge = 8

	maxExampleRunes     = 600
	maxExampleLineRunes = 200
	exampleHead         = 4
	exampleTail         = 6
)

// Condenser counts entries by pattern, in bounded memory. It is not safe for concurrent use.
type Condenser struct {
	entries int
	raised  []Pattern
	levels  [Error + 1]table
	scratch []byte
	words   []string
}

// table holds the patterns of one level.
type table struct {
	byText   map[string]*group
	families map[family][]*group
	others   Pattern // what there was no room for
}

// family is what patterns must share to be compared at all.
type family struct {
	firstWord string
	words     int
}

type group struct {
	Pattern
	words  []string
	merged uint64 // a bit for each word that merging made a wildcard
}

// NewCondenser returns an empty Condenser.
func NewCondenser() *Condenser {
	condenser := &Condenser{}
	for level := Info; level <= Error; level++ {
		condenser.levels[level] = table{
			byText: map[string]*group{}, families: map[family][]*group{},
			others: Pattern{Pattern: "(other " + level.String() + " lines, too varied to group)", Level: level},
		}
	}
	return condenser
}

// Add counts one entry. A stack trace counts under its verdict.
func (c *Condenser) Add(entry Entry) {
	c.entries++
	if strings.Contains(entry.Text, "\n") {
		verdict := Deciding(entry)
		c.scratch = appendPattern(c.scratch[:0], verdict.Line)
		if verdict.Location != "" {
			c.scratch = append(c.scratch, " at "+redact.Cut(verdict.Location, maxExampleLineRunes)...)
		}
	} else {
		c.scratch = appendPattern(c.scratch[:0], entry.Text)
	}

	patterns := c.table(entry.Level)
	pattern := patterns.known(c.scratch)
	if pattern == nil {
		text := string(c.scratch)
		c.words = slices.AppendSeq(c.words[:0], strings.SplitSeq(text, " "))
		pattern = patterns.place(text, c.words)
	}
	if pattern.Count == 0 {
		pattern.Example = exampleOf(entry.Text)
	}
	pattern.count(1, entry.At, entry.At)
}

// AddMessage is Add for a line that is not cleaned yet. A line that fits a known pattern only raises
// a count, so none of its text is shown and it needs no cleaning. Any other is cleaned first.
func (c *Condenser) AddMessage(message Message) {
	if !message.joined {
		c.scratch = c.scratch[:0]
		if message.writer != "" {
			c.scratch = appendPattern(c.scratch, message.writer)
		}
		c.scratch = appendPattern(c.scratch, message.text)
		if pattern := c.table(message.Level).known(c.scratch); pattern != nil {
			c.entries++
			pattern.count(1, message.At, message.At)
			return
		}
	}
	if entry, ok := message.Entry(); ok {
		c.Add(entry)
	}
}

func (c *Condenser) table(level Level) *table { return &c.levels[min(max(level, Info), Error)] }

// Raise lists the patterns of a jump first among the warnings. If its lines were left out before, it returns how many it adds.
func (c *Condenser) Raise(jump Jump, leftOut bool) (added int) {
	for _, pattern := range jump.patterns {
		if leftOut {
			added += pattern.Count
		} else if known := c.table(Info).byText[pattern.Pattern]; known != nil && known.Count == pattern.Count {
			delete(c.table(Info).byText, pattern.Pattern)
		}
		pattern.Level = Warning
		c.raised = append(c.raised, pattern)
	}
	c.entries += added
	return added
}

// Summary lists errors first, and within a level rare before common. A limit of zero means none.
func (c *Condenser) Summary(limit int) Summary {
	patterns := []Pattern{}
	for _, level := range c.levels {
		for _, known := range level.byText {
			patterns = append(patterns, known.Pattern)
		}
		if level.others.Count > 0 {
			patterns = append(patterns, level.others)
		}
	}
	slices.SortFunc(patterns, func(a, b Pattern) int {
		return cmp.Or(cmp.Compare(b.Level, a.Level), cmp.Compare(a.Count, b.Count), b.Last.Compare(a.Last), cmp.Compare(a.Pattern, b.Pattern))
	})
	errorsEnd := 0
	for errorsEnd < len(patterns) && patterns[errorsEnd].Level == Error {
		errorsEnd++
	}
	patterns = slices.Insert(patterns, errorsEnd, c.raised...)
	if limit <= 0 || limit > len(patterns) {
		limit = len(patterns)
	}
	return Summary{Entries: c.entries, Patterns: patterns[:limit], Omitted: len(patterns) - limit}
}

func (p *Pattern) count(entries int, first, last time.Time) {
	p.Count += entries
	if !first.IsZero() && (p.First.IsZero() || first.Before(p.First)) {
		p.First = first
	}
	if last.After(p.Last) {
		p.Last = last
	}
}

func exampleOf(text string) string {
	if !strings.Contains(text, "\n") {
		return strings.Clone(redact.Cut(text, maxExampleRunes))
	}
	var lines excerpt
	for text := range strings.SplitSeq(text, "\n") {
		lines.add(redact.Cut(text, maxExampleLineRunes))
	}
	lines.shorten(exampleHead, exampleTail)
	return lines.String()
}

// known returns nil unless the masked text is a pattern, or differs from one only in merged words.
func (t *table) known(masked []byte) *Pattern {
	if found := t.byText[string(masked)]; found != nil {
		return &found.Pattern
	}
	first, _, _ := bytes.Cut(masked, []byte(" "))
	for _, member := range t.families[family{string(first), bytes.Count(masked, []byte(" ")) + 1}] {
		if member.merged != 0 && member.covers(masked) {
			return &member.Pattern
		}
	}
	return nil
}

// covers reports whether a text with as many words differs from the group only in its merged words.
func (g *group) covers(masked []byte) bool {
	for i, word := range g.words {
		length := len(word)
		if g.merged&wordBit(i) != 0 {
			length = bytes.IndexByte(masked, ' ')
			if length < 0 {
				return true
			}
		} else if len(masked) < length || string(masked[:length]) != word || len(masked) > length && masked[length] != ' ' {
			return false
		}
		masked = masked[min(length+1, len(masked)):]
	}
	return true
}

// place makes the pattern for a text that is not known.
func (t *table) place(text string, words []string) *Pattern {
	key := family{words[0], len(words)}
	members := t.families[key]
	var differences [maxPatternsPerFamily]uint64
	for i, member := range members {
		differences[i] = member.differences(words)
	}
	if varying := commonDifference(differences[:len(members)], len(words)); varying != 0 {
		return t.merge(key, words, varying)
	}
	if len(members) >= maxPatternsPerFamily || len(t.byText) >= maxPatternsPerLevel {
		return &t.others
	}
	return t.insert(key, &group{Pattern: Pattern{Pattern: text, Level: t.others.Level}, words: slices.Clone(words)})
}

func (t *table) insert(key family, added *group) *Pattern {
	if known := t.byText[added.Pattern.Pattern]; known != nil {
		known.merged |= added.merged
		known.count(added.Count, added.First, added.Last)
		return &known.Pattern
	}
	t.byText[added.Pattern.Pattern], t.families[key] = added, append(t.families[key], added)
	return &added.Pattern
}

// differences has a bit for each word that differs. The last bit stands for all the words from there on.
func (g *group) differences(words []string) (differing uint64) {
	for i, word := range g.words {
		if word != words[i] {
			differing |= wordBit(i)
		}
	}
	return differing
}

func wordBit(position int) uint64 { return 1 << min(position, 63) }

// commonDifference finds a few words in which enough siblings differ, or returns zero.
func commonDifference(differences []uint64, words int) uint64 {
	slices.Sort(differences)
	for i, differing := range differences {
		last := i + siblingsToMerge - 1
		if last < len(differences) && differences[last] == differing && bits.OnesCount64(differing) <= (words+1)/3 {
			return differing
		}
	}
	return 0
}

// merge replaces the patterns that differ only in the varying words with one.
func (t *table) merge(key family, words []string, varying uint64) *Pattern {
	general := &group{Pattern: Pattern{Level: t.others.Level}, words: slices.Clone(words), merged: varying}
	for i := range words {
		if varying&wordBit(i) != 0 {
			general.words[i] = wildcard
		}
	}
	general.Pattern.Pattern = strings.Join(general.words, " ")
	t.families[key] = slices.DeleteFunc(t.families[key], func(member *group) bool {
		if member.differences(words)&^varying != 0 {
			return false
		}
		general.Example = cmp.Or(general.Example, member.Example)
		general.count(member.Count, member.First, member.Last)
		delete(t.byText, member.Pattern.Pattern)
		return true
	})
	return t.insert(key, general)
}
