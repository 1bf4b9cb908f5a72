package mariadb

import (
	"fmt"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/database"
	"hermes-sre/internal/text/human"
)

const (
	inConfig = "Set `{name} = {value}` in the mysqld section of {file}, and with `SET GLOBAL` for the running server"
	day      = 24 * 60 * 60
)

var remedies = []diagnose.Remedy{{
	Prevents: cause.Table{database.LockQueue}, Name: "lock_wait_timeout", Value: "30", Accepts: diagnose.AtMost(300), Read: readVariable,
	Change: inConfig + ", so that a migration gives up before others queue behind it.",
}, {
	Prevents: cause.Table{database.ConnectionsUsedUp},
	Name:     "wait_timeout", Value: "600", Accepts: diagnose.AtMost(3600), Read: readVariable,
	Change: inConfig + ", so that it closes connections that were left open.",
}, {
	Prevents: cause.Table{database.LongQuery, TemporaryTables}, Name: "max_statement_time", Value: "60", Read: readStatementLimit,
	Change: inConfig + ". MySQL has `max_execution_time = 60000` instead.",
}, {
	Prevents: cause.Table{BinaryLogs},
	Name:     "binlog_expire_logs_seconds", Value: "259200", Accepts: diagnose.AtMost(7 * day), Read: readVariable,
	Change: inConfig + ". That is three days, which must cover the time between two backups, and a replica's longest absence.",
}, {
	Prevents: cause.Table{BlockedHost}, Name: "max_connect_errors", Value: "10000", Accepts: isGenerous, Read: readVariable,
	Change: inConfig + ", and have health checks log in or leave the port alone.",
}}

func isGenerous(count string) bool { return count != "" && !diagnose.AtMost(1000)(count) }

// readVariable asks the server for the value, and the config for the file. The name is one of those above.
func readVariable(server *diagnose.Server, name string) (diagnose.Setting, error) {
	setting, _ := diagnose.InConfig(server, name) // In a container, the file goes unnamed.
	c, err := connect(Dialect.AccessTo(server), &logins{})
	if err != nil {
		return setting, err
	}
	defer c.Close()
	rows, err := c.query("SELECT @@global." + name + " value")
	if len(rows) > 0 {
		setting.Value = rows[0]["value"]
	}
	return setting, err
}

func readStatementLimit(server *diagnose.Server, name string) (diagnose.Setting, error) {
	if setting, err := readVariable(server, name); !hasNumber(err, errUnknownVariable) {
		return setting, err
	}
	return readVariable(server, "max_execution_time")
}

var binaryLogGauge = diagnose.Gauge{
	Name: "binary logs", Precedes: cause.Table{BinaryLogs}, Threshold: 80,
	Sign: "its binary logs take {} of the room that there is for them",
}

func (l *look) measureBinaryLogs() {
	l.Measure(binaryLogGauge, func() (float64, string) {
		logs, _ := l.conn.binaryLogs() // Logs that cannot be listed are not measured.
		if len(logs) == 0 {
			return 0, ""
		}
		free, known := l.conn.roomBeside(logs[0])
		if !known {
			return 0, ""
		}
		var size uint64
		for _, log := range logs {
			size += uint64(log.Allocated)
		}
		return host.Percent(size, size+free),
			fmt.Sprintf("the binary logs of %s take %s, and %s is left for them", l.Label, human.Bytes(size), human.Bytes(free))
	})
}
