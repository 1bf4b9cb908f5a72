package mariadb

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

const (
	// lateBy is how far a replica may fall behind, beyond the delay that it is meant to have.
	lateBy = 5 * time.Minute
	// gracePolls lets a replica reconnect to a primary that restarts, and catch up after a bulk load.
	gracePolls = 8
	maxError   = 160
)

var (
	// olderTerms gives MySQL's columns the names that they have in MariaDB.
	olderTerms = strings.NewReplacer("replica_", "slave_", "source", "master")
	// rowValues are the parts of a replica's error that quote a row or a statement.
	rowValues = lazyregexp.New(`(entry|value:?) '.*?'( for )|(Query): .*`)
)

// replica is the server's link to one primary.
type replica struct{ row }

// replicas lists the links. It is empty for a server that is no replica.
func (c *conn) replicas() ([]replica, error) {
	statement := "SHOW REPLICA STATUS"
	if c.isMariaDB() {
		statement = "SHOW ALL SLAVES STATUS"
	}
	rows, err := c.query(statement)
	if hasNumber(err, errSyntax) { // MySQL before 8.0.22
		rows, err = c.query("SHOW SLAVE STATUS")
	}
	var replicas []replica
	for _, each := range rows {
		r := replica{row{}}
		for column, value := range each {
			r.row[olderTerms.Replace(column)] = value
		}
		replicas = append(replicas, r)
	}
	return replicas, err
}

func (r replica) primary() string { return r.row["master_host"] + ":" + r.row["master_port"] }

func (r replica) lag() time.Duration {
	return max(r.seconds("seconds_behind_master")-r.seconds("sql_delay"), 0)
}

// failure returns the error that has stopped a thread, "sql" or "io". A thread that a person stopped has none.
func (r replica) failure(thread string) string {
	if r.row["slave_"+thread+"_running"] == "Yes" || r.number("last_"+thread+"_errno") == 0 {
		return ""
	}
	text := rowValues.ReplaceAllString(strings.Join(strings.Fields(r.row["last_"+thread+"_error"]), " "), "$1$3 ?$2")
	// The reason for a failed connection comes after the settings of the retries.
	_, reason, _ := strings.Cut(strings.ToLower(text), "message: ")
	text = text[len(text)-cmp.Or(min(len(reason), len(text)), len(text)):]
	return fmt.Sprintf("error %d, “%s”", r.number("last_"+thread+"_errno"), redact.Clean(text, maxError))
}

func (r replica) describe(label string) string {
	switch {
	case r.failure("sql") != "":
		return fmt.Sprintf("the replica %s has stopped applying the changes of %s: %s", label, r.primary(), r.failure("sql"))
	case r.failure("io") != "":
		return fmt.Sprintf("the replica %s gets nothing from its primary %s: %s", label, r.primary(), r.failure("io"))
	case r.row["slave_sql_running"] != "Yes" || r.row["slave_io_running"] == "No":
		return fmt.Sprintf("the replica %s was told to stop following %s", label, r.primary())
	}
	return fmt.Sprintf("the replica %s is %s behind its primary %s", label, human.Duration(r.lag()), r.primary())
}

func (r replica) trouble(server *diagnose.Server) (diagnose.Trouble, bool) {
	trouble := diagnose.Trouble{Name: "replica of " + r.primary(), Text: r.describe(server.Label), Cause: cause.ReplicaBehind}
	grace := gracePolls * server.Config.PollInterval.Duration()
	switch {
	case r.failure("sql") != "":
		trouble.Remedy = "Make the replica's rows agree with the primary's, or rebuild it, and then START REPLICA. " +
			"Set read_only on it, so that it cannot drift again."
	case r.failure("io") != "":
		trouble.Remedy = "Check the primary and the replication account. If the primary has purged the logs that the replica needs, " +
			"rebuild the replica, and raise binlog_expire_logs_seconds there."
		if r.row["slave_io_running"] != "No" { // It tries again by itself.
			trouble.Lasting = grace
		}
	case r.lag() >= lateBy:
		trouble.Lasting = grace
		trouble.Remedy = "Find the large transaction or the lock that holds it up. If it cannot keep up at all, " +
			"raise slave_parallel_threads (replica_parallel_workers in MySQL)."
	default:
		return trouble, false
	}
	return trouble, true
}
