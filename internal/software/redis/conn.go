package redis

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"strconv"
	"time"
)

const (
	// maxReplyBytes is for all the replies of one connection. The longest slow log takes a fifth of it.
	maxReplyBytes = 1 << 20
	// elementBytes is what the library sets aside for each element of an array.
	elementBytes = 16
)

var errTooLong = errors.New("its reply is too long, or is not one of Redis")

// boundedConn limits what a server can cost. The library allocates whatever length a reply announces, so it is handed
// a part of a reply only once that is known to fit.
type boundedConn struct {
	net.Conn
	in      *bufio.Reader
	checked []byte
	left    int
}

func newBoundedConn(conn net.Conn) *boundedConn {
	return &boundedConn{Conn: conn, in: bufio.NewReader(conn), left: maxReplyBytes}
}

func (c *boundedConn) Read(p []byte) (n int, err error) {
	if len(c.checked) == 0 {
		c.checked, err = c.nextPart()
	}
	n = copy(p, c.checked)
	c.checked = c.checked[n:]
	return n, err
}

// nextPart reads one line, and with it the string that it announces.
func (c *boundedConn) nextPart() ([]byte, error) {
	line, err := c.in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return nil, errTooLong
	} else if err != nil {
		return nil, err
	}
	// A number that is too large reads as the largest one. The library itself refuses what is no number.
	length, _ := strconv.Atoi(string(bytes.TrimSpace(line[1:])))
	length = min(length, maxReplyBytes)
	body := 0
	switch {
	case line[0] == '$' && length >= 0:
		body = length + len("\r\n")
	case line[0] == '*' && length > 0:
		c.left -= length * elementBytes
	}
	c.left -= len(line) + body
	if c.left < 0 {
		return nil, errTooLong
	}
	part := make([]byte, len(line)+body)
	_, err = io.ReadFull(c.in, part[copy(part, line):])
	if err != nil {
		return nil, err
	}
	return part, nil
}

// The library would lift the time limit that the caller has set.
func (*boundedConn) SetReadDeadline(time.Time) error  { return nil }
func (*boundedConn) SetWriteDeadline(time.Time) error { return nil }
