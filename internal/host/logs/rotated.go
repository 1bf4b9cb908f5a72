package logs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/text/lazyregexp"
)

// ReadRotated passes the messages of a log and of its rotations to add, oldest first, and lists the files that it read.
// Files and entries older than since are skipped. One file that cannot be read does not stop the others:
// the error then names it. When ctx ends, the error is ctx.Err(), and what was read has been added.
func (r Reader) ReadRotated(ctx context.Context, path string, since time.Time, add func(Message)) (read []string, err error) {
	read = []string{}
	live, err := r.Files.Stat(path)
	if err == nil && live.Kind != host.Regular {
		return read, fmt.Errorf("cannot read %s: it is not a regular file, and links are not followed", path)
	}
	series := rotationsOf(ctx, r.Files, path)
	switch {
	case err == nil:
		series = append(series, live)
	case len(series) == 0 || !errors.Is(err, fs.ErrNotExist): // just after rotation, only the old files exist
		return read, cmp.Or(ctx.Err(), err)
	}

	var failures []error
	for _, file := range series {
		if file.Modified.Before(since) || ctx.Err() != nil {
			continue
		}
		added := false
		err := readFile(ctx, r.Files, file.Path, &scanner{Reader: r, since: since, add: func(message Message) {
			added = true
			add(message)
		}})
		if err == nil || added {
			read = append(read, file.Path)
		}
		failures = append(failures, err)
	}
	return read, cmp.Or(ctx.Err(), errors.Join(failures...))
}

func readFile(ctx context.Context, files host.Files, name string, lines *scanner) error {
	content, err := files.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	if err := scanFile(ctx, content, lines); err != nil {
		return fmt.Errorf("cannot read %s: %w", name, err)
	}
	return nil
}

// datedName matches app-2026-01-01.log, which is how some loggers rotate app.log.
var datedName = lazyregexp.New(`^(.+?)[._-]\d{4}-?\d\d-?\d\d[\d._T-]*(\.[a-z]+?)(?:\.(?:gz|bz2|xz|zst))?$`)

// rotationsOf lists the older files of a log, oldest first. It finds none in a directory that cannot be listed.
func rotationsOf(ctx context.Context, files host.Files, live string) []host.File {
	var found []host.File
	for file, err := range files.Entries(path.Dir(live)) {
		if ctx.Err() != nil {
			break
		}
		if err == nil && file.Kind == host.Regular && isRotationOf(path.Base(live), path.Base(file.Path)) {
			found = append(found, file)
		}
	}

	// Copying a directory changes the times and not the numbers, so numbers decide where every file has one.
	generation := func(file host.File) int {
		number, _, _ := strings.Cut(strings.TrimPrefix(file.Path, live+"."), ".")
		if value, err := strconv.Atoi(number); err == nil && len(number) <= 4 {
			return value
		}
		return -1
	}
	allNumbered := !slices.ContainsFunc(found, func(file host.File) bool { return generation(file) < 0 })
	slices.SortFunc(found, func(a, b host.File) int {
		byName := cmp.Or(cmp.Compare(generation(b), generation(a)), cmp.Compare(a.Path, b.Path))
		if allNumbered {
			return byName
		}
		return cmp.Or(a.Modified.Compare(b.Modified), byName)
	})
	return found
}

func isRotationOf(live, name string) bool {
	if suffix, ok := strings.CutPrefix(name, live); ok && suffix != "" {
		return liveName(suffix) == ""
	}
	if !strings.HasPrefix(name, strings.TrimSuffix(live, path.Ext(live))) {
		return false
	}
	match := datedName.FindStringSubmatch(name)
	return match != nil && match[1]+match[2] == live
}
