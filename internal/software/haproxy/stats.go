package haproxy

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	statsTimeout  = 2 * time.Second
	maxStatsBytes = 16 << 20
)

// row is a frontend, a backend or a server, by the names of the columns of "show stat".
type row map[string]string

func (r row) number(column string) int {
	n, _ := strconv.Atoi(r[column]) // an empty column counts as zero
	return n
}

func (r row) name() string   { return r["pxname"] + "/" + r["svname"] }
func (r row) isServer() bool { return r["svname"] != "FRONTEND" && r["svname"] != "BACKEND" }

// isDown leaves out a server that a person or its own agent has taken out.
func (r row) isDown() bool {
	return r.isServer() && strings.HasPrefix(r["status"], "DOWN") && !strings.Contains(r["status"], "agent")
}

func (r row) serves() bool {
	return r.isServer() && (strings.HasPrefix(r["status"], "UP") || r["status"] == "no check")
}

// reason says how the last health check failed.
func (r row) reason() string {
	words := slices.DeleteFunc([]string{r["check_desc"], r["check_code"], r["last_chk"]}, func(word string) bool { return word == "" })
	return cmp.Or(strings.Join(words, ", "), "no reason is given")
}

// stats is what HAProxy says of itself.
type stats struct {
	source string
	info   row
	rows   []row
}

// statsSocket is where a health check last found the way in. Its path is empty if there is none.
type statsSocket struct {
	path, prefix string
	// worker is the newest process at that time. A reload replaces it.
	worker int
}

// readStats asks the stats socket, or else the master's. Without either, the log tells which servers are down.
func readStats(server *diagnose.Server) (stats, error) {
	socket := diagnose.Memory[statsSocket](server)
	if worker := server.Processes[len(server.Processes)-1].PID; socket.worker != worker {
		*socket = findSocket(server.ConfigSource(server.Survey()))
		socket.worker = worker
	}
	if socket.path == "" {
		return statsFromLog(server, socket.worker), nil
	}
	var found stats
	err := server.Local().Talk(server.Context(), socket.path, statsTimeout, func(conn net.Conn) (err error) {
		if _, err := fmt.Fprintf(conn, "%[1]sshow info; %[1]sshow stat\n", socket.prefix); err != nil {
			return err
		}
		found, err = parseStats(io.LimitReader(conn, maxStatsBytes))
		return err
	})
	return found, err
}

func findSocket(source *survey.ConfigSource) statsSocket {
	for _, socket := range parse(source).find("", "global").in.All("stats socket") {
		if file, ok := strings.CutPrefix(addressOf(socket.Arg(0)), "unix:"); ok {
			return statsSocket{path: file}
		}
	}
	for _, master := range source.Option("-S") {
		master, _, _ = strings.Cut(master, ",")
		if file, ok := strings.CutPrefix(addressOf(master), "unix:"); ok {
			return statsSocket{path: file, prefix: "@1 "}
		}
	}
	return statsSocket{}
}

// parseStats reads the two answers. The table ends with an empty line, after which the master keeps the connection open.
func parseStats(answer io.Reader) (stats, error) {
	found := stats{source: "show stat", info: row{}}
	var columns []string
	lines := bufio.NewScanner(answer)
	for lines.Scan() {
		header, isHeader := strings.CutPrefix(lines.Text(), "# ")
		switch {
		case isHeader:
			columns = strings.Split(header, ",")
		case columns == nil:
			name, value, _ := strings.Cut(lines.Text(), ": ")
			found.info[name] = value
		case lines.Text() == "":
			return found, nil
		default:
			values, _ := csv.NewReader(strings.NewReader(lines.Text())).Read() // a line that does not parse gives what it has
			r := row{}
			for n, value := range values[:min(len(values), len(columns))] {
				r[columns[n]] = value
			}
			found.rows = append(found.rows, r)
		}
	}
	return found, cmp.Or(lines.Err(), errors.New("HAProxy gave no table of statistics"))
}

var loggedState = lazyregexp.New(`Server (\S+)/(\S+) is (UP|DOWN|going DOWN for maintenance)(?:, reason: (.*?), check duration)?`)

// loggedStates is what a health check has gathered from the log since a worker started.
type loggedStates struct {
	worker int
	rows   []row
}

func statsFromLog(server *diagnose.Server, worker int) stats {
	known := diagnose.Memory[loggedStates](server)
	lines := server.NewLines(loggedState)
	if known.worker != worker {
		*known, lines = loggedStates{worker: worker}, server.Log(loggedState)
	}
	started := server.Processes[len(server.Processes)-1].Started.Truncate(time.Second)
	for _, line := range lines {
		parts := loggedState.FindStringSubmatch(line.Text)
		r := row{"pxname": parts[1], "svname": parts[2], "status": parts[3], "check_desc": parts[4]}
		if !line.At.Before(started) {
			known.rows = append(slices.DeleteFunc(known.rows, func(old row) bool { return old.name() == r.name() }), r)
		}
	}
	return stats{source: "log", rows: known.rows}
}
