package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"
)

// .ci/release sets these through the linker. Any other build goes by what Go stamped on it.
var release, commit string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(release, info.Main.Version, "(devel)")
	}
	return cmp.Or(release, "(devel)")
}

func versionWithCommit() string {
	return fmt.Sprintf("%s (commit %s)", version(), cmp.Or(commit, stampedCommit(), "unknown"))
}

func stampedCommit() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	var revision, modified string
	for _, setting := range info.Settings {
		switch {
		case setting.Key == "vcs.revision":
			revision = fmt.Sprintf("%.12s", setting.Value)
		case setting.Key == "vcs.modified" && setting.Value == "true":
			modified = "-modified"
		}
	}
	return revision + modified
}
