package program

import (
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/host/web"
)

// DocumentRoots lists the directories from which a unit's web server serves files or scripts.
func (l List) DocumentRoots(s *survey.Survey, unit string) []string {
	if facts, _ := l.startedBy(s.Unit(unit)); facts == nil || facts.Sites == nil {
		return nil
	}
	server, _ := l.WebServerOfUnit(s, unit)
	var roots []string
	for _, site := range server.Sites {
		for _, route := range site.Routes {
			if path.IsAbs(route.Root) && !strings.Contains(route.Root, "$") {
				roots = append(roots, path.Clean(route.Root))
			}
		}
	}
	slices.Sort(roots)
	return slices.Compact(roots)
}

// CodeDirectories lists where the code lies that a unit serves or runs: its document roots, the scripts that a web server
// has it run, and its working directory.
func (l List) CodeDirectories(s *survey.Survey, name string) []string {
	directories := l.DocumentRoots(s, name)
	unit := s.Unit(name)
	facts := l.OfUnit(s, unit)
	if facts != nil && facts.Runs == Pools {
		directories = append(directories, facts.CodeDirs...)
		for _, root := range l.scriptsSentTo(s, name) {
			if _, err := s.Observer().Stat(path.Join(path.Dir(root), facts.ProjectFile)); err == nil && facts.ProjectFile != "" {
				root = path.Dir(root)
			}
			directories = append(directories, root)
		}
	}
	if facts == nil || facts.IsRuntime {
		main, _ := s.Observer().ProcessDetail(unit.MainPID) // the unit's own setting is left
		directories = append(directories, main.Directory, unit.Directory)
	}
	directories = slices.DeleteFunc(directories, func(directory string) bool { return !path.IsAbs(directory) || directory == "/" })
	slices.Sort(directories)
	return slices.Compact(directories)
}

func (l List) scriptsSentTo(s *survey.Survey, unit string) (roots []string) {
	sockets := s.SocketsOf(s.ProcessesOf(unit))
	isOwn := func(upstream web.Upstream) bool {
		return slices.ContainsFunc(s.Listeners(upstream.Address), func(listener host.Socket) bool { return slices.Contains(sockets, listener) })
	}
	for _, server := range l.WebServers(s) {
		for _, site := range server.Sites {
			for _, route := range site.Routes {
				if server.Container == "" && path.IsAbs(route.Root) && slices.ContainsFunc(route.Upstreams, isOwn) {
					roots = append(roots, path.Clean(route.Root))
				}
			}
		}
	}
	return roots
}
