// Package knowngood remembers what each service ran with while it was well: its config and unit files, its release links,
// and a container's image. It says what has changed since, and how to go back.
//
// The copies hold secrets. Their text leaves this package only as redacted lines (lines.go, show.go), or to be written back (restore.go).
package knowngood

import (
	"io/fs"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
)

// Kind is the part that an entry plays for its service.
type Kind string

// The kinds of entry. Text is kept only of a Config and a UnitFile.
const (
	Config      Kind = "config"
	ConfigLink  Kind = "config_link" // such as one in sites-enabled
	UnitFile    Kind = "unit_file"
	Environment Kind = "environment"
	Key         Kind = "key"  // or a certificate, or a list of passwords
	Code        Kind = "code" // a program, or any other file that is not known to be a config
	Release     Kind = "release"
	Image       Kind = "image"
	// Of a Place, which is a document root or a working directory or one above it, only the mode and the owner count.
	Place Kind = "place"
)

// Entry is the state of one file, link or image.
type Entry struct {
	// Path leads through no link. For an image, it is the container's name.
	Path string `json:"path"`
	Kind Kind   `json:"kind"`
	// Name is the path by which the service finds a file, if that leads through a link.
	Name string `json:"name,omitempty"`
	// Digest is a keyed hash of a file's content. Variables holds one of each variable that the file sets, by name.
	Digest    string            `json:"digest,omitempty"`
	Variables map[string]string `json:"variables,omitempty"`
	// Target is where a link points, or which image a container runs.
	Target string      `json:"target,omitempty"`
	Mode   fs.FileMode `json:"mode,omitempty"`
	UID    int         `json:"uid,omitempty"`
	GID    int         `json:"gid,omitempty"`
	// At is when it last changed in any way.
	At time.Time `json:"at"`
	// Chooser is who, besides root, can make the service's config lead to this path. It is restored with those rights.
	Chooser survey.Writer `json:"chooser,omitzero"`
	// Guessed marks a file that only its name or its place connects with the service.
	Guessed bool `json:"guessed,omitempty"`
	// Served marks what lies on the way to a document root. A change to it takes effect with no reload.
	Served bool `json:"served,omitempty"`
	// Untried marks a file that was changed after the service last read it, with no earlier version on record.
	Untried bool `json:"untried,omitempty"`

	// text has the variables of a unit file masked, and raw is the file as it is.
	text, raw []byte
	file      host.File
}

func (e *Entry) isLink() bool { return e.Kind == Release || e.Kind == ConfigLink }

func (e *Entry) keepsText() bool { return e.Kind == Config || e.Kind == UnitFile }

// needsStart reports whether a reload leaves the service as it was, whatever became of the entry.
func (e *Entry) needsStart() bool { return e.Kind == UnitFile || e.Kind == Environment }

// sameContent compares two entries, either of which may be nil for a path where nothing is.
func sameContent(a, b *Entry) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Digest == b.Digest && a.Target == b.Target
}

func same(a, b *Entry) bool {
	return sameContent(a, b) && (a == nil || a.isLink() || a.Mode == b.Mode && a.UID == b.UID && a.GID == b.GID)
}

// Version is all that a service ran with at one time.
type Version struct {
	// Since is when it was first seen to run well, and LoadedAt when the service took it up.
	Since    time.Time `json:"since"`
	LoadedAt time.Time `json:"loaded_at"`
	Entries  []Entry   `json:"entries"`
	// Searched holds the paths and globs at which the program looks for its config.
	Searched []string `json:"searched,omitempty"`
}

// entry returns nil if there is none for the path.
func entry(entries []Entry, path string) *Entry {
	if at := slices.IndexFunc(entries, func(e Entry) bool { return e.Path == path }); at >= 0 {
		return &entries[at]
	}
	return nil
}

// Record is what is remembered of one unit or container.
type Record struct {
	Subject string `json:"subject"`
	// SeenAt is the day on which it was last seen well.
	SeenAt time.Time `json:"seen_at"`
	// Versions are oldest first.
	Versions []Version `json:"versions"`
	// Pending holds the edits that lay on disk while the service was well, and that it was not seen to load.
	Pending []Entry `json:"pending,omitempty"`
	// Rewrites counts the pending edits in a row of each guessed file. One that keeps changing is the service's own state.
	Rewrites map[string]int `json:"rewrites,omitempty"`
	// Texts holds the content of the entries, by digest.
	Texts map[string][]byte `json:"texts,omitempty"`
}

// Latest returns nil if the service has never been seen well.
func (r *Record) Latest() *Version {
	if len(r.Versions) == 0 {
		return nil
	}
	return &r.Versions[len(r.Versions)-1]
}

// OfContainer is the subject of a container's record. That of a unit is its name.
func OfContainer(name string) string { return "container:" + name }

// Name identifies a version among those of its record.
func (v *Version) Name() string { return v.Since.UTC().Format(time.RFC3339Nano) }

// Named returns nil if no version has the name.
func (r *Record) Named(name string) *Version {
	return r.newest(func(v *Version) bool { return v.Name() == name })
}

// Pointing returns the newest version in which a link had a target, or nil.
func (r *Record) Pointing(link, target string) *Version {
	return r.newest(func(v *Version) bool {
		e := entry(v.Entries, link)
		return e != nil && e.Target == target
	})
}

func (r *Record) newest(is func(*Version) bool) *Version {
	for n := range slices.Backward(r.Versions) {
		if is(&r.Versions[n]) {
			return &r.Versions[n]
		}
	}
	return nil
}

// Covers reports whether the versions tell what became of the files at a time.
func (r *Record) Covers(at time.Time) bool {
	return len(r.Versions) > 0 && at.After(r.Versions[0].Since)
}

// PendingBefore returns the edit that a difference was made on top of, if the service was never seen to load that. Otherwise it is nil.
func (r *Record) PendingBefore(d Difference) *Entry {
	if pending := entry(r.Pending, d.Path()); pending != nil && !sameContent(pending, d.After) {
		return pending
	}
	return nil
}
