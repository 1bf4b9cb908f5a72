package mariadb

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hermes-sre/internal/software/database"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	// rowWaitsQuery takes the names of a table and of two of its columns. Each waiter is also blocked by all who came before it,
	// so one blocker is picked, and if possible one that does not wait itself.
	rowWaitsQuery = `SELECT r.trx_mysql_thread_id id,
		coalesce(min(if(b.trx_state = 'LOCK WAIT', NULL, b.trx_mysql_thread_id)), min(b.trx_mysql_thread_id)) blocker FROM %s w
		JOIN information_schema.innodb_trx r ON r.trx_id = w.requesting%[2]s AND r.trx_state = 'LOCK WAIT'
		JOIN information_schema.innodb_trx b ON b.trx_id = w.blocking%[2]s AND b.trx_lock_structs > 0
		WHERE b.trx_mysql_thread_id <> r.trx_mysql_thread_id GROUP BY 1`
	metadataLocksQuery = `SELECT t.processlist_id id, concat_ws(' ', l.object_type, l.object_schema, l.object_name) object,
		l.lock_type kind, l.lock_status status
		FROM performance_schema.metadata_locks l JOIN performance_schema.threads t ON t.thread_id = l.owner_thread_id`
	// pluginLocksQuery works on a MariaDB with the plugin metadata_lock_info, which lists only the locks that are held.
	pluginLocksQuery = `SELECT DISTINCT thread_id id FROM information_schema.metadata_lock_info`
	// maxBlockers bounds the blockers of one session.
	maxBlockers = 5
)

// exclusiveStatement needs a table, or the whole server, to itself. While it waits, all that come after it wait too.
var exclusiveStatement = lazyregexp.New(`(?i)^\W*(alter|drop|truncate|rename|create|optimize|repair|lock|flush|backup)\b`)

// shellProgram is a client that people and scripts take locks with. An application's pool seldom does.
var shellProgram = lazyregexp.New(`^(mysql|mariadb|mycli)$`)

func (c *conn) addRowWaits(byID map[int64]*session) {
	table, suffix := "information_schema.innodb_lock_waits", "_trx_id"
	if !c.isMariaDB() && !strings.HasPrefix(c.settings["version"], "5.") {
		table, suffix = "performance_schema.data_lock_waits", "_engine_transaction_id"
	}
	for _, wait := range c.optional(fmt.Sprintf(rowWaitsQuery, table, suffix)) {
		if s := byID[wait.number("id")]; s != nil {
			s.BlockedBy = []int64{wait.number("blocker")}
		}
	}
}

// addTableWaits says who blocks those that wait for a table's lock, or for the global read lock.
func (c *conn) addTableWaits(sessions []*session) {
	unexplained := func() []*session {
		return where(sessions, func(s *session) bool {
			return s.State == database.Waiting && s.Lock == database.TableLock && len(s.BlockedBy) == 0
		})
	}
	if len(unexplained()) > 0 && c.isOn("performance_schema") {
		addMetadataWaits(unexplained(), c.optional(metadataLocksQuery))
	}
	if len(unexplained()) == 0 {
		return
	}
	c.addClients(sessions)
	others := where(sessions, func(s *session) bool { return s.State != database.Waiting || s.Lock != database.TableLock })
	if holders := c.optional(pluginLocksQuery); len(holders) > 0 {
		others = where(others, func(s *session) bool {
			return slices.ContainsFunc(holders, func(holder row) bool { return holder.number("id") == s.ID })
		})
	}
	inferWaits(unexplained(), others)
}

// addMetadataWaits goes by the locks that performance_schema lists. A request that no held lock stops is behind a stronger request.
func addMetadataWaits(waiters []*session, locks []row) {
	wanted, byObject := map[int64]row{}, map[string][]row{}
	for _, lock := range locks {
		byObject[lock["object"]] = append(byObject[lock["object"]], lock)
		if lock["status"] == "PENDING" {
			wanted[lock.number("id")] = lock
		}
	}
	for _, s := range waiters {
		request := wanted[s.ID]
		for _, status := range []string{"GRANTED", "PENDING"} {
			for _, lock := range byObject[request["object"]] {
				inTheWay := lock["status"] == status && conflict(lock["kind"], request["kind"]) &&
					(status == "GRANTED" || strength(lock["kind"]) > strength(request["kind"]))
				if id := lock.number("id"); inTheWay && id != s.ID && len(s.BlockedBy) < maxBlockers && !slices.Contains(s.BlockedBy, id) {
					s.BlockedBy = append(s.BlockedBy, id)
				}
			}
			if len(s.BlockedBy) > 0 {
				break
			}
		}
	}
}

