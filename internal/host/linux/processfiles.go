//go:build linux

package linux

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"hermes-sre/internal/host"
)

// FilesOf implements host.Processes.
func (m *Machine) FilesOf(pid int) host.Files { return rootedFiles{m.pidPath(pid, "root")} }

// rootedFiles is a tree with a root of its own. The kernel would resolve an absolute link from this program's root,
// so it is never left to follow one.
type rootedFiles struct{ root string }

func (f rootedFiles) RealPath(path string) (string, error) { return resolveLinks(path, f.readLink) }

func (f rootedFiles) readLink(path string) (string, error) {
	dir, err := openDirBelow(f.root, path)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	defer closeFD(dir)
	if path == "/" {
		return "", unix.EINVAL
	}
	target := make([]byte, unix.PathMax)
	length, err := unix.Readlinkat(dir, filepath.Base(path), target)
	return string(target[:max(length, 0)]), err
}

func (f rootedFiles) Stat(path string) (host.File, error) {
	parent, err := f.RealPath(filepath.Dir(path))
	if err != nil {
		return host.File{}, err
	}
	resolved := filepath.Join(parent, filepath.Base(path))
	dir, err := openDirBelow(f.root, resolved)
	if err != nil {
		return host.File{}, err
	}
	defer closeFD(dir)
	if resolved == "/" {
		return statOpen(dir, path)
	}
	file, err := statAt(dir, filepath.Base(resolved), path)
	if err == nil && file.Kind == host.Link {
		file.Target, err = f.readLink(resolved)
	}
	return file, err
}

func (f rootedFiles) Entries(directory string) iter.Seq2[host.File, error] {
	return func(yield func(host.File, error) bool) {
		if err := f.list(directory, yield); err != nil {
			yield(host.File{Path: directory}, err)
		}
	}
}

func (f rootedFiles) list(directory string, yield func(host.File, error) bool) error {
	resolved, err := f.RealPath(directory)
	if err != nil {
		return err
	}
	dir, err := openDirBelow(f.root, filepath.Join(resolved, "any"))
	if err != nil {
		return err
	}
	defer closeFD(dir)
	fd, err := openAt(dir, ".", unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return &fs.PathError{Op: "open", Path: directory, Err: err}
	}
	listing := os.NewFile(uintptr(fd), directory)
	defer func() { _ = listing.Close() }()
	return yieldEntries(listing, yield, func(name string) (host.File, error) { return statAt(dir, name, filepath.Join(directory, name)) })
}

func (f rootedFiles) Open(path string) (host.Content, error) {
	dir, err := openDirBelow(f.root, path)
	if err != nil {
		return nil, err
	}
	defer closeFD(dir)
	return openContent(dir, path)
}
