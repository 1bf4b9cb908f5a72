//go:build linux

package linux

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/linux/transient"
	"hermes-sre/internal/host/safefile"
	"hermes-sre/internal/text/lazyregexp"
)

// temporaryName is the suffix under which HAProxy and supervisord bind a socket, before they move it into place.
var temporaryName = lazyregexp.New(`\.\d+(\.tmp)?$`)

// programDirectories are searched for a command that is given by its bare name.
var programDirectories = []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}

// account is a user and a group, as this machine numbers them.
type account struct{ uid, gid int }

// server is a process, with the account and the root directory that it has.
type server struct {
	host.Process
	account
	// onHost is set for a process in no container of any kind.
	onHost bool
	// root is an open directory, which the caller closes.
	root int
}

// openServer checks the start time last, so that all else is known to be that very process's.
func (m *Machine) openServer(id host.ProcessID) (server, error) {
	entry, err := m.procfsProcess(id.PID)
	if err != nil {
		return server{}, processError(id.PID, err)
	}
	status, err := entry.NewStatus()
	if err != nil {
		return server{}, processError(id.PID, err)
	}
	theirs, hidden := os.Readlink(m.pidPath(id.PID, "ns/pid"))
	ours, _ := os.Readlink(m.path("proc/self/ns/pid")) // A process can always read its own.
	root, rootErr := openAt(unix.AT_FDCWD, m.pidPath(id.PID, "root"), unix.O_PATH|unix.O_DIRECTORY)
	process, err := m.Process(id.PID)
	if err == nil && process.ProcessID != id {
		err = host.ErrChanged
	}
	if err != nil {
		if rootErr == nil {
			closeFD(root)
		}
		return server{}, err
	}
	const effective = 1
	found := server{Process: process, account: account{int(status.UIDs[effective]), int(status.GIDs[effective])}, root: root}
	found.onHost = process.ContainerID == "" && (theirs == ours || hidden != nil && os.Geteuid() != 0)
	if errors.Is(rootErr, fs.ErrPermission) && found.onHost {
		found.root, rootErr = openAt(unix.AT_FDCWD, "/", unix.O_PATH|unix.O_DIRECTORY)
	}
	if rootErr != nil {
		return server{}, processError(id.PID, rootErr)
	}
	return found, nil
}

// find opens a socket file by its path alone. A server on the host may have called chroot since it made the file.
func (s server) find(path string) (int, error) {
	file, err := openPathBelow(fmt.Sprintf("/proc/self/fd/%d", s.root), path)
	if errors.Is(err, fs.ErrNotExist) && s.onHost {
		return openPathBelow("/", path)
	}
	return file, err
}

func openPathBelow(root, path string) (int, error) {
	resolved, err := rootedFiles{root}.RealPath(path)
	if err != nil {
		return -1, err
	}
	directory, err := openDirBelow(root, resolved)
	if err != nil {
		return -1, err
	}
	defer closeFD(directory)
	return openAt(directory, filepath.Base(resolved), unix.O_PATH|unix.O_NOFOLLOW)
}

func (s server) has(path string) bool {
	file, err := s.find(path)
	if err == nil {
		closeFD(file)
	}
	return err == nil
}

