package knowngood

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/match"
	"hermes-sre/internal/text/redact"
)

// A guessed file that was rewritten this often while the service ran on is its state, and not its config.
const restless = 4

// Difference is one path that is not as it was. Before is nil if it was added, and After if it was removed.
type Difference struct {
	Before, After *Entry
	At            time.Time
	// Lines are those that changed, redacted, less comments and blank ones.
	Lines []Line
}

func (d Difference) entry() *Entry { return cmp.Or(d.Before, d.After) }

// Path is the file or the link, or the container.
func (d Difference) Path() string { return d.entry().Path }

// Kind is what the path was to the service, or else what it is now.
func (d Difference) Kind() Kind { return d.entry().Kind }

// Served reports whether it lies on the way to a document root.
func (d Difference) Served() bool { return d.entry().Served }

// Cosmetic reports whether nothing but comments and blank lines changed.
func (d Difference) Cosmetic() bool {
	_, knowsBefore := textOf(d.Before)
	return knowsBefore && d.After != nil && d.After.text != nil && len(d.Lines)+len(d.details()) == 0
}

// Since lists how a subject's files differ from one of its versions.
func (r *Reader) Since(record *Record, good *Version) []Difference {
	return r.withLines(record.Subject, good, r.differences(record, good, r.onDisk(record.Subject)))
}

// Between lists how a version differs from the one before it.
func (r *Reader) Between(subject string, before, after *Version) []Difference {
	var found []Difference
	for n := range before.Entries {
		was := &before.Entries[n]
		if is := entry(after.Entries, was.Path); is != nil && !same(was, is) {
			found = append(found, Difference{Before: was, After: is, At: is.At})
		} else if _, err := r.Observer().Stat(was.Path); is == nil && err != nil {
			found = append(found, Difference{Before: was, At: after.LoadedAt})
		}
	}
	return r.withLines(subject, before, withoutConsequences(append(found, additions(before, after)...)))
}

func (r *Reader) differences(record *Record, good *Version, now Version) []Difference {
	var found []Difference
	for n := range good.Entries {
		was := &good.Entries[n]
		is, known := entry(now.Entries, was.Path), true
		if is == nil {
			is, known = r.reread(was)
		}
		if known && !same(was, is) && record.Rewrites[was.Path] < restless {
			found = append(found, Difference{Before: was, After: is, At: r.changedAt(was.Path, is)})
		}
	}
	return withoutConsequences(append(found, additions(good, &now)...))
}

// changedAt dates a removal by the nearest directory that is left.
func (r *Reader) changedAt(file string, now *Entry) time.Time {
	if now != nil {
		return now.At
	}
	for directory := path.Dir(file); ; directory = path.Dir(directory) {
		if found, err := r.Observer().Stat(directory); err == nil || directory == "/" {
			return found.Changed
		}
	}
}

// additions lists the files that are new. One that is read only because a line now names it may have been there all along.
func additions(before, after *Version) []Difference {
	sameUnit := !slices.ContainsFunc(after.Entries, func(e Entry) bool {
		return e.Kind == UnitFile && !sameContent(&e, entry(before.Entries, e.Path))
	})
	var found []Difference
	for n := range after.Entries {
		is := &after.Entries[n]
		wouldHaveBeenRead := slices.ContainsFunc(before.Searched, func(pattern string) bool {
			name := cmp.Or(is.Name, is.Path)
			return match.Name(pattern, name) || match.Name(pattern, path.Dir(name))
		})
		isNew := is.Kind == UnitFile || wouldHaveBeenRead || (is.Guessed || is.Kind == Environment) && sameUnit && is.At.After(before.Since)
		if isNew && entry(before.Entries, is.Path) == nil {
			found = append(found, Difference{After: is, At: is.At})
		}
	}
	return found
}

// withoutConsequences drops the files that came or went only because a link to them did.
func withoutConsequences(found []Difference) []Difference {
	return slices.DeleteFunc(slices.Clone(found), func(d Difference) bool {
		return (d.Before == nil || d.After == nil) && !d.entry().isLink() && slices.ContainsFunc(found, func(link Difference) bool {
			return link.entry().isLink() && d.entry().Name != "" && host.Within(link.Path(), d.entry().Name)
		})
	})
}

func (r *Reader) withLines(subject string, earlier *Version, found []Difference) []Difference {
	var secrets redact.Secrets
	if len(found) > 0 && !strings.HasPrefix(subject, OfContainer("")) {
		secrets = r.Secrets(subject)
	}
	for n, d := range found {
		before, knowsBefore := textOf(earlier.behind(d.Before))
		after, knowsAfter := textOf(d.After)
		if !knowsBefore || !knowsAfter || d.After == nil {
			continue
		}
		found[n].Lines = changedLines(before, after, secrets)
		// A program may read an environment file by itself, under any name. One that all users may read keeps no secret.
		if d.After.Mode&0o004 == 0 && (mostlySetsVariables(before) || mostlySetsVariables(after)) {
			for m, line := range found[n].Lines {
				found[n].Lines[m] = Line{line.Number, withoutValue(line.Before), withoutValue(line.After)}
			}
		}
	}
	return found
}