// The kinds of metadata lock, by what they are for, the weakest first.
const (
	reads = iota
	writes
	prepares // to change a table's definition
	barsWrites
	barsAll
)

func strength(kind string) int {
	switch kind {
	case "EXCLUSIVE", "SHARED_NO_READ_WRITE":
		return barsAll
	// The global read lock is SHARED. So is a prepared statement's lock on a table, which lasts only a moment.
	case "SHARED", "SHARED_READ_ONLY", "SHARED_NO_WRITE", "BACKUP_FTWRL1", "BACKUP_FTWRL2", "BACKUP_WAIT_DDL", "BACKUP_WAIT_COMMIT":
		return barsWrites
	case "SHARED_UPGRADABLE":
		return prepares
	case "SHARED_READ", "SHARED_HIGH_PRIO":
		return reads
	}
	return writes
}

func conflict(a, b string) bool {
	weak, strong := min(strength(a), strength(b)), max(strength(a), strength(b))
	return strong == barsAll || strong == barsWrites && weak == writes || weak == prepares && strong == prepares
}

// inferWaits works out the queues where the server does not say who holds a lock, as MariaDB by default does not.
// The oldest waiter of a database is held up by a session that was there before it. If it needs the table to itself,
// the others wait for it in turn, and otherwise for the same holder.
func inferWaits(waiters, others []*session) {
	slices.SortStableFunc(waiters, func(a, b *session) int {
		return cmp.Or(cmp.Compare(b.For, a.For), compareBools(b.isExclusive(), a.isExclusive()), cmp.Compare(a.ID, b.ID))
	})
	var heads []*session
	for _, s := range waiters {
		at := slices.IndexFunc(heads, func(head *session) bool { return head.sharesQueueWith(s) })
		switch {
		case at < 0:
			heads = append(heads, s)
			s.BlockedBy, s.Suspects = suspectsFor(s, others)
		case heads[at].isExclusive():
			s.BlockedBy = []int64{heads[at].ID}
		default:
			s.BlockedBy, s.Suspects = heads[at].BlockedBy, heads[at].Suspects
		}
	}
}

func (s *session) isExclusive() bool { return exclusiveStatement.MatchString(s.Query) }

// waitsForServer reports whether the lock that it waits for is not that of one table.
func (s *session) waitsForServer() bool {
	return !strings.Contains(s.doing, "metadata") && !strings.Contains(s.doing, "table level")
}

func (s *session) sharesQueueWith(later *session) bool {
	return s.Database == later.Database || s.Database == "" || later.Database == "" || s.waitsForServer() && later.waitsForServer()
}

// suspectsFor returns the sessions that best fit a wait. It is no guess if there is only one, and that one shows a hold on tables.
func suspectsFor(waiter *session, others []*session) (ids []int64, guessed bool) {
	best := 0
	for _, s := range others {
		switch fit := s.fitAsHolder(waiter); {
		case fit > best:
			best, ids = fit, []int64{s.ID}
		case fit == best && fit > 0:
			ids = append(ids, s.ID)
		}
	}
	return ids[:min(len(ids), maxBlockers)], len(ids) > 1 || best < showsHold && len(others) > 1
}

// The points that a session gets as the holder of a lock.
const (
	mayHold = 1 << iota
	isOtherProgram
	isOtherAccount
	isLockingProgram
	sharesDatabase
	showsHold
)

func (s *session) fitAsHolder(waiter *session) int {
	if s.Role == database.Background || s.Role == database.Replication && s.Query == "" {
		return 0
	}
	runsSince := !s.IsIdle() && s.For >= waiter.For
	holds := runsSince && (s.isExclusive() || s.Role == database.Backup || strings.Contains(waiter.doing, "table level"))
	if waiter.isExclusive() || waiter.doing == "Waiting for table flush" {
		// Any statement that uses the table is in the way, and so is a transaction that has used it, unless tables are only flushed.
		holds = runsSince || s.TransactionAge > 0 && s.TransactionAge >= waiter.For && !waiter.waitsForServer()
	}
	fit := mayHold
	inDatabase := s.Database == waiter.Database || s.Database == "" || waiter.Database == "" || waiter.waitsForServer()
	for points, earned := range map[int]bool{
		showsHold: holds && inDatabase, sharesDatabase: inDatabase,
		isOtherAccount:   s.User != waiter.User,
		isOtherProgram:   s.Application != "" && waiter.Application != "" && s.Application != waiter.Application,
		isLockingProgram: s.Role == database.Backup || shellProgram.MatchString(s.Application) || s.isExclusive(),
	} {
		if earned {
			fit += points
		}
	}
	return fit
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func where(sessions []*session, keep func(*session) bool) []*session {
	return slices.DeleteFunc(slices.Clone(sessions), func(s *session) bool { return !keep(s) })
}
