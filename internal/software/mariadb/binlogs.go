package mariadb

import (
	"errors"
	"fmt"
	"math"
	"path"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/text/human"
)

const maxIndex = 4 << 20

// binaryLogs reads the index file. SHOW BINARY LOGS gives no ages, and waits while the disk is full.
func (c *conn) binaryLogs() ([]host.File, error) {
	if c.settings["log_bin_index"] == "" || len(c.Processes) == 0 {
		return nil, errors.New("it keeps no binary logs on this machine")
	}
	files := c.Local().Files()
	inData := func(file string) string {
		if path.IsAbs(file) {
			return file
		}
		return path.Join(c.settings["datadir"], file)
	}
	names, _, err := host.ReadStart(files, inData(c.settings["log_bin_index"]), maxIndex)
	if err != nil {
		return nil, err
	}
	var logs []host.File
	for name := range strings.Lines(string(names)) {
		_, log, err := host.ReadStart(files, inData(strings.TrimSpace(name)), 0)
		if err != nil {
			// The server chose this text, and may have taken it from a file that only root can read.
			return nil, errors.New("a log that its index lists cannot be opened")
		}
		logs = append(logs, log)
	}
	return logs, nil
}

// roomBeside gives the free bytes of a file's disk. It goes by the device, since a container's paths are not this machine's.
func (c *conn) roomBeside(file host.File) (room uint64, known bool) {
	room = math.MaxUint64
	for _, mount := range c.Survey.Mounts() {
		if mount.Bytes.Limit == 0 {
			continue
		}
		if top, err := c.Survey.Observer().Stat(mount.Path); err == nil && top.ID.Device == file.ID.Device {
			room, known = min(room, mount.Bytes.Limit-min(mount.Bytes.Used, mount.Bytes.Limit)), true
		}
	}
	return room, known
}

func (c *conn) hasNoRoomBeside(file host.File) bool {
	const leastRoom = 16 << 10
	room, known := c.roomBeside(file)
	return known && room < leastRoom
}

// expiry says for how long the server keeps its binary logs. Older servers count in days.
func (c *conn) expiry() string {
	setting, unit := "binlog_expire_logs_seconds", time.Second
	rows, err := c.query("SELECT @@" + setting + " value")
	if err != nil {
		setting, unit = "expire_logs_days", 24*time.Hour
		rows = c.optional("SELECT floor(@@" + setting + ") value")
	}
	switch {
	case len(rows) == 0:
		return "their expiry cannot be read"
	case rows[0].number("value") == 0:
		return setting + " = 0 keeps them for ever"
	}
	return setting + " keeps them for " + human.Duration(time.Duration(rows[0].number("value"))*unit)
}

func describeLogs(logs []host.File) string {
	var bytes int64
	for _, log := range logs {
		bytes += log.Size
	}
	return fmt.Sprintf("%s (%s)", human.Count(len(logs), "binary log"), human.Bytes(bytes))
}