// behind returns the file that a link led to, and any other entry as it is. An editor such as sed replaces a link by an edited copy.
func (v *Version) behind(e *Entry) *Entry {
	if e == nil || e.Kind != ConfigLink {
		return e
	}
	if at := slices.IndexFunc(v.Entries, func(file Entry) bool { return file.Name == e.Path }); at >= 0 {
		return &v.Entries[at]
	}
	return e
}

func textOf(e *Entry) (text string, known bool) {
	if e == nil {
		return "", true
	}
	return string(e.text), e.text != nil
}

// Text says what became of the path, without its lines. It holds no secret, and has yet to be cleaned.
func (d Difference) Text() string {
	text := d.Path() + " was changed"
	switch was, is := d.Before, d.After; {
	case is == nil:
		return d.Path() + " was removed"
	case is.Kind == Image && was.Target == is.Target:
		return fmt.Sprintf("container %s got a new build of the image %s", is.Path, is.Target)
	case is.Kind == Image:
		return fmt.Sprintf("container %s went from the image %s to %s", is.Path, was.Target, is.Target)
	case was == nil && is.isLink():
		return fmt.Sprintf("%s was added, as a link to %s", is.Path, is.Target)
	case was == nil:
		text = is.Path + " was added"
	case was.isLink() && is.isLink():
		return fmt.Sprintf("%s was moved from %s to %s", is.Path, was.Target, is.Target)
	case is.isLink():
		return fmt.Sprintf("%s was replaced by a link to %s", is.Path, is.Target)
	}
	if details := d.details(); len(details) > 0 {
		text += " (" + human.List(details, 4) + ")"
	}
	return text
}

// details words the changes to a file that its lines do not show.
func (d Difference) details() []string {
	if d.After == nil {
		return nil
	}
	was, is := d.Before, d.After
	if was == nil {
		return changedVariables(nil, is.Variables)
	}
	details := changedVariables(was.Variables, is.Variables)
	if was.Mode != is.Mode && !was.isLink() {
		details = append(details, fmt.Sprintf("its mode went from %03o to %03o", was.Mode, is.Mode))
	}
	if (was.UID != is.UID || was.GID != is.GID) && !was.isLink() {
		details = append(details, fmt.Sprintf("its owner went from %d:%d to %d:%d", was.UID, was.GID, is.UID, is.GID))
	}
	return details
}

// Brief is Text with the first change to the lines, for a summary.
func (d Difference) Brief() string {
	if len(d.Lines) == 0 {
		return d.Text()
	}
	first := d.Lines[0]
	place := fmt.Sprintf("%s:%d", d.Path(), first.Number)
	more := ""
	if len(d.Lines) > 1 {
		more = " (and " + human.Count(len(d.Lines)-1, "more line") + ")"
	}
	was, is := focus(first.Before, first.After)
	switch {
	case d.Before == nil:
		return fmt.Sprintf("%s, with “%s”%s", d.Text(), is, more)
	case was == "":
		return fmt.Sprintf("“%s” was added at %s%s", is, place, more)
	case is == "":
		return fmt.Sprintf("“%s” was removed from %s%s", was, place, more)
	case was == is:
		return fmt.Sprintf("a secret in “%s” was changed at %s%s", is, place, more)
	}
	return fmt.Sprintf("%s was changed from “%s” to “%s”%s", place, was, is, more)
}

// Names lists the paths by which a service may call the file.
func (d Difference) Names() []string { return []string{d.Path(), d.entry().Name} }

// Settings lists the statements and the names of the variables that changed.
func (d Difference) Settings() (settings []string) {
	for _, line := range d.Lines {
		was, is := focus(line.Before, line.After)
		settings = append(settings, was, is)
	}
	for _, change := range changedVariables(cmp.Or(d.Before, &Entry{}).Variables, cmp.Or(d.After, &Entry{}).Variables) {
		name, _, _ := strings.Cut(change, " ")
		settings = append(settings, name)
	}
	return settings
}

// PointsAt is the present target of a link, or "" if it is gone.
func (d Difference) PointsAt() string { return cmp.Or(d.After, &Entry{}).Target }

// NeedsLoad reports whether the change is known to have no effect until the service is started or reloaded.
func (d Difference) NeedsLoad() bool {
	e := d.entry()
	return e.needsStart() || (e.Kind == Config || e.Kind == ConfigLink) && !e.Guessed
}
