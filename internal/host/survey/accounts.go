package survey

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"hermes-sre/internal/host"
)

// Account is what decides a process's rights to files.
type Account struct {
	UID    int
	Groups []int
}

// The permissions that an account may need.
const (
	MayRead   fs.FileMode = 4
	MayWrite  fs.FileMode = 2
	maySearch fs.FileMode = 1
)

// BarredFrom finds the directory on the way to a file, or the file itself, whose mode keeps the account out.
// It knows nothing of access control lists.
func (a Account) BarredFrom(files host.Files, name string, permission fs.FileMode) (barrier host.File, barred bool) {
	resolved, err := files.RealPath(name)
	if err != nil {
		resolved = name
	}
	for _, end := range []string{resolved, name} {
		for at := end; at != "/" && path.IsAbs(at); at = path.Dir(at) {
			file, err := files.Stat(at)
			needed := permission
			if file.Kind == host.Directory {
				needed = maySearch
			}
			if err == nil && file.Kind != host.Link && !a.may(file, needed) {
				barrier, barred = file, true
			}
		}
	}
	return barrier, barred
}

func (a Account) may(file host.File, permission fs.FileMode) bool {
	switch {
	case file.UID == a.UID:
		permission <<= 6
	case slices.Contains(a.Groups, file.GID):
		permission <<= 3
	}
	return a.UID == 0 || file.Mode&permission == permission
}

// Ownership words the owner, the group and the mode of a file.
func Ownership(files host.Files, file host.File) string {
	return fmt.Sprintf("%s belongs to %s:%s, with mode %04o",
		file.Path, UserName(files, file.UID), cmp.Or(nameOf(files, "/etc/group", file.GID), strconv.Itoa(file.GID)), file.Mode)
}

// UserName returns the number of an account that has no name.
func UserName(files host.Files, uid int) string {
	return cmp.Or(AccountName(files, uid), strconv.Itoa(uid))
}

// AccountName returns "" for an account that has no name.
func AccountName(files host.Files, uid int) string { return nameOf(files, "/etc/passwd", uid) }

func nameOf(files host.Files, table string, id int) string {
	const maxTableBytes = 1 << 20
	text, _, _ := host.ReadStart(files, table, maxTableBytes) // A table that cannot be read names nobody.
	for line := range strings.Lines(string(text)) {
		if fields := strings.Split(line, ":"); len(fields) > 2 && fields[2] == strconv.Itoa(id) {
			return fields[0]
		}
	}
	return ""
}
