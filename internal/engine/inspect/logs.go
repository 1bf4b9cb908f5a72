package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

const (
	// readBudget is shared among the files of one request. The journal has a limit of its own.
	readBudget     = 15 * time.Second
	journalEntries = 50_000
	// journalBytes is the size from which a machine may have cut its answer short, to bound its memory.
	journalBytes = 20 << 20
	// lateTail is how much of a log's end is read when the time runs out, since the end matters most.
	lateTail    = 2 << 20
	maxUnitLogs = 20
	maxPath     = 4096
)

// Logs serves op.Logs.
func (i *Inspector) Logs(ctx context.Context, query api.LogQuery) (api.Logs, error) {
	v := i.visit(ctx)
	since, err := v.since(query.SinceSeconds, 0)
	if err := cmp.Or(err, checkLimit(query.Limit), checkLogQuery(query)); err != nil {
		return api.Logs{}, err
	}
	r := &logReader{
		visit: v, access: v.logAccess(ctx), level: query.Level, contains: strings.ToLower(query.Contains), patterns: logs.NewCondenser(),
		answer: api.Logs{Since: since, Sources: []string{}, Partial: []string{}},
	}
	switch {
	case query.Kernel:
		r.answer.Subject = "the kernel"
		r.readJournal("journal:kernel", host.JournalQuery{Kernel: true})
	case query.Unit != "":
		err = r.readUnit(ctx, query.Unit)
	case query.File != "":
		err = r.readNamedFile(ctx, query.File)
	default:
		err = r.readWorkload(ctx, query)
	}
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return api.Logs{}, err
	}
	r.answer.Reading, r.answer.Summary = v.reading(), r.summary(query.Limit)
	return r.answer, nil
}

func checkLogQuery(query api.LogQuery) error {
	sources := []bool{query.Unit != "", query.File != "", query.Kernel, query.Container != "", query.Pod != "", query.LogGroup != ""}
	given := slices.DeleteFunc(sources, func(set bool) bool { return !set })
	if len(given) != 1 {
		return api.BadRequest.Errorf("name exactly one log: a unit, a file, the kernel, a container, a pod or a log group")
	}
	return checkPath(query.File)
}

func checkPath(name string) error {
	if name != "" && (!path.IsAbs(name) || len(name) > maxPath || strings.ContainsRune(name, 0)) {
		return api.BadRequest.Errorf("%q is not an absolute path; give one that starts with /", clean(name))
	}
	return nil
}

type logReader struct {
	visit
	access   logAccess
	level    logs.Level
	contains string
	secrets  redact.Secrets // masked in files
	patterns *logs.Condenser
	requests logs.Requests
	answer   api.Logs
}

func (r *logReader) add(entry logs.Entry) {
	matches := r.contains == "" || strings.Contains(strings.ToLower(entry.Text), r.contains)
	if matches {
		r.requests.Add(entry)
	}
	if entry.Level < r.level || !matches {
		r.answer.Filtered++
		return
	}
	r.patterns.Add(entry)
}

// addMessage looks for text only in a cleaned entry, or the count of matches would spell out a secret.
func (r *logReader) addMessage(message logs.Message) {
	if r.contains != "" && (message.Level >= r.level || message.IsRequest()) {
		if entry, ok := message.Entry(); ok {
			r.add(entry)
		}
		return
	}
	r.requests.AddMessage(message)
	if message.Level < r.level {
		r.answer.Filtered++
		return
	}
	r.patterns.AddMessage(message)
}

// endSource judges the requests of one log by themselves, since each site has its own usual share of errors.
func (r *logReader) endSource(source string) {
	if r.level <= logs.Warning {
		r.answer.Jumps = append(r.answer.Jumps, r.requests.Jumps(clean(source))...)
	}
	r.requests = logs.Requests{}
}

// summary counts the lines of a jump as warnings.
func (r *logReader) summary(limit int) logs.Summary {
	for _, jump := range r.answer.Jumps {
		r.answer.Filtered -= r.patterns.Raise(jump, r.level > logs.Info)
	}
	return r.patterns.Summary(limit)
}

func (r *logReader) partly(format string, args ...any) {
	r.answer.Partial = append(r.answer.Partial, clean(fmt.Sprintf(format, args...)))
}

