package knowngood

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
)

// namedPath is a path that a unit or its config names.
type namedPath struct {
	path   string
	by     survey.Writer
	served bool
}

// pathsNamedBy lists the paths that may be, or lead to, a release or a key. namers says who can write each config file.
func (r *Reader) pathsNamedBy(unit host.Unit, ofUnit survey.Writer, namers map[string]survey.Writer) []namedPath {
	var paths []namedPath
	roots := r.RootsOf(unit.Name)
	add := func(name string, by survey.Writer) {
		name = path.Clean(name)
		isNew := !slices.ContainsFunc(paths, func(p namedPath) bool { return p.path == name })
		if path.IsAbs(name) && isNew && len(paths) < maxPathsChecked && (!isSystems(name) || keyEnding.MatchString(name)) {
			paths = append(paths, namedPath{name, by, slices.Contains(roots, name)})
		}
	}
	add(unit.Directory, ofUnit)
	for where, line := range r.ConfigLines(unit.Name) {
		file, _, _ := strings.Cut(where, ":")
		by, inFile := namers[file]
		if !inFile {
			by = ofUnit
		}
		for _, name := range survey.PathsIn(line) {
			add(name, by)
		}
	}
	// Where two paths lead through one link, the first decides whether that is served.
	slices.SortStableFunc(paths, func(a, b namedPath) int { return cmp.Compare(rank(a), rank(b)) })
	return paths
}

func rank(p namedPath) int {
	if p.served {
		return 0
	}
	return 1
}

// isSystems reports whether a path lies where the distribution keeps its files, and nobody deploys.
func isSystems(name string) bool {
	if host.Within("/usr/local", name) || host.Within("/usr/share/nginx", name) {
		return false
	}
	return slices.ContainsFunc(strings.Fields("/bin /sbin /lib /lib64 /usr /etc /dev /proc /sys /run /var/run /var/lock /var/log"),
		func(top string) bool { return host.Within(top, name) })
}

// linksOnTheWay lists the links that a path leads through, by their real paths.
func (r *Reader) linksOnTheWay(name string) (links []string) {
	at := "/"
	for rest := strings.Split(name, "/"); len(rest) > 0 && len(links) < maxLinks; {
		file, err := r.Observer().Stat(path.Join(at, rest[0]))
		if err != nil {
			break
		}
		rest = rest[1:]
		if file.Kind != host.Link {
			at = file.Path
			continue
		}
		links, rest = append(links, file.Path), append(strings.Split(file.Target, "/"), rest...)
		if path.IsAbs(file.Target) {
			at = "/"
		}
	}
	return links
}

// LeadsThrough reports whether a path leads through a link.
func (r *Reader) LeadsThrough(name, link string) bool {
	return host.Within(link, name) || slices.Contains(r.linksOnTheWay(name), link)
}
