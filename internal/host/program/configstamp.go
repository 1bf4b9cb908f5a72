package program

import (
	"context"
	"fmt"
	"hash/fnv"
	"path"
	"slices"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
)

// ConfigStamp differs whenever a config's files do, so that its test need not run in between.
type ConfigStamp struct {
	sum uint64
	// ChangedAt is when a file, or a directory of them, was last changed. Newest is that one.
	ChangedAt time.Time
	Newest    string
}

// StampOfConfig reports false unless the program runs, has a test, and is what its unit or its container is for.
// A unit's files are read again only if they have changed since the last call with that cache.
func (i Instance) StampOfConfig(s *survey.Survey, cache *survey.ConfigCache) (stamp ConfigStamp, ok bool) {
	if i.ConfigTest == nil || len(i.Processes) == 0 {
		return stamp, false
	}
	var config survey.Config
	switch main := i.Processes[0]; {
	case main.ContainerID != "":
		source := i.ConfigSource(s)
		s = source.Survey()
		config = s.ReadConfig(host.Unit{Commands: [][]string{source.Command}, Directory: source.Directory}, i.Config)
	case main.Unit != "" && (List{i.Facts}).Layout(s.Unit(main.Unit)) != nil:
		config = cache.Read(s, s.Unit(main.Unit), i.Config)
	}
	if len(config.Files) == 0 {
		return stamp, false
	}
	sum := fnv.New64a()
	var newestFile host.File
	for _, file := range append(filesOf(s.Observer(), config), directoriesOf(s.Observer(), config)...) {
		fmt.Fprintln(sum, file.Path, file.ID, file.Size, file.Modified.UnixNano(), file.Mode, file.UID)
		if file.Modified.After(stamp.ChangedAt) && !file.Modified.After(s.Now()) {
			stamp.ChangedAt, stamp.Newest = file.Modified, file.Path
		}
		if file.Kind == host.Regular && file.Modified.After(newestFile.Modified) {
			newestFile = file
		}
	}
	// An editor touches the directory just after the file.
	if stamp.ChangedAt.Sub(newestFile.Modified) < time.Minute {
		stamp.Newest = newestFile.Path
	}
	stamp.sum = sum.Sum64()
	return stamp, true
}

// filesOf adds the keys and certificates that a config names, without which a server does not start either.
func filesOf(files host.Files, config survey.Config) (found []host.File) {
	for _, file := range config.Files {
		found = append(found, file.File)
	}
	for _, name := range config.PathsEndingIn(".pem", ".crt", ".key", ".cer") {
		resolved, _ := files.RealPath(name) // a missing one is left out, which changes the stamp
		if file, err := files.Stat(resolved); err == nil {
			found = append(found, file)
		}
	}
	return found
}

// directoriesOf lists the directories that change when a file is removed, or a link to one is added.
func directoriesOf(files host.Files, config survey.Config) (found []host.File) {
	top := path.Dir(config.Files[0].Path)
	// Elsewhere, the config may lie among files that change all the time.
	if top == "/etc" || !host.Within("/etc", top) {
		return nil
	}
	for entry, err := range files.Entries(top) {
		if err == nil && entry.Kind == host.Directory {
			found = append(found, entry)
		}
	}
	slices.SortFunc(found, func(a, b host.File) int { return a.Modified.Compare(b.Modified) })
	return found
}

// startUp is how long a container's entry point may go on writing a config after the program has started.
const startUp = 3 * time.Second

// TestConfigInside runs the test of a program in its container, but only if the files have changed since the program started.
// The container's entry point may prepare what the test then lacks.
func (i Instance) TestConfigInside(ctx context.Context, s *survey.Survey, containerSocket string) ConfigVerdict {
	if stamp, ok := i.StampOfConfig(s, new(survey.ConfigCache)); !ok || !stamp.ChangedAt.After(i.Processes[0].Started.Add(startUp)) {
		return ConfigVerdict{}
	}
	source := i.ConfigSource(s)
	detail, err := s.Observer().ProcessDetail(i.Processes[0].PID)
	if err != nil || len(source.Mains) == 0 {
		return ConfigVerdict{Doubt: "its command line cannot be read"}
	}
	command := host.Command{
		Purpose: "tests the config of " + i.Name, Args: slices.Concat([]string{detail.Program}, i.ConfigTest.Args), Timeout: configTestTimeout,
	}
	for _, main := range source.Mains {
		command.Args = append(command.Args, i.Config.Options[0], main.Name)
	}
	output, err := i.Local(s.Observer(), containerSocket).Run(ctx, command)
	if err != nil {
		return ConfigVerdict{Doubt: err.Error()}
	}
	printed := string(output.Stderr) + "\n" + string(output.Stdout)
	complaints := i.ConfigTest.complaintsIn(printed)
	switch {
	case output.Status == 0:
		return ConfigVerdict{Passed: true}
	// The container's entry point may set variables that the test does not get.
	case len(complaints) == 0 || saysConfined.MatchString(printed) || saysReadOnly.MatchString(printed) || saysUndefined.MatchString(printed):
		return ConfigVerdict{Doubt: fmt.Sprintf("it ended with status %d", output.Status)}
	}
	return ConfigVerdict{Complaint: gist(complaints[0]), Place: firstPlace(complaints)}
}
