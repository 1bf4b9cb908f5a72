package knowngood

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/match"
)

const (
	// maxText is as much as a survey reads of a config. Of a longer file, only the start and the size are compared.
	maxText = 256 << 10
	// maxPathsChecked bounds the search for release links, and maxLinks the links on the way to one path.
	maxPathsChecked = 100
	maxLinks        = 10
)

// Roots lists the document roots of a unit's web server.
type Roots func(s *survey.Survey, unit string) []string

// Reader reads what services run with now, to compare it with the archive. It serves one request, as its survey does.
type Reader struct {
	*survey.Survey
	Archive Archive
	Roots   Roots // may be nil

	key hasher
}

func (r *Reader) hasher() hasher {
	if r.key == nil {
		r.key = r.Archive.hasher()
	}
	return r.key
}

// RootsOf lists the document roots of a unit.
func (r *Reader) RootsOf(unit string) []string {
	if r.Roots == nil {
		return nil
	}
	return r.Roots(r.Survey, unit)
}

func (r *Reader) layoutOf(unit host.Unit) *survey.ConfigLayout {
	if r.Layouts == nil {
		return nil
	}
	return r.Layouts(unit)
}

// onDisk returns what a subject would run with if it were started now.
func (r *Reader) onDisk(subject string) Version {
	if name, isContainer := strings.CutPrefix(subject, OfContainer("")); isContainer {
		return r.imageOf(name)
	}
	unit := r.Unit(subject)
	var now Version
	add := func(e *Entry) {
		if e != nil && entry(now.Entries, e.Path) == nil {
			now.Entries = append(now.Entries, *e)
		}
	}
	var ofUnit survey.Writer
	for _, file := range unit.UnitFiles {
		ofUnit = ofUnit.And(r.WriterOf(file))
	}
	if layout := r.layoutOf(unit); layout != nil {
		now.Searched = r.ReadConfig(unit, layout).Searched
	}
	namers := map[string]survey.Writer{}
	for _, file := range r.ConfigFiles(subject) {
		kind, namedBy := r.kindOf(unit, file), file.NamedBy
		if !file.Included && kind != UnitFile {
			namedBy = ofUnit
		}
		found := r.readFile(file.Name, kind, namedBy)
		if found != nil && (kind == Config || kind == Code) {
			found.Guessed = !file.Included
		}
		if found != nil && kind == Config {
			add(r.readLink(file.Name, ConfigLink, namedBy))
		}
		add(found)
		namers[file.Path] = namedBy.And(r.WriterOf(file.Name))
	}
	for _, named := range r.pathsNamedBy(unit, ofUnit, namers) {
		if keyEnding.MatchString(named.path) {
			add(r.readFile(named.path, Key, named.by))
			continue
		}
		for _, link := range r.linksOnTheWay(named.path) {
			if release := r.readLink(link, Release, named.by); release != nil && !isSystems(link) {
				release.Served = named.served
				add(release)
			}
		}
		for name := named.path; (named.served || named.path == unit.Directory) && path.Dir(name) != "/"; name = path.Dir(name) {
			add(r.readPlace(name, named.served))
		}
	}
	return now
}

func (r *Reader) imageOf(name string) Version {
	for _, c := range r.Containers {
		if c.Name == name && c.Selected {
			return Version{Entries: []Entry{{Path: name, Kind: Image, Target: c.Image, Digest: c.ImageID, At: cmp.Or(c.CreatedAt, c.StartedAt)}}}
		}
	}
	return Version{}
}

var settingsEnding = lazyregexp.New(`\.(conf|cfg|cnf|ini|ya?ml|toml|json|xml|properties|config)$|\.conf\.py$|file$`)

