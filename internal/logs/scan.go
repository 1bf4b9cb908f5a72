package logs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

const (
	bufferSize   = 64 << 10
	maxLineBytes = 16 << 10
	// maxUndated is how many entries at the start of a file wait for its first time stamp.
	maxUndated = 100
)

// scanner turns the text of one file into entries.
type scanner struct {
	since, now time.Time
	add        func(Entry)

	current draft
	latest  time.Time
	undated []Entry
}

// scan adds what it has read even when it fails.
func (s *scanner) scan(text io.Reader, startsMidLine bool) error {
	defer func() {
		s.finishEntry()
		s.releaseUndated()
	}()
	reader := bufio.NewReaderSize(zeroDropper{text}, bufferSize)
	for {
		raw, err := readLine(reader)
		if !startsMidLine {
			s.take(raw)
		}
		startsMidLine = false
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (s *scanner) take(raw string) {
	next := parseFileLine(raw, s.now)
	if unindented(next.text) == "" {
		return
	}
	if !s.current.join(next) {
		s.finishEntry()
		s.current = newDraft(next)
		if next.at.IsZero() {
			s.current.first.at = s.latest
		}
	}
	if !next.at.IsZero() {
		s.latest = next.at
		s.releaseUndated()
	}
}

func (s *scanner) finishEntry() {
	if s.current.received == 0 || s.isTooOld(s.current.first.at) {
		return
	}
	entry, ok := s.current.entry()
	switch {
	case !ok:
	case entry.At.IsZero():
		if s.undated = append(s.undated, entry); len(s.undated) >= maxUndated {
			s.releaseUndated()
		}
	default:
		s.add(entry)
	}
}

// releaseUndated gives the entries that precede the first time stamp that time, if there is one yet.
func (s *scanner) releaseUndated() {
	for _, entry := range s.undated {
		if entry.At = s.latest; !s.isTooOld(entry.At) {
			s.add(entry)
		}
	}
	s.undated = s.undated[:0]
}

func (s *scanner) isTooOld(at time.Time) bool { return !at.IsZero() && at.Before(s.since) }

// readLine returns the start of the next line as UTF-8, and skips the rest of a huge one.
func readLine(reader *bufio.Reader) (string, error) {
	data, err := reader.ReadSlice('\n')
	text := string(bytes.TrimRight(data[:min(len(data), maxLineBytes)], " \r\n"))
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = reader.ReadSlice('\n')
	}
	if !utf8.ValidString(text) {
		text = fromLatin1(text)
	}
	return strings.TrimPrefix(text, "\ufeff"), err
}

// fromLatin1 converts only the bytes that are not UTF-8, since one log can have writers of both kinds.
func fromLatin1(text string) string {
	var out strings.Builder
	for at := 0; at < len(text); {
		char, size := utf8.DecodeRuneInString(text[at:])
		if char == utf8.RuneError && size == 1 {
			char = charmap.Windows1252.DecodeByte(text[at])
		}
		out.WriteRune(char)
		at += size
	}
	return out.String()
}

// zeroDropper removes the NUL bytes that truncation and crashes leave in a log.
type zeroDropper struct{ source io.Reader }

func (z zeroDropper) Read(buffer []byte) (int, error) {
	for {
		count, err := z.source.Read(buffer)
		kept := bytes.IndexByte(buffer[:count], 0)
		if kept < 0 {
			return count, err
		}
		for _, value := range buffer[kept:count] {
			if value != 0 {
				buffer[kept] = value
				kept++
			}
		}
		if kept > 0 || err != nil {
			return kept, err
		}
	}
}

// stoppable is a reader that fails once its context has ended.
type stoppable struct {
	ctx    context.Context
	source io.Reader
}

func (s stoppable) Read(buffer []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	return s.source.Read(buffer)
}
