//go:build linux

package linux

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"hermes-sre/internal/host"
)

const (
	journalTimeout = 15 * time.Second
	// journalBudget bounds the memory of one answer. Beyond it, older entries are left out.
	journalBudget = 32 << 20
	entryOverhead = 160
)

var journalctlPaths = []string{"/usr/bin/journalctl", "/bin/journalctl"}

// Journal implements host.Journal.
func (m *Machine) Journal(ctx context.Context, query host.JournalQuery) ([]host.JournalEntry, error) {
	program, err := m.findJournalctl()
	if err != nil {
		return nil, err
	}
	if err := m.mayReadJournal(); err != nil {
		return nil, err
	}
	return newestEntries(query, func(order journalOrder) ([]host.JournalEntry, bool, error) {
		return runJournalctl(ctx, program, query, order)
	})
}

// journalOrder is the direction in which journalctl reads.
type journalOrder int

const (
	newestFirst journalOrder = iota
	oldestFirst
)

// newestEntries reads a span of time forwards if it can. Going backwards, journalctl stops at the first entry that is
// too old, and where its files are out of order that may be the very first. Only a span with more entries than the
// limit is read backwards too, since reading all of it could take minutes.
func newestEntries(query host.JournalQuery, read func(journalOrder) ([]host.JournalEntry, bool, error)) ([]host.JournalEntry, error) {
	if query.Since.Unix() <= 0 {
		entries, _, err := read(newestFirst)
		return entries, err
	}
	oldest, hasMore, err := read(oldestFirst)
	if err != nil || !hasMore {
		return oldest, err
	}
	newest, _, err := read(newestFirst)
	if err == nil && len(newest) == 0 {
		return oldest, nil
	}
	return newest, err
}

// runJournalctl returns entries oldest first. With enough, it stopped at the query's limit.
func runJournalctl(ctx context.Context, program string, query host.JournalQuery, order journalOrder) (entries []host.JournalEntry, enough bool, err error) {
	arguments, err := journalArguments(query, order)
	if err != nil {
		return nil, false, err
	}
	running, stop := context.WithTimeout(ctx, journalTimeout)
	defer stop()
	command := exec.CommandContext(running, program, arguments...)
	command.Env = []string{"LC_ALL=C.UTF-8"}
	command.WaitDelay = time.Second
	complaint := startOfStream{limit: 512}
	command.Stderr = &complaint
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, false, fmt.Errorf("run journalctl: %w", err)
	}
	// Killing does not end a process that waits for a broken disk, so neither the read nor the wait may depend on it.
	context.AfterFunc(running, func() { _ = output.Close() })
	entries, enough, readErr := readEntries(output, query, order)
	exited := make(chan error, 1)
	go func() { exited <- command.Wait() }()
	if enough {
		return entries, true, nil
	}
	select {
	case err = <-exited:
	case <-running.Done():
	}
	switch {
	case ctx.Err() != nil:
		return nil, false, ctx.Err()
	case running.Err() != nil:
		return nil, false, fmt.Errorf("journalctl gave no answer within %s", journalTimeout)
	case err != nil:
		return nil, false, fmt.Errorf("journalctl: %w: %s", err, strings.TrimSpace(string(complaint.kept)))
	case readErr != nil:
		return nil, false, fmt.Errorf("read journalctl's output: %w", readErr)
	}
	return entries, false, nil
}

