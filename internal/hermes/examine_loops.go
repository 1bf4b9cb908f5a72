package hermes

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	_ "modernc.org/sqlite" // the driver

	"hermes-sre/internal/incident/checkup"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

const (
	stateFile = "state.db"
	// A session loops if the same failure makes up this many of its last 2*loopRepeats tool results.
	loopRepeats = 10
	// A session that has been idle for this long has stopped, even if Hermes never closed it.
	sessionIdleTimeout = 15 * time.Minute
	// A loop in a job's last run is reported for this long, since the next run is likely to loop too.
	jobLoopMaxAge = 25 * time.Hour
)

// recentResults reads only the newest messages, so that its cost does not grow with the database.
const recentResults = `
SELECT m.session_id, s.ended_at IS NOT NULL, coalesce(m.tool_name, 'a tool'), substr(coalesce(m.content, ''), 1, 8000), m.timestamp
FROM messages m CROSS JOIN sessions s ON s.id = m.session_id
WHERE m.id > (SELECT max(id) FROM messages) - 2000 AND m.role = 'tool' AND m.timestamp > ? ORDER BY m.id`

// openState creates no file. Even read-only, SQLite would make the two side files of a WAL database that lacks them.
func (h Home) openState() (*sql.DB, error) {
	path, options := h.path(stateFile), "mode=ro&immutable=1"
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	if exists(path+"-wal") && exists(path+"-shm") {
		options = "mode=ro&readonly_shm=1&_pragma=busy_timeout(1000)"
	}
	return sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: options}).String())
}

type session struct {
	ended   bool
	results []toolResult
}

type toolResult struct {
	tool, failure string
	at            time.Time
}

func recentSessions(ctx context.Context, db *sql.DB, since time.Time) (map[string]session, error) {
	rows, err := db.QueryContext(ctx, recentResults, since.Unix())
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	sessions := map[string]session{}
	for rows.Next() {
		var id, tool, content string
		var ended bool
		var at float64
		if err := rows.Scan(&id, &ended, &tool, &content, &at); err != nil {
			return nil, err
		}
		sessions[id] = session{ended, append(sessions[id].results, toolResult{tool, failureIn(content), fromEpoch(at)})}
	}
	return sessions, rows.Err()
}

var (
	missingProgram = lazyregexp.New(`(?m)command not found: ([\w./+-]+)|([\w./+-]+): command not found(?:$|[^:])|sh: \d+: ([\w./+-]+): not found|env: \W*([\w.+-]+)\W*: No such file`)
	failedText     = lazyregexp.New(`(?i)^\W*error\b|^\w+ did nothing on `)
	figures        = lazyregexp.New(`\d+`)
	cronSession    = lazyregexp.New(`^cron_(\w+)_\d{8}_\d{6}$`)
)

// failureIn returns the error in a tool's result, or "". Hermes may wrap the result, and add a warning after it.
func failureIn(content string) string {
	content, _, _ = strings.Cut(content, "\n\n[Tool loop ")
	var result struct {
		Output, Error, Result string
		ExitCode              int `json:"exit_code"`
	}
	if at := strings.IndexByte(content, '{'); at < 0 || json.NewDecoder(strings.NewReader(content[at:])).Decode(&result) != nil {
		result.Result = content
	}
	switch {
	// In a pipe, a missing program leaves the exit code at zero.
	case result.ExitCode != 0 || result.Error != "" || strings.Contains(result.Output, "command not found"):
		return cmp.Or(strings.TrimSpace(result.Error+" "+result.Output), fmt.Sprint("exit code ", result.ExitCode))
	case failedText.MatchString(result.Result):
		return result.Result
	}
	return ""
}

