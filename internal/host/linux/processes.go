//go:build linux

package linux

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"hermes-sre/internal/host"
)

const (
	tick             = 10 * time.Millisecond // USER_HZ is 100 on every architecture that Go supports
	kernelThreadFlag = 0x00200000            // PF_KTHREAD
)

// owner is what the cgroup of a process says about it.
type owner struct{ unit, containerID, cgroup string }

// Process implements host.Processes.
func (m *Machine) Process(pid int) (host.Process, error) {
	process, err := new(statReader).read(m.pidPath(pid, "stat"), pid)
	if err != nil {
		return host.Process{}, err
	}
	process.Started = m.boot.at(m.uptime()).Add(sinceBoot(process))
	held, _ := m.ownerOf(process, func() string { return m.managerCgroup(systemdController) })
	process.Unit, process.ContainerID = held.unit, held.containerID
	return process, nil
}

func sinceBoot(process host.Process) time.Duration { return time.Duration(process.StartTicks) * tick }

func (m *Machine) ownerOf(process host.Process, managerCgroup func() string) (held owner, sure bool) {
	if process.KernelThread {
		return owner{}, true
	}
	membership := readText(m.pidPath(process.PID, "cgroup"))
	// These names outlive the scan, and must not keep the text of the whole file alive for each process.
	group, unified := strings.Clone(cgroupIn(membership, systemdController)), strings.Clone(cgroupIn(membership, unifiedTree))
	return owner{serviceOf(group, managerCgroup()), containerOf(group, managerCgroup()), unified}, group != ""
}

func namesIn(dir string) ([]string, error) {
	listing, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = listing.Close() }()
	return listing.Readdirnames(-1)
}

// processError makes ESRCH, from a process that ends while it is read, mean the same as a missing directory.
func processError(pid int, err error) error {
	if errors.Is(err, unix.ESRCH) {
		err = fs.ErrNotExist
	}
	return fmt.Errorf("process %d: %w", pid, err)
}

// statReader reads /proc/PID/stat with three system calls and one buffer for all processes.
type statReader struct{ buffer [2048]byte }

func (r *statReader) read(path string, pid int) (host.Process, error) {
	fd, err := openAt(unix.AT_FDCWD, path, unix.O_RDONLY)
	if err != nil {
		return host.Process{}, processError(pid, err)
	}
	defer closeFD(fd)
	n, err := unix.Read(fd, r.buffer[:])
	if err != nil {
		return host.Process{}, processError(pid, err)
	}
	process, ok := parseStat(r.buffer[:n], pid)
	if !ok {
		return host.Process{}, fmt.Errorf("%s: unexpected content %q", path, r.buffer[:n])
	}
	return process, nil
}

// Field numbers of /proc/PID/stat, as in proc(5).
const (
	statState      = 3
	statParent     = 4
	statFlags      = 9
	statUserTime   = 14
	statSystemTime = 15
	statThreads    = 20
	statStart      = 22
	statResident   = 24
)

func parseStat(line []byte, pid int) (host.Process, bool) {
	// A name may hold anything, brackets included, so it ends at the last one.
	opening, closing := bytes.IndexByte(line, '('), bytes.LastIndexByte(line, ')')
	if opening < 0 || closing < opening {
		return host.Process{}, false
	}
	var fields [statResident + 1][]byte
	rest := bytes.TrimSpace(line[closing+1:])
	for i := statState; i < len(fields); i++ {
		fields[i], rest, _ = bytes.Cut(rest, []byte{' '})
	}
	value := func(field int) uint64 {
		n, _ := strconv.ParseUint(string(fields[field]), 10, 64)
		return n
	}
	state := host.ProcessState(fields[statState])
	if state == "t" {
		state = host.Stopped
	}
	return host.Process{
		ProcessID:    host.ProcessID{PID: pid, StartTicks: value(statStart)},
		Parent:       int(value(statParent)),
		Name:         string(line[opening+1 : closing]),
		State:        state,
		KernelThread: value(statFlags)&kernelThreadFlag != 0,
		Threads:      int(value(statThreads)),
		CPUSeconds:   float64(value(statUserTime)+value(statSystemTime)) / float64(time.Second/tick),
		Resident:     value(statResident) * uint64(os.Getpagesize()),
	}, len(fields[statResident]) > 0
}
