package diagnose

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
)

// mostSourcesSearched bounds the search of an application's directory for the file that was changed.
const mostSourcesSearched = 20_000

// pageSource is where a page comes from, as far as that is known.
type pageSource struct {
	files host.Files
	// file is the script or the document that was asked for, and root is the directory of the application.
	file, root string
}

// wrongPage explains a page that comes with a good status, and is empty or wrong. No error marks the way to its maker,
// so this goes by where the request is routed. A restart would make the same page.
func wrongPage(s *scene, at visit) *candidate {
	if at.trace == nil || !at.trace.HasBadPage() || at.request == nil {
		return nil
	}
	found := &candidate{
		kind: cause.WrongPage, grade: hint, openTo: anyEdge &^ toClient,
		summary:  fmt.Sprintf("%s answers with %s", at.to.name(), at.trace.Detail),
		evidence: []fact{{"probe", fmt.Sprintf("the request for %s ends at %s", at.request.path, at.to.name())}},
		remedy:   "Look at what was last changed in the application, and at the errors that it hides. If the page is meant to be so, close the incident.",
	}
	to, routed := s.destinationOf(at)
	if routed && len(to.Route.Upstreams) > 0 {
		found.summary, found.evidence = fmt.Sprintf("%s passes on %s from its upstream", at.to.name(), at.trace.Detail), nil
		return found
	}
	source := s.sourceOfApplication(at)
	if routed {
		source = pageSource{files: to.server.Files, file: to.File}
	}
	if source.file != "" {
		found.summary += " from " + source.file
	}
	switch changed, ok := s.changedSource(at, source); {
	case ok && changed.Path == source.file:
		found.summary, found.grade = found.summary+", which was changed at "+s.clockTime(changed.Modified), likely
		found.evidence = append(found.evidence, changeOf(changed))
	case ok:
		found.summary, found.grade = fmt.Sprintf("%s. %s was changed at %s", found.summary, changed.Path, s.clockTime(changed.Modified)), likely
		found.evidence = append(found.evidence, changeOf(changed))
	case routed && source.file == "":
		found.summary += fmt.Sprintf(", by its own config (%s)", to.Route.Place)
	}
	return found
}

func changeOf(file host.File) fact {
	return fact{file.Path, fmt.Sprintf("the file has %s since %s", human.Bytes(file.Size), human.Stamp(file.Modified))}
}

// sourceOfApplication takes the script that a web server named, or else the directory in which the application runs.
func (s *scene) sourceOfApplication(at visit) pageSource {
	source := pageSource{files: s.Machine, file: at.request.script, root: at.request.root}
	members := s.members(at.to)
	if len(members) == 0 {
		return source
	}
	if members[0].ContainerID != "" {
		source.files = s.Machine.FilesOf(members[0].PID)
	}
	detail, _ := s.Machine.ProcessDetail(members[0].PID) // one that has ended has no directory
	source.root = cmp.Or(source.root, detail.Directory)
	return source
}

// changedSource finds the requested file, or else the newest source of the application, if it was changed as the page went wrong.
func (s *scene) changedSource(at visit, source pageSource) (newest host.File, found bool) {
	onset := s.onsetOf(at.symptom)
	since := onset.Add(-justBefore)
	if well := s.lastSeenWell(at.symptom).Add(-provingTime); well.After(since) {
		since = well
	}
	// A symptom is dated by the start of its poll.
	until := onset.Add(at.trace.Request.Timeout + time.Second)
	isRecent := func(file host.File) bool {
		return file.Kind == host.Regular && file.Modified.After(since) && file.Modified.Before(until)
	}
	if resolved, err := source.files.RealPath(source.file); err == nil && source.file != "" {
		if file, err := source.files.Stat(resolved); err == nil && isRecent(file) {
			file.Path = source.file
			return file, true
		}
	}
	root, err := source.files.RealPath(source.root)
	if err != nil || source.root == "" || root == "/" {
		return host.File{}, false
	}
	endings := strings.Fields(sourceEndings + " .html .twig .jsp")
	for directories, seen := []string{root}, 0; len(directories) > 0; directories = directories[1:] {
		for file, err := range source.files.Entries(directories[0]) {
			seen++
			switch {
			case seen > mostSourcesSearched:
				return newest, found
			case err != nil, strings.HasPrefix(path.Base(file.Path), "."), strings.Contains(path.Base(file.Path), "cache"):
			case file.Kind == host.Directory:
				directories = append(directories, file.Path)
			case isRecent(file) && slices.Contains(endings, path.Ext(file.Path)) && file.Modified.After(newest.Modified):
				newest, found = file, true
			}
		}
	}
	return newest, found
}
