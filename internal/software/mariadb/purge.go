package mariadb

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/phase/remediate"
	"hermes-sre/internal/software/database"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	purgeAction  = "purge_binlogs"
	purgeTimeout = 30 * time.Second
	needsRoom    = "the server must write a note before it deletes anything, so free a little space on that disk first"
	whyApproval  = "the logs are lost for good, and with them any recovery to a point in that time"
	// replicaAccounts may read the binary logs, and are not administrators, who may do anything.
	replicaAccounts = `SELECT DISTINCT user name FROM mysql.user WHERE repl_slave_priv = 'Y' AND shutdown_priv = 'N'`
)

var keepDays = config.Limit{Key: "keep_binlog_days", Default: 2, Lowest: 0.01, Highest: 3650}

// plainName is a log's name that is safe to put in a statement.
var plainName = lazyregexp.New(`^[\w.-]+$`)

// Purge has the server delete its old binary logs. A step is bound to the server's process, and To names the first log that stays.
var Purge = remediate.Action{
	Name:    purgeAction,
	Allow:   config.List{Key: purgeAction, Rules: []config.Rule{config.OneName}, Limits: []config.Limit{keepDays}},
	Permits: "may, after approval, purge the binary logs that are older than %g days on",
	Doc: remediate.Doc{
		Target: "`mariadb`, `mysql` or a name from `databases`",
		Does:   "`PURGE BINARY LOGS`, for those older than `keep_binlog_days`. It always waits for approval",
		Never:  "While a replication account has no replica connected; a log that a replica is reading",
	},
	Transient: true,
	Resolve:   resolvePurge,
	Prepare:   preparePurge,
}

// purge is the old binary logs of one server.
type purge struct {
	old []host.File
	// firstKept is the name of the log that follows them.
	firstKept string
	// noRoom is set if their file system is quite full. A purge would then wait for space, and hold up the server meanwhile.
	noRoom bool
}

func (p purge) statement() string { return fmt.Sprintf("PURGE BINARY LOGS TO '%s'", p.firstKept) }

func (p purge) step(access database.Access) incident.Step {
	step := incident.Step{
		Action: purgeAction, Target: Dialect.Types[0], StartTicks: access.Processes[0].StartTicks, To: p.firstKept, AskBecause: whyApproval,
	}
	if access.Entry != nil {
		step.Target = access.Entry.Name
	}
	return step
}

// planPurge picks the logs that are old enough. The server itself spares those that a connected replica reads,
// but knows nothing of a replica that is away.
func (c *conn) planPurge() (purge, error) {
	accounts, err := c.query(replicaAccounts)
	if err != nil {
		return purge{}, fmt.Errorf("its replicas cannot be listed: %w", err)
	}
	for _, account := range accounts {
		if !slices.ContainsFunc(c.processes, func(p row) bool {
			return p["user"] == account["name"] && strings.HasPrefix(p["command"], "Binlog Dump")
		}) {
			return purge{}, fmt.Errorf("no replica is connected as %s, and one that is away may still need the logs", account["name"])
		}
	}
	logs, err := c.binaryLogs()
	if err != nil {
		return purge{}, err
	}
	keep := time.Duration(keepDays.In(c.Config) * float64(24*time.Hour))
	count := 0
	for count < len(logs)-1 && c.Survey.Now().Sub(logs[count].Modified) > keep {
		count++
	}
	if count == 0 {
		return purge{}, fmt.Errorf("no binary log is older than %s = %g", keepDays.Key, keepDays.In(c.Config))
	}
	planned := purge{logs[:count], path.Base(logs[count].Path), c.hasNoRoomBeside(logs[0])}
	if !plainName.MatchString(planned.firstKept) {
		return purge{}, errors.New("its binary logs have unusual names")
	}
	return planned, nil
}

// resolvePurge lets either name of the type cover the other.
func resolvePurge(_ *remediate.View, step incident.Step) remediate.Target {
	isType := slices.Contains(Dialect.Types, step.Target)
	if isType {
		step.Target = Dialect.Types[0]
	}
	step.AskBecause = whyApproval
	return remediate.Target{
		Step: step, CoveredBy: func(entry string) bool {
			return entry == step.Target || isType && slices.Contains(Dialect.Types, entry)
		},
	}
}

func preparePurge(v *remediate.View, step incident.Step) remediate.Task {
	servers := slices.DeleteFunc(Dialect.Servers(v), func(server database.Access) bool {
		named := step.Target == Dialect.Types[0] || server.Entry != nil && server.Entry.Name == step.Target
		return !named || len(server.Processes) == 0 || step.StartTicks != 0 && step.StartTicks != server.Processes[0].StartTicks
	})
	if len(servers) != 1 {
		return remediate.Refuse(step, "%s names %s on this machine, or one that has restarted",
			step.Target, human.Count(len(servers), "running server"))
	}
	task := remediate.Task{Step: step}
	task.Preview = func() (string, *remediate.Refusal) {
		planned, err := withPurge(servers[0], step, func(*conn, purge) error { return nil })
		if err != nil {
			return "", &remediate.Refusal{Reason: err.Error()}
		}
		preview := fmt.Sprintf("run %s, which deletes %s for good. A backup from before %s can then not be rolled forward",
			planned.statement(), describeLogs(planned.old), human.Stamp(planned.old[len(planned.old)-1].Modified))
		if planned.noRoom {
			preview += ". But " + needsRoom
		}
		return preview, nil
	}
	task.Run = func(ctx context.Context) (string, error) {
		servers[0].Ctx = ctx
		planned, err := withPurge(servers[0], step, (*conn).purge)
		return "purged " + describeLogs(planned.old), err
	}
	return task
}

// withPurge plans afresh, and never goes beyond what the step named.
func withPurge(server database.Access, step incident.Step, use func(*conn, purge) error) (purge, error) {
	c, err := connect(server, &logins{})
	if err != nil {
		return purge{}, err
	}
	defer c.Close()
	if err := c.listProcesses(); err != nil {
		return purge{}, err
	}
	planned, err := c.planPurge()
	if err != nil {
		return purge{}, err
	}
	if step.To != "" && step.To != planned.firstKept {
		at := slices.IndexFunc(planned.old, func(log host.File) bool { return path.Base(log.Path) == step.To })
		if at <= 0 || !plainName.MatchString(step.To) {
			return purge{}, fmt.Errorf("its binary logs have %w", host.ErrChanged)
		}
		planned.old, planned.firstKept = planned.old[:at], step.To
	}
	return planned, use(c, planned)
}

func (c *conn) purge(planned purge) error {
	if planned.noRoom {
		return errors.New(needsRoom)
	}
	if _, err := c.query(liftLimit); err != nil {
		return err
	}
	if _, err := c.queryWithin(purgeTimeout, planned.statement()); err != nil {
		return err
	}
	left, err := c.binaryLogs()
	if err == nil && len(left) > 0 && path.Base(left[0].Path) != planned.firstKept {
		return fmt.Errorf("the server has kept %s, which a replica or its own recovery still needs", path.Base(left[0].Path))
	}
	return err
}
