package postgres

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/database"
	"hermes-sre/internal/text/lazyregexp"
)

// title is what a client's backend shows of itself in the process table. Reading that needs no login.
type title struct {
	backend                host.Process
	user, database, origin string
	// activity is the kind of its statement, such as ALTER TABLE, or else its state.
	activity string
	waiting  bool // for a lock
}

// titleShape matches "postgres: 15/main: shop orders 127.0.0.1(40122) SELECT waiting", where the cluster's name is optional.
var titleShape = lazyregexp.New(`^postgres: (?:\S+: )?(\S+) (\S+) (\[local\]|\S+\(\d+\)) (.+?)( waiting)?$`)

func titlesOf(machine host.Processes, processes []host.Process) (titles []title) {
	for _, process := range processes {
		detail, _ := machine.ProcessDetail(process.PID) // A process that has ended shows nothing.
		text := strings.TrimSpace(strings.Join(detail.Command, " "))
		if parts := titleShape.FindStringSubmatch(text); parts != nil && !strings.Contains(text, ": walsender ") {
			titles = append(titles, title{process, parts[1], parts[2], parts[3], parts[4], parts[5] != ""})
		}
	}
	return titles
}

// newestChecked bounds the titles that are read before each login.
const newestChecked = 20

// startupWaits reports whether one of the newest sessions waits for a lock before it has even begun.
func startupWaits(access database.Access) bool {
	newest := slices.SortedFunc(slices.Values(access.Processes), func(a, b host.Process) int { return b.Started.Compare(a.Started) })
	return slices.ContainsFunc(titlesOf(access.Survey.Observer(), newest[:min(len(newest), newestChecked)]), func(t title) bool {
		return t.waiting && slices.Contains([]string{"startup", "authentication"}, t.activity)
	})
}

// titlesApart is the time between two readings. A title that has not changed in between counts as lasting.
const titlesApart = time.Second

// activityFromTitles reads the sessions from outside. full says that the server has refused us for want of a connection.
func activityFromTitles(server *diagnose.Server, access database.Access, full bool) database.Activity {
	titles := titlesOf(access.Survey.Observer(), server.Processes)
	activity := database.Activity{Source: "process titles", Outside: true, Full: full, Limits: limitInConfig(server, len(titles), full)}
	lasting := map[title]bool{}
	crowded := len(activity.Limits) > 0 && 2*len(titles) > activity.Limits[0].Max
	inDiagnosis := server.Client.Waits || server.Busy != nil
	if slices.ContainsFunc(titles, func(t title) bool { return t.waiting || crowded || (inDiagnosis && t.activity != "idle") }) {
		server.Pause(titlesApart)
		for _, later := range titlesOf(access.Survey.Observer(), server.Processes) {
			lasting[later] = true
		}
	}
	for _, t := range titles {
		s := t.session(access, server.Now())
		if lasting[t] {
			s.For = titlesApart
		}
		activity.Sessions = append(activity.Sessions, s)
	}
	suspectHolders(activity.Sessions)
	return activity
}

func (t title) session(access database.Access, now time.Time) database.Session {
	pid := program.InnerPID(access.Survey.Observer(), t.backend)
	s := database.Session{
		ID: int64(pid), Backend: pid, User: t.user, Database: t.database, State: stateOf(t.activity), Age: now.Sub(t.backend.Started),
	}
	if !s.IsIdle() {
		s.Query = t.activity
	}
	if t.waiting {
		s.State = database.Waiting
	}
	if t.waiting && !slices.Contains([]string{"", "SELECT", "INSERT", "UPDATE", "DELETE", "MERGE", "PARSE", "BIND"}, s.Query) {
		s.Lock = database.TableLock
	}
	if t.waiting && (t.activity == "CREATE INDEX" || t.activity == "REINDEX") {
		s.Lock = database.VoluntaryLock
	}
	name, port, _ := strings.Cut(strings.TrimSuffix(t.origin, ")"), "(")
	if number, err := strconv.ParseUint(port, 10, 16); err == nil {
		s.Address = database.AddressOf(name, int(number))
	}
	return s
}

// suspectHolders fills in who may block whom. Titles do not say who holds which lock, so any lasting transaction
// in the same database may. A change of the schema that waits makes even readers wait behind it.
func suspectHolders(sessions []database.Session) {
	suspects, changes := map[string][]int64{}, map[string][]int64{}
	for _, s := range sessions {
		switch {
		case s.For == 0 || s.State == database.Idle:
		case s.State == database.IdleInTransaction:
			suspects[s.Database] = slices.Insert(suspects[s.Database], 0, s.ID)
		case s.State != database.Waiting:
			suspects[s.Database] = append(suspects[s.Database], s.ID)
		case s.Lock == database.TableLock && changes[s.Database] == nil:
			changes[s.Database] = []int64{s.ID}
		}
	}
	for n, s := range sessions {
		change := changes[s.Database]
		switch {
		case s.State != database.Waiting || s.For == 0:
		case change != nil && change[0] != s.ID:
			sessions[n].BlockedBy = change
		default:
			sessions[n].BlockedBy, sessions[n].Suspects = suspects[s.Database], len(suspects[s.Database]) > 1
		}
	}
}

var limitLine = lazyregexp.New(`(?m)(?:^\s*|-c ?|--)(max_connections|superuser_reserved_connections)\s*=?\s*'?(\d+)`)

// limitInConfig reads max_connections from the server's files and command line. If they disagree, or do not say,
// only a refusal shows the limit.
func limitInConfig(server *diagnose.Server, sessions int, full bool) []database.Limit {
	values := map[string][]int{}
	for _, text := range append(server.ConfigLines(), strings.Join(server.Command(server.Processes[0]), " ")) {
		for _, found := range limitLine.FindAllStringSubmatch(text, -1) {
			number, _ := strconv.Atoi(found[2]) // The pattern allows only digits.
			values[found[1]] = append(values[found[1]], number)
		}
	}
	reserved := slices.Max(append(values["superuser_reserved_connections"], 3))
	limits := slices.Compact(slices.Sorted(slices.Values(values["max_connections"])))
	// Of several values, the one in force is no lower than the sessions that there are.
	limits = slices.DeleteFunc(limits, func(limit int) bool { return limit < sessions })
	refuses := full || server.ClientLogs(saysFull)
	switch {
	case len(limits) == 1 || (len(limits) > 1 && refuses):
		return []database.Limit{{Setting: "max_connections = " + strconv.Itoa(limits[0]), Max: limits[0] - reserved}}
	case refuses:
		return []database.Limit{{Setting: "max_connections", Max: sessions}}
	}
	return nil
}
