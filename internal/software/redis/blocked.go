package redis

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/database"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

// SlowCommand is a server whose one thread is taken.
var SlowCommand = cause.Kind{
	Name:    "slow_command",
	Meaning: "Redis runs one command at a time, and a slow command or a script holds up all others. It is named with its client.",
	Never:   "A restart",
	Tell:    "Redis takes a whole CPU, and the slow log names the command. A hung or paused server is idle.",
	Call:    cause.InspectService,
}

const (
	// Slow commands count if they have taken blockedFor between them, within the last slowWindow.
	slowWindow, blockedFor = 15 * time.Second, time.Second
	// slowEnough leaves out the entries of a slow log whose threshold is set very low.
	slowEnough  = 50 * time.Millisecond
	slowEntries = 32
	// mostTries bounds the wait for a gap between two slow commands.
	mostTries = 3

	slowRemedy = "Have the client do less in one command, as with SCAN in place of KEYS, or take the command from its user in the ACL. " +
		"SLOWLOG GET lists such commands."
)

// slowEntry is a row of the slow log. The arguments are dropped, since they hold the application's data.
type slowEntry struct {
	ended           time.Time
	took            time.Duration
	command         string
	address, client string // the client's address, and the name that it gave itself
}

func readSlowLog(session redis.Conn) (entries []slowEntry, err error) {
	rows, err := redis.Values(session.Do("SLOWLOG", "GET", slowEntries))
	for _, row := range rows {
		var entry slowEntry
		var id, ended, micros int64
		var arguments []string
		fields, _ := redis.Values(row, nil)
		if _, err := redis.Scan(fields, &id, &ended, &micros, &arguments, &entry.address, &entry.client); err == nil && len(arguments) > 0 {
			entry.ended, entry.took, entry.command = time.Unix(ended, 0), time.Duration(micros)*time.Microsecond, strings.ToUpper(arguments[0])
			entries = append(entries, entry)
		}
	}
	return entries, err
}

// readPatiently tries again for as long as the server is seen to be inside a command. One that is not may be hung.
func (l *look) readPatiently() reading {
	for try := 1; ; try++ {
		before, began := l.cpuSeconds(), l.Now()
		got := l.read(l.Client.Waits || l.Client.Certain)
		got.inCommand = got.timedOut() && (l.cpuSeconds()-before > busyShare*l.Now().Sub(began).Seconds() || l.sleeps())
		if !got.inCommand || len(got.slow) > 0 || try == mostTries {
			return got
		}
	}
}

// busyShare is the share of a core that a server's timers do not reach.
const busyShare = 0.05

func (l *look) cpuSeconds() float64 {
	if len(l.Processes) == 0 {
		return 0
	}
	process, _ := l.Survey().Observer().Process(l.Processes[0].PID) // One that has ended uses nothing.
	return process.CPUSeconds
}

// sleeps reports whether the main thread sleeps on purpose, as DEBUG SLEEP or a module makes it. An idle one waits in epoll.
func (l *look) sleeps() bool {
	if len(l.Processes) == 0 {
		return false
	}
	detail, _ := l.Survey().Observer().ProcessDetail(l.Processes[0].PID)
	return strings.Contains(detail.WaitingIn, "nanosleep")
}

var saysSlowScript = lazyregexp.New(`(?i)slow script detected`)

// explainScript explains a server that answers every command with BUSY.
func explainScript(l *look) *diagnose.Fault {
	// A server that wants a password says so first, even while it is busy.
	unread := l.err != nil && saysBusy.MatchString(l.Client.Complaint)
	if !l.refusedWith(saysBusy) && !unread {
		return nil
	}
	fault := &diagnose.Fault{
		Kind: SlowCommand, Confidence: incident.High,
		Summary:  l.Label + " is not hung: it is blocked by a Lua script that keeps running, and answers BUSY to all else",
		Evidence: []diagnose.Evidence{{Source: "redis", Text: "it answers BUSY, since a script has outlasted busy-reply-threshold"}},
		Remedy:   "SCRIPT KILL or FUNCTION KILL ends a script that has not written yet. Bound its loop: busy-reply-threshold does not end it.",
	}
	if line, ok := l.LastLogged(saysSlowScript); ok {
		fault.Evidence = append(fault.Evidence, diagnose.EvidenceOf(line))
	}
	l.blameSender(fault)
	return fault
}