func (r *Reader) kindOf(unit host.Unit, file survey.ConfigFile) Kind {
	isEnvironment := slices.ContainsFunc(unit.EnvironmentFiles, func(pattern string) bool {
		resolved, _ := r.Observer().RealPath(pattern) // a glob leads nowhere
		return match.Name(pattern, file.Name) || match.Name(pattern, file.Path) || resolved == file.Path
	})
	switch {
	case slices.Contains(unit.UnitFiles, file.Name):
		return UnitFile
	case isEnvironment || environmentFile.MatchString(file.Name) || environmentFile.MatchString(file.Path):
		return Environment
	case file.Included || settingsEnding.MatchString(file.Name) || host.Within("/etc", file.Path) && file.Mode&0o111 == 0:
		return Config
	}
	return Code
}

// readFile returns nil for a file that is missing, or that those who can steer the name to it may not read.
func (r *Reader) readFile(name string, kind Kind, namedBy survey.Writer) *Entry {
	data, file, err := host.ReadStart(r.Observer(), name, maxText)
	if err != nil {
		return nil
	}
	e := describe(file, kind, namedBy)
	if name != file.Path {
		e.Name, e.Chooser = name, namedBy.And(r.WriterOf(name))
	}
	if !r.MayRead(e.Chooser, file) {
		return nil
	}
	e.Digest = r.hasher().digest(data)
	switch {
	case kind == Environment:
		e.Variables = r.hasher().variablesOf(data)
	case file.Size > maxText:
		e.Kind, e.Digest = Code, r.hasher().digest(fmt.Append(data, file.Size))
	case kind == UnitFile && !holdsKeys("", data):
		e.raw = data
		e.text, e.Variables = r.hasher().maskUnit(data)
	case holdsKeys(name, data) || holdsKeys(file.Path, nil):
		e.Kind = Key
	case bytes.IndexByte(data, 0) >= 0:
		e.Kind = Code
	case kind == Config:
		e.raw, e.text = data, data
	}
	// An empty text is one that is known.
	if e.keepsText() && e.text == nil {
		e.text = []byte{}
	}
	return e
}

func describe(file host.File, kind Kind, chooser survey.Writer) *Entry {
	return &Entry{
		Path: file.Path, Kind: kind, Target: file.Target, Mode: file.Mode, UID: file.UID, GID: file.GID,
		At: file.Changed, Chooser: chooser, file: file,
	}
}

// readLink returns nil unless the last part of the name is a link.
func (r *Reader) readLink(name string, kind Kind, namedBy survey.Writer) *Entry {
	directory, err := r.Observer().RealPath(path.Dir(name))
	if err != nil {
		return nil
	}
	link, err := r.Observer().Stat(path.Join(directory, path.Base(name)))
	if err != nil || link.Kind != host.Link {
		return nil
	}
	if directory != path.Dir(name) {
		namedBy = namedBy.And(r.WriterOf(path.Dir(name)))
	}
	return describe(link, kind, namedBy)
}

// readPlace returns nil unless the name leads to a directory.
func (r *Reader) readPlace(name string, served bool) *Entry {
	resolved, _ := r.Observer().RealPath(name) // a missing directory fails below
	directory, err := r.Observer().Stat(resolved)
	if err != nil || directory.Kind != host.Directory {
		return nil
	}
	e := describe(directory, Place, survey.Writer{})
	e.Name, e.Served = name, served
	return e
}

// reread gives the present state of a path that is on record, whether or not the service's config still leads there.
// It reports false if that cannot be told.
func (r *Reader) reread(known *Entry) (now *Entry, ok bool) {
	if known.Kind == Image {
		return nil, false
	}
	file, err := r.Observer().Stat(known.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, true
	case err != nil:
		return nil, false
	case known.Kind == Place:
		now = r.readPlace(known.Path, known.Served)
	case file.Kind == host.Link && known.isLink():
		now = r.readLink(known.Path, known.Kind, known.Chooser)
	case file.Kind == host.Link:
		now = r.readLink(known.Path, ConfigLink, known.Chooser)
	case known.Kind == ConfigLink:
		now = r.readFile(known.Path, Config, known.Chooser)
	default:
		now = r.readFile(known.Path, known.Kind, known.Chooser)
	}
	if now == nil || now.Path != known.Path {
		return nil, false
	}
	now.Name, now.Guessed, now.Served = known.Name, known.Guessed, known.Served
	return now, true
}