// ServerSockets implements host.Servers. The process's own table lists the sockets of its network namespace.
func (m *Machine) ServerSockets(id host.ProcessID) ([]string, error) {
	s, err := m.openServer(id)
	if err != nil {
		return nil, err
	}
	defer closeFD(s.root)
	files, err := m.OpenFiles(id.PID)
	if err != nil {
		return nil, err
	}
	table, err := os.ReadFile(m.pidPath(id.PID, "net/unix"))
	if err != nil {
		return nil, processError(id.PID, err)
	}
	const flags, inode, name, listening = 3, 6, 7, "00010000"
	var paths []string
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		if len(fields) <= name || fields[flags] != listening || !filepath.IsAbs(fields[name]) ||
			!slices.ContainsFunc(files, func(file host.OpenFile) bool { return file.Socket == number(fields[inode]) }) {
			continue
		}
		path := strings.Join(fields[name:], " ")
		if moved := temporaryName.ReplaceAllString(path, ""); !s.has(path) && s.has(moved) {
			path = moved
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// DialServer implements host.Servers.
func (m *Machine) DialServer(ctx context.Context, id host.ProcessID, path string, as host.Account) (net.Conn, error) {
	s, err := m.openServer(id)
	if err != nil {
		return nil, err
	}
	defer closeFD(s.root)
	file, err := s.find(path)
	if err != nil {
		return nil, err
	}
	defer closeFD(file)
	client := s.account
	if as == host.RootAccount {
		client = account{}
	}
	socket, err := connectAs(ctx, client, file)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", path, err)
	}
	defer func() { _ = socket.Close() }()
	peer, err := unix.GetsockoptUcred(int(socket.Fd()), unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", path, err)
	}
	if !m.isServer(s, peer, client) {
		return nil, fmt.Errorf("%s belongs to process %d, and not to %s", path, peer.Pid, s.Label())
	}
	return net.FileConn(socket)
}

// isServer judges the process that began to listen on a socket.
func (m *Machine) isServer(s server, peer *unix.Ucred, client account) bool {
	listener, err := m.Process(int(peer.Pid))
	// A server that detaches itself, or that systemd starts on demand, inherits its socket. Then only the account is known,
	// and the connection must have no more rights than the server has itself.
	if errors.Is(err, fs.ErrNotExist) || peer.Pid == 1 {
		return int(peer.Uid) == s.uid || peer.Uid == 0 && client == s.account && s.onHost
	}
	return err == nil && (listener.PID == s.PID || listener.Parent == s.PID || listener.PID == s.Parent && int(peer.Uid) == s.uid ||
		s.Unit+s.ContainerID != "" && listener.Unit == s.Unit && listener.ContainerID == s.ContainerID)
}

// RunAsServer implements host.Servers.
func (m *Machine) RunAsServer(ctx context.Context, id host.ProcessID, containerSocket string, command host.Command) (host.Output, error) {
	s, err := m.openServer(id)
	if err != nil {
		return host.Output{}, err
	}
	closeFD(s.root)
	if s.ContainerID != "" {
		command.User = strconv.Itoa(idInside(readText(m.pidPath(id.PID, "uid_map")), s.uid))
		command.Group = strconv.Itoa(idInside(readText(m.pidPath(id.PID, "gid_map")), s.gid))
		return m.Exec(ctx, containerSocket, s.ContainerID, command)
	}
	if !s.onHost {
		return host.Output{}, fmt.Errorf("%s runs in a kind of container that cannot be entered", s.Label())
	}
	program, err := findProgram(command.Args[0])
	if err == nil && s.uid == 0 {
		err = safefile.RootOnly(program)
	}
	if err != nil {
		return host.Output{}, err
	}
	command.Args = slices.Concat([]string{program}, command.Args[1:])
	command.User, command.Group, command.Quiet = strconv.Itoa(s.uid), strconv.Itoa(s.gid), true
	return transient.Run(ctx, command)
}

// idInside translates a user or a group into a user namespace, by the map that user_namespaces(7) describes.
func idInside(idMap string, outside int) int {
	for line := range strings.Lines(idMap) {
		var inside, first, count int
		if _, err := fmt.Sscan(line, &inside, &first, &count); err == nil && first <= outside && outside-first < count {
			return inside + outside - first
		}
	}
	return outside
}

func findProgram(name string) (string, error) {
	if filepath.IsAbs(name) {
		return name, nil
	}
	for _, directory := range programDirectories {
		if path := filepath.Join(directory, name); unix.Access(path, unix.X_OK) == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed: %w", name, fs.ErrNotExist)
}