func explainSlowCommand(l *look) *diagnose.Fault {
	fault := l.slowCommandInLog()
	if fault == nil && l.inCommand {
		fault = &diagnose.Fault{
			Kind: SlowCommand, Confidence: incident.High, Remedy: slowRemedy,
			Summary:  l.Label + " is not hung: it is blocked by one slow command, which SLOWLOG will name once it ends",
			Evidence: []diagnose.Evidence{{Source: "processes", Text: "its main thread stays inside a command, and answers no client"}},
		}
		l.blameSender(fault)
	}
	return fault
}

func (l *look) slowCommandInLog() *diagnose.Fault {
	if !l.inCommand && !l.Client.Waits && !saysBusy.MatchString(l.Client.Complaint) {
		return nil
	}
	spent := map[string]time.Duration{}
	for _, entry := range l.slow {
		if entry.took >= slowEnough && l.Now().Sub(entry.ended) < slowWindow {
			spent[entry.command] += entry.took
		}
	}
	// The log begins with its newest entry.
	at := slices.IndexFunc(l.slow, func(entry slowEntry) bool { return entry.took >= slowEnough && spent[entry.command] >= blockedFor })
	if at < 0 {
		return nil
	}
	entry := l.slow[at]
	fault := &diagnose.Fault{
		Kind: SlowCommand, Confidence: incident.Medium, Remedy: slowRemedy,
		Summary: fmt.Sprintf("%s is not hung: it is blocked by the slow command %s, which took %s",
			l.Label, entry.command, human.Duration(entry.took)),
		Evidence: []diagnose.Evidence{{Source: "redis", Text: fmt.Sprintf("SLOWLOG shows %s from %s, for %s in all within %s",
			entry.command, entry.address, human.Duration(spent[entry.command]), human.Duration(slowWindow))}},
	}
	if l.Client.Certain || l.inCommand {
		fault.Confidence = incident.High
	}
	peers := database.Peers(l.Server)
	if at := slices.IndexFunc(peers, func(peer database.Peer) bool { return peer.Address.String() == entry.address }); at >= 0 {
		fault.Culprit = peers[at].Name
		fault.Summary += ", from " + fault.Culprit
	} else if !l.blameSender(fault) {
		fault.Summary += ", from the client " + cmp.Or(entry.client, "at "+entry.address)
	}
	return fault
}

// blameSender names the client whose command runs, where the server cannot say. That is the only one connected beside
// the victim, or else the only one of those that waits for a reply.
func (l *look) blameSender(fault *diagnose.Fault) bool {
	suspects, waiting := map[string]bool{}, map[string]bool{}
	for _, peer := range database.Peers(l.Server) {
		owner := peer.Name
		if peer.Process.PID == 0 || owner == l.Client.Name() || slices.Contains(l.Executables, peer.Process.Name) {
			continue
		}
		suspects[owner] = true
		if waits, _ := l.Survey().Observer().Waits(peer.Process.PID); slices.ContainsFunc(waits, readsSocket.MatchString) {
			waiting[owner] = true
		}
	}
	if len(suspects) > 1 {
		suspects = waiting
	}
	if len(suspects) != 1 {
		return false
	}
	fault.Culprit = slices.Collect(maps.Keys(suspects))[0]
	fault.Summary += ". Its client is probably " + fault.Culprit
	return true
}

var readsSocket = lazyregexp.New(`sk_wait_data|wait_woken|unix_stream`)