// readJournal reports whether it found anything.
func (r *logReader) readJournal(source string, query host.JournalQuery) bool {
	query.Since, query.Limit = r.answer.Since, journalEntries
	entries, err := r.ReadJournal(query)
	if !r.Saw(survey.SourceJournal, err) {
		return false
	}
	r.answer.Sources = append(r.answer.Sources, source)
	size := 0
	for _, entry := range entries {
		size += len(entry.Message)
	}
	if len(entries) == journalEntries || size >= journalBytes {
		r.partly("%s: its newest %s, back to %s; there may be older ones", source, human.Count(len(entries), "entry"), human.Stamp(entries[0].At))
	}
	for _, entry := range logs.FromJournal(entries) {
		r.add(entry)
	}
	r.endSource(source)
	return len(entries) > 0
}

func (r *logReader) readUnit(ctx context.Context, name string) error {
	unit, err := r.namedUnit(name)
	if err != nil {
		return err
	}
	r.answer.Subject, r.secrets = unit.Name, r.Secrets(unit.Name)
	// A transient unit leaves nothing but its journal.
	if !r.readJournal("journal:"+unit.Name, host.JournalQuery{Unit: unit.Name}) && unit.Load == host.NotFound {
		return r.noSuchUnit(ctx, unit.Name)
	}
	files := r.LogFiles(unit.Name)
	if len(files) > maxUnitLogs {
		r.partly("%s: only %d of its %d log files; ask for the others by name", unit.Name, maxUnitLogs, len(files))
		files = files[:maxUnitLogs]
	}
	deadline := time.Now().Add(readBudget)
	for n, file := range files {
		if err := r.readFile(ctx, file, time.Until(deadline)/time.Duration(len(files)-n)); !errors.Is(err, fs.ErrNotExist) {
			r.Saw(file, err)
		}
	}
	return nil
}

func (r *logReader) readNamedFile(ctx context.Context, name string) error {
	r.answer.Subject, r.secrets = clean(name), r.SecretsOfServices()
	err := r.readFile(ctx, name, readBudget)
	switch {
	case err == nil:
		return nil
	case len(r.answer.Sources) > 0:
		r.Saw("a file of "+name, err)
		return nil
	case errors.Is(err, errNotALog):
		return api.Forbidden.Errorf("%s is not read: once links are resolved, %v. If it is a log, a person can add its real folder to log_dirs in the config", clean(name), err)
	case errors.Is(err, fs.ErrNotExist):
		return api.NotFound.Errorf("there is no file %s; check the path, or ask for the logs of the unit that writes it", clean(name))
	case errors.Is(err, fs.ErrPermission):
		return api.Forbidden.Errorf("%s; ask a person who may read it", clean(err.Error()))
	default:
		return api.BadRequest.Errorf("%s; name a log file that holds text", clean(err.Error()))
	}
}

// readFile reads a log and its rotations, oldest first.
func (r *logReader) readFile(ctx context.Context, name string, budget time.Duration) error {
	resolved, files, err := r.access.admit(name)
	if err != nil {
		return err
	}
	defer r.endSource(resolved)
	// A person at a terminal wants all of it, and can press Ctrl-C.
	if r.access.ownRights {
		budget = math.MaxInt64
	}
	inTime, stop := context.WithTimeout(ctx, budget)
	defer stop()
	var reached time.Time
	reader := logs.Reader{Files: files, Now: r.Now(), Secrets: r.secrets}
	read, err := reader.ReadRotated(inTime, resolved, r.answer.Since, func(message logs.Message) {
		reached = message.At
		r.addMessage(message)
	})
	if err == nil && len(read) == 0 {
		read = []string{resolved} // it was not written to in that time
	}
	r.answer.Sources = append(r.answer.Sources, cleanAll(read)...)
	if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
		return err
	}
	r.partly("%s: time ran out, so the counts are too low; of what was left, only the last %s were read", resolved, human.Bytes(lateTail))
	entries, err := reader.Tail(resolved, lateTail)
	for _, entry := range entries {
		if entry.At.IsZero() || (!entry.At.Before(reached) && !entry.At.Before(r.answer.Since)) {
			r.add(entry)
		}
	}
	if err == nil && !slices.Contains(read, resolved) {
		r.answer.Sources = append(r.answer.Sources, clean(resolved))
	}
	return err
}
