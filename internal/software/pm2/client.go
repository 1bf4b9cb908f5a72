package pm2

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
)

const (
	readTimeout   = 2 * time.Second
	maxReplyBytes = 16 << 20
	// A message begins with its version and its number of parts. Each part has its length, and a letter for its type.
	version  = 1 << 4
	jsonPart = "j:"
)

// app is a row of `pm2 jlist`.
type app struct {
	Name     string `json:"name"`
	ID       int    `json:"pm_id"`
	PID      int    `json:"pid"`
	Settings struct {
		Status    string         `json:"status"`
		StartedMS int64          `json:"pm_uptime"`
		Restarts  int            `json:"restart_time"`
		Script    string         `json:"pm_exec_path"`
		Arguments any            `json:"args"` // a list, or one string
		Directory string         `json:"pm_cwd"`
		Output    string         `json:"pm_out_log_path"`
		Errors    string         `json:"pm_err_log_path"`
		Variables map[string]any `json:"env"`
	} `json:"pm2_env"`
}

// listApps asks the daemon as `pm2 list` does. Running that command would start a daemon where none answers.
func listApps(ctx context.Context, daemon program.Local, socket string) ([]app, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	conn, err := daemon.DialAsRoot(ctx, socket)
	if err != nil {
		return nil, err
	}
	var part []byte
	err = survey.Converse(ctx, conn, func(conn net.Conn) error {
		_, err := conn.Write(message(jsonPart+`{"type":"call","method":"getMonitorData","args":[{}]}`, "s:hermes-sre:0"))
		if err == nil {
			part, err = firstPart(conn)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var reply struct {
		Error   any     `json:"error"`
		Results [][]app `json:"args"`
	}
	if err := json.Unmarshal(bytes.TrimPrefix(part, []byte(jsonPart)), &reply); err != nil {
		return nil, err
	}
	if len(reply.Results) == 0 {
		return nil, fmt.Errorf("PM2 answers %v", reply.Error)
	}
	return reply.Results[0], nil
}

func message(parts ...string) []byte {
	data := []byte{version | byte(len(parts))}
	for _, part := range parts {
		data = append(binary.BigEndian.AppendUint32(data, uint32(len(part))), part...)
	}
	return data
}

// firstPart reads a whole message, since the daemon logs a connection that is closed with data unread.
func firstPart(conn net.Conn) (first []byte, err error) {
	var head byte
	if err := binary.Read(conn, binary.BigEndian, &head); err != nil {
		return nil, err
	}
	for n := range head &^ version {
		var length uint32
		if err := binary.Read(conn, binary.BigEndian, &length); err != nil {
			return nil, err
		}
		if length > maxReplyBytes || head>>4 != version>>4 {
			return nil, errors.New("the reply is not PM2's, or is too long")
		}
		part := make([]byte, length)
		if _, err := io.ReadFull(conn, part); err != nil {
			return nil, err
		}
		if n == 0 {
			first = part
		}
	}
	return first, nil
}
