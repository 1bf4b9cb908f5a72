package mariadb

import (
	"bufio"
	"errors"
	"net"
)

var errTooManyColumns = errors.New("its result announces more columns than a table can have")

// boundedConn refuses a result of 65,536 columns or more, since the driver allocates them all before it reads one.
// It is for a connection without TLS.
type boundedConn struct {
	net.Conn
	in *bufio.Reader
	// asked is set until the first packet of a reply has been checked.
	asked bool
}

func (c *boundedConn) Write(p []byte) (int, error) {
	c.asked = true
	return c.Conn.Write(p)
}

func (c *boundedConn) Read(p []byte) (int, error) {
	// The reply to a statement has the sequence number 1. These first bytes introduce a count of three bytes, and one of eight.
	const sequenceAt, firstAt, longCount, longestCount = 3, 4, 0xfd, 0xfe
	if c.asked {
		c.asked = false
		start, err := c.in.Peek(firstAt + 1)
		if err != nil {
			return 0, err
		}
		if start[sequenceAt] == 1 && (start[firstAt] == longCount || start[firstAt] == longestCount) {
			return 0, errTooManyColumns
		}
	}
	return c.in.Read(p)
}