// journalArguments uses field matches, which are literal; --unit would expand a glob.
func journalArguments(query host.JournalQuery, order journalOrder) ([]string, error) {
	if query.Limit <= 0 {
		return nil, errors.New("a journal query needs a limit")
	}
	arguments := []string{"--output=export", "--output-fields=" + strings.Join(journalFields, ","), "--all", "--quiet", "--no-pager"}
	if order == newestFirst {
		arguments = append(arguments, "--reverse")
	}
	if query.Since.Unix() > 0 {
		arguments = append(arguments, fmt.Sprintf("--since=@%d", query.Since.Unix()))
	}
	switch unit := query.Unit; {
	case unit != "" && query.Endings:
		return append(arguments, "--", "UNIT="+unit, "_PID=1", "MESSAGE_ID="+messageSucceeded, "MESSAGE_ID="+messageFailed), nil
	case unit != "":
		return append(arguments, "--",
			"_SYSTEMD_UNIT="+unit,
			"+", "UNIT="+unit, "_PID=1",
			"+", "UNIT="+unit, "MESSAGE_ID="+messageSpawnFailed,
			"+", "OBJECT_SYSTEMD_UNIT="+unit, "_UID=0",
			"+", "COREDUMP_UNIT="+unit, "_UID=0", "MESSAGE_ID="+messageCoreDump), nil
	case query.Kernel:
		return append(arguments, "--", "_TRANSPORT=kernel"), nil
	case query.Events:
		return append(arguments, "--",
			"_PID=1", "MESSAGE_ID="+messageFailed, "MESSAGE_ID="+messageRestarting,
			"+", "_PID=1", "PRIORITY=4"), nil // before systemd 240, a failure is a warning with no ID
	}
	return nil, errors.New("a journal query needs a unit, the kernel or events")
}

// readEntries returns the records oldest first. With enough, it stopped before the end.
func readEntries(output io.Reader, query host.JournalQuery, order journalOrder) (entries []host.JournalEntry, enough bool, err error) {
	reader := bufio.NewReaderSize(output, 2*host.MaxMessage)
	for size := 0; !enough; enough = len(entries) == query.Limit || size > journalBudget {
		var record journalRecord
		record, err = readRecord(reader)
		if err != nil {
			break
		}
		if entry, ok := record.entryFor(query); ok {
			entries = append(entries, entry)
			size += len(entry.Message) + entryOverhead
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	if order == newestFirst {
		slices.Reverse(entries)
	}
	return entries, enough, err
}

func (m *Machine) findJournalctl() (string, error) {
	for _, candidate := range journalctlPaths {
		program, err := filepath.EvalSymlinks(m.path(candidate))
		if err != nil {
			continue
		}
		if os.Geteuid() == 0 {
			err = onlyRootCanChange(program)
		}
		return program, err
	}
	return "", fmt.Errorf("journalctl is %w", host.ErrUnavailable)
}

func onlyRootCanChange(program string) error {
	for _, path := range append(ancestry(program), "/") {
		file, err := statAt(unix.AT_FDCWD, path, path)
		if err != nil {
			return err
		}
		if file.UID != 0 || file.Mode&0o022 != 0 {
			return fmt.Errorf("will not run %s as root, because another user can change %s; expected owner root and no write permission for others", program, path)
		}
	}
	return nil
}

// mayReadJournal opens a journal file itself, because journalctl succeeds when it can read only the caller's own entries.
func (m *Machine) mayReadJournal() error {
	verdict := fmt.Errorf("the journal is %w", host.ErrUnavailable)
	for _, top := range []string{m.path("run/log/journal"), m.path("var/log/journal")} {
		machines, _ := namesIn(top)
		for _, machine := range machines {
			if err := openSystemJournal(filepath.Join(top, machine)); err == nil {
				return nil
			} else if errors.Is(err, fs.ErrPermission) {
				verdict = fmt.Errorf("reading the journal needs root or the group systemd-journal: %w", fs.ErrPermission)
			}
		}
	}
	return verdict
}

// openSystemJournal accepts an archived file too, since the current one is missing for a moment during rotation.
func openSystemJournal(dir string) error {
	file, err := os.Open(filepath.Join(dir, "system.journal"))
	if errors.Is(err, fs.ErrNotExist) {
		if archived, _ := filepath.Glob(filepath.Join(dir, "system@*.journal")); len(archived) > 0 {
			file, err = os.Open(archived[0])
		}
	}
	if err != nil {
		return err
	}
	return file.Close()
}
