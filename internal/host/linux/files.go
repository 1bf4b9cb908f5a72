//go:build linux

package linux

import (
	"errors"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"hermes-sre/internal/host"
)

var (
	errHung       = errors.New("its mount does not answer")
	errRelative   = errors.New("expected an absolute path")
	errNotRegular = errors.New("not a regular file")
	errLinkInPath = errors.New("part of the path is a link, or not a folder")
)

const maxLinksFollowed = 40 // as in the kernel

// RealPath implements host.Files. It takes one step at a time, so that no link can lead it into a hung mount.
func (m *Machine) RealPath(path string) (string, error) {
	hung := m.hungMounts()
	return resolveLinks(path, func(name string) (string, error) {
		if hung.hold(name) {
			return "", errHung
		}
		target, err := os.Readlink(name)
		return target, errors.Unwrap(err)
	})
}

// resolveLinks follows the links in a path. readLink must give EINVAL for a file that is no link.
func resolveLinks(path string, readLink func(string) (string, error)) (string, error) {
	fail := func(err error) (string, error) { return "", &fs.PathError{Op: "resolve", Path: path, Err: err} }
	if !filepath.IsAbs(path) {
		return fail(errRelative)
	}
	resolved, rest := "/", path
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(resolved, name)
		target, err := readLink(next)
		switch {
		case errors.Is(err, unix.EINVAL): // not a link
			resolved = next
			continue
		case err != nil:
			return fail(err)
		case links == maxLinksFollowed:
			return fail(unix.ELOOP)
		case filepath.IsAbs(target):
			resolved = "/"
		}
		links++
		rest = target + "/" + rest
	}
	return resolved, nil
}

// Stat implements host.Files.
func (m *Machine) Stat(path string) (host.File, error) {
	if !filepath.IsAbs(path) {
		return host.File{}, &fs.PathError{Op: "stat", Path: path, Err: errRelative}
	}
	if hung := m.hungMounts(); len(hung) > 0 {
		dir, name := filepath.Split(path)
		resolved, err := m.RealPath(dir)
		if err != nil {
			return host.File{}, err
		}
		if hung.hold(filepath.Join(resolved, name)) {
			return host.File{}, &fs.PathError{Op: "stat", Path: path, Err: errHung}
		}
	}
	file, err := statAt(unix.AT_FDCWD, path, path)
	if err == nil && file.Kind == host.Link {
		file.Target, err = os.Readlink(path)
	}
	return file, err
}

// Entries implements host.Files.
func (m *Machine) Entries(dir string) iter.Seq2[host.File, error] {
	return func(yield func(host.File, error) bool) {
		if err := m.list(dir, yield); err != nil {
			yield(host.File{Path: dir}, err)
		}
	}
}

func (m *Machine) list(dir string, yield func(host.File, error) bool) error {
	resolved, err := m.RealPath(dir)
	if err != nil {
		return err
	}
	mountPoints, err := m.mountPoints.get(m.hostMountInfo)
	if err != nil {
		return err
	}
	listing, err := os.OpenFile(resolved, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	defer func() { _ = listing.Close() }()
	fd := int(listing.Fd())
	return yieldEntries(listing, yield, func(name string) (host.File, error) {
		if mountPoints[filepath.Join(resolved, name)] {
			return host.File{Path: filepath.Join(dir, name), Kind: host.MountPoint}, nil
		}
		return statAt(fd, name, filepath.Join(dir, name))
	})
}

// yieldEntries describes each entry of an open directory with stat, and leaves out one that has gone meanwhile.
func yieldEntries(listing *os.File, yield func(host.File, error) bool, stat func(name string) (host.File, error)) error {
	for {
		names, err := listing.Readdirnames(512)
		for _, name := range names {
			file, statErr := stat(name)
			if !errors.Is(statErr, fs.ErrNotExist) && !yield(file, statErr) {
				return nil
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// Open implements host.Files.
func (m *Machine) Open(path string) (host.Content, error) {
	dir, err := m.openDirOf(path)
	if err != nil {
		return nil, err
	}
	defer closeFD(dir)
	return openContent(dir, path)
}

func openContent(dir int, path string) (host.Content, error) {
	fd, file, err := openRegular(dir, path, unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	return content{os.NewFile(uintptr(fd), path), file}, nil
}

type content struct {
	opened *os.File
	file   host.File
}

func (c content) ReadAt(p []byte, offset int64) (int, error) { return c.opened.ReadAt(p, offset) }
func (c content) Close() error                               { return c.opened.Close() }
func (c content) File() host.File                            { return c.file }

// openDirOf opens the directory that holds a file, one name at a time, so that a link swapped in meanwhile is refused too.
func (m *Machine) openDirOf(path string) (int, error) {
	if m.hungMounts().hold(path) {
		return -1, &fs.PathError{Op: "open", Path: path, Err: errHung}
	}
	return openDirBelow("/", path)
}

// openDirBelow is openDirOf for a path that begins at some root.
func openDirBelow(root, path string) (int, error) {
	fail := func(err error) (int, error) { return -1, &fs.PathError{Op: "open", Path: path, Err: err} }
	if !filepath.IsAbs(path) || filepath.Clean(path) != path {
		return fail(errors.New("expected a clean, absolute path"))
	}
	const flags = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW
	dir, err := openAt(unix.AT_FDCWD, root, flags&^unix.O_NOFOLLOW)
	if err != nil {
		return fail(err)
	}
	for name := range strings.FieldsFuncSeq(filepath.Dir(path), func(r rune) bool { return r == '/' }) {
		next, err := openAt(dir, name, flags)
		closeFD(dir)
		if errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
			return fail(errLinkInPath)
		}
		if err != nil {
			return fail(err)
		}
		dir = next
	}
	return dir, nil
}

// openRegular checks the file's type before and after opening it, since opening a device can have side effects.
func openRegular(dir int, path string, access int) (int, host.File, error) {
	fail := func(err error) (int, host.File, error) {
		return -1, host.File{}, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	file, err := statAt(dir, filepath.Base(path), path)
	if err != nil {
		return -1, host.File{}, err
	}
	if file.Kind != host.Regular {
		return fail(errNotRegular)
	}
	fd, err := openAt(dir, filepath.Base(path), access|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return fail(err)
	}
	file, err = statOpen(fd, path)
	if err != nil {
		closeFD(fd)
		return -1, host.File{}, err
	}
	if file.Kind != host.Regular {
		closeFD(fd)
		return fail(errNotRegular)
	}
	return fd, file, nil
}
