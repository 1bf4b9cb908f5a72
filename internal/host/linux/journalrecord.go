//go:build linux

package linux

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/text/lazyregexp"
)

// From systemd's message catalogue.
const (
	messageSucceeded   = "7ad2d189f7e94e70a38c781354912448"
	messageFailed      = "d9b373ed55a64feb8242e02dbe79a49c"
	messageRestarting  = "5eb03494b6584870a536b337290809b3"
	messageExited      = "98e322203f7a4ed290d09fe03c09fe15"
	messageSpawnFailed = "641257651c1b4ec9a8624d7a40a9e1e7"
	messageCoreDump    = "fc2e22bc6ee647b6b90729ab34a250b1"
)

var eventsByMessageID = map[string]host.UnitEvent{
	"7d4958e842da4a758f6c1cdc7b36dcc5": host.UnitStarting,
	"39f53479d3a045ac8e11786248231fbf": host.UnitStarted,
	"be02cf6855d2428ba40df7e9d022f03d": host.UnitStarted, // the start job failed
	"de5b426a63be47a7b6ac3eaac82e2f6f": host.UnitStopping,
	"9d1aaa27d60140bd96365438aad20286": host.UnitStopped,
	"fe6faa94e7774663a0da52717891d8ef": host.UnitOOMKilled,
	"d989611b15e44c9dbf31e3c81256e4ed": host.UnitOOMDKilled,
	messageSucceeded:                   host.UnitSucceeded,
	messageFailed:                      host.UnitFailed,
	messageRestarting:                  host.UnitRestarting,
}

// Before systemd 240 these two have no ID. They are anchored, as the manager also quotes text that others chose.
var (
	exitedWording = lazyregexp.New(`^\S+: (?:Main|Control) process exited, code=(\w+),? status=(\d+)`)
	failedWording = lazyregexp.New(`^\S+: Failed with result '`)
)

var journalFields = []string{
	"MESSAGE", "MESSAGE_ID", "PRIORITY", "UNIT", "EXIT_CODE", "EXIT_STATUS", "_PID", "_SYSTEMD_UNIT", "_TRANSPORT",
}

const (
	realtimeField = "__REALTIME_TIMESTAMP"
	priorityInfo  = 6
	priorityDebug = 7
)

// journalRecord holds the first value of each field. Only journald can set those that start with "_".
type journalRecord map[string]string

// readRecord reads the journal's export format. Unlike its JSON, that lets a value of any size be cut as it
// streams by, and gives binary values no other shape. A field is NAME=text, or NAME, a length and the bytes.
func readRecord(reader *bufio.Reader) (journalRecord, error) {
	record := journalRecord{}
	for {
		name, value, err := readField(reader)
		switch {
		case errors.Is(err, io.EOF) && len(record) > 0:
			return nil, io.ErrUnexpectedEOF
		case err != nil:
			return nil, err
		case name == "":
			return record, nil
		}
		if _, repeated := record[name]; !repeated && (name == realtimeField || slices.Contains(journalFields, name)) {
			record[name] = value
		}
	}
}

func readField(reader *bufio.Reader) (name, value string, err error) {
	line, err := reader.ReadSlice('\n')
	key, text, isText := bytes.Cut(bytes.TrimSuffix(line, []byte("\n")), []byte("="))
	name, value = string(key), string(text[:min(len(text), host.MaxMessage)])
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = reader.ReadSlice('\n')
	}
	if err != nil || isText || name == "" {
		return name, value, err
	}
	var length uint64
	if err := binary.Read(reader, binary.LittleEndian, &length); err != nil {
		return "", "", err
	}
	kept := make([]byte, min(length, host.MaxMessage))
	if _, err := io.ReadFull(reader, kept); err != nil {
		return "", "", err
	}
	_, err = io.CopyN(io.Discard, reader, int64(length)-int64(len(kept))+int64(len("\n")))
	return name, string(kept), err
}

// entryFor drops the records that journalctl's matches let through and the query does not want.
func (r journalRecord) entryFor(query host.JournalQuery) (host.JournalEntry, bool) {
	entry := host.JournalEntry{
		At:       time.UnixMicro(int64(number(r[realtimeField]))),
		Unit:     cmp.Or(query.Unit, r["_SYSTEMD_UNIT"]),
		PID:      int(number(r["_PID"])),
		Priority: priorityInfo,
		Message:  r["MESSAGE"],
		Manager:  r["_PID"] == "1" && r["_TRANSPORT"] == "journal",
	}
	if priority := r["PRIORITY"]; len(priority) == 1 && priority >= "0" && priority <= "7" {
		entry.Priority = int(number(priority))
	}
	if entry.Manager {
		entry.Unit = r["UNIT"]
		entry.Event, entry.Exit = r.event(entry)
		entry.Control = entry.Event == host.UnitExited && !strings.Contains(entry.Message, ": Main process exited")
	}
	switch {
	case entry.At.Before(query.Since):
		return entry, false
	case query.Events:
		return entry, entry.Unit != "" && (entry.Event == host.UnitFailed || entry.Event == host.UnitRestarting)
	case query.Unit != "" && r["MESSAGE_ID"] == messageSpawnFailed:
		// The child that could not start its program writes this, and is often gone before journald finds its unit.
		// Anyone could claim as much, so it does not count from a process that is known to be in another unit.
		return entry, slices.Contains([]string{"", "init.scope", query.Unit}, r["_SYSTEMD_UNIT"])
	}
	return entry, true
}

func (r journalRecord) event(entry host.JournalEntry) (host.UnitEvent, host.Exit) {
	id := r["MESSAGE_ID"]
	how, status := r["EXIT_CODE"], r["EXIT_STATUS"]
	if id == "" {
		if failedWording.MatchString(entry.Message) {
			id = messageFailed
		} else if found := exitedWording.FindStringSubmatch(entry.Message); found != nil {
			id, how, status = messageExited, found[1], found[2]
		}
	}
	if id != messageExited {
		return eventsByMessageID[id], host.Exit{}
	}
	exit := exitOf(map[string]int{"exited": childExited, "killed": childKilled, "dumped": childDumped}[how], int(number(status)), entry.At)
	if exit == (host.Exit{}) || entry.Priority == priorityDebug { // an exit that the unit counts as success
		return "", host.Exit{}
	}
	return host.UnitExited, exit
}