// loop returns the failure that the session has been repeating, and how often it came in all.
func (s session) loop() (last toolResult, times int) {
	lately, all := map[string]int{}, map[string]int{}
	for n, r := range s.results {
		if r.failure == "" {
			continue
		}
		same := r.tool + "\n" + figures.ReplaceAllString(r.failure, "0")
		all[same]++
		if n >= len(s.results)-2*loopRepeats {
			lately[same]++
			if lately[same] >= loopRepeats && n >= len(s.results)-2 {
				last, times = r, all[same]
			}
		}
	}
	return last, times
}

func (e *examination) checkLoops(ctx context.Context) []checkup.Result {
	var sessions map[string]session
	db, err := e.openState()
	if err == nil {
		defer db.Close()
		sessions, err = recentSessions(ctx, db, e.now.Add(-jobLoopMaxAge))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return []checkup.Result{checkup.SessionLoop.Unreadable(fmt.Errorf("cannot read %s: %w", e.path(stateFile), err))}
	}
	var loops []checkup.Result
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(sessions))) {
		last, times := sessions[id].loop()
		if times == 0 {
			continue
		}
		isActive := !sessions[id].ended && e.now.Sub(last.at) < sessionIdleTimeout
		j, isScheduled := e.jobOf(id)
		// A loop that has stopped matters only if it was the last finished run of a job that will run again.
		if !isActive && (!sessions[id].ended || !isScheduled || ranAgain(ctx, db, j.ID, id)) {
			continue
		}
		loop := e.describeLoop(id, j, last, times, isActive)
		if !slices.ContainsFunc(loops, func(r checkup.Result) bool { return r.Subject == loop.Subject }) {
			loops = append(loops, loop)
		}
	}
	return checkup.OrElse(loops, checkup.SessionLoop.Pass("no session repeats a failing call"))
}

// jobOf returns the job that started a session, with an empty ID if none did. isScheduled is false for a paused or removed job.
func (e *examination) jobOf(sessionID string) (j job, isScheduled bool) {
	if match := cronSession.FindStringSubmatch(sessionID); match != nil {
		j.ID = match[1]
	}
	if at := slices.IndexFunc(e.jobs, func(other scheduledJob) bool { return other.ID == j.ID }); at >= 0 && j.ID != "" {
		return e.jobs[at].job, true
	}
	return j, false
}

// ranAgain reports whether a later run of the job has finished. One that has only begun may yet loop too.
func ranAgain(ctx context.Context, db *sql.DB, jobID, sessionID string) (found bool) {
	const query = `SELECT EXISTS (SELECT 1 FROM sessions WHERE id > ? AND id < ? AND ended_at IS NOT NULL)`
	_ = db.QueryRowContext(ctx, query, sessionID, "cron_"+jobID+"_~").Scan(&found) // if that cannot be told, the loop stands
	return found
}

func (e *examination) describeLoop(sessionID string, j job, last toolResult, times int, isActive bool) checkup.Result {
	subject, who, remedy := sessionID, "the Hermes session "+sessionID, "Send /stop in that chat, or end that Hermes process."
	if j.ID != "" {
		subject, who = j.ID, "the Hermes job "+redact.Clean(j.label(), 50)
		remedy = fmt.Sprintf("%s keeps the job from running again, and %s ends a run.", e.hermes("cron pause "+j.ID), e.gatewayCommandLine("restart"))
	}
	tense, cause := "looped in its last run", ""
	if isActive {
		tense = "is stuck in a loop"
	}
	if match := missingProgram.FindStringSubmatch(last.failure); match != nil {
		missing := redact.Clean(strings.Join(match[1:], ""), 60)
		cause, remedy = fmt.Sprintf(", because the program %s is missing", missing), "Install the missing program, or have the task do without it. "+remedy
	}
	return checkup.SessionLoop.Fail("%s %s: %s failed %s, last at %s%s. The error: %s", who, tense, redact.Clean(last.tool, 50),
		human.Count(times, "time"), human.Clock(last.at, e.now), cause, redact.Clean(last.failure, 140)).Of(subject).WithRemedy("%s", remedy)
}
