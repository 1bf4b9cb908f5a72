package diagnose

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/lazyregexp"
)

const (
	// editingPolls is how many polls a broken config may lie on disk before it counts, unless somebody has tried to load it.
	editingPolls = 8
	// A test that failed is repeated now and then, since what it missed may be no config file.
	retestPolls = 20
	// maxDoubts bounds the repeats of a test that gave no verdict, as on a machine that was too busy.
	maxDoubts = 3
)

// configWatch is what a health check remembers of a server's config.
type configWatch struct {
	stamp program.ConfigStamp
	// since is when the files came to be as they are, if that is known.
	since    time.Time
	testedAt time.Time
	doubts   int
	verdict  program.ConfigVerdict
	// refusal says why a reload of the present files failed.
	refusal      string
	searchedUpTo time.Time
}

// configTroubles reports a config that the running server has refused, or that its next start would.
func (s *scene) configTroubles(server *Server) []Trouble {
	watch, interval := Memory[configWatch](server), s.Config.PollInterval.Duration()
	stamp, ok := server.StampOfConfig(s.Survey, Memory[survey.ConfigCache](server))
	if !ok {
		return nil
	}
	if before := watch.stamp; stamp != before {
		*watch = configWatch{stamp: stamp, searchedUpTo: stamp.ChangedAt}
		// A file that was removed leaves no time behind.
		if stamp.ChangedAt.After(before.ChangedAt) && stamp.ChangedAt.After(server.Processes[0].Started) {
			watch.since = stamp.ChangedAt
		}
	}
	unsettled := watch.verdict.Complaint != "" || watch.verdict.Doubt != "" && watch.doubts < maxDoubts
	if watch.testedAt.IsZero() || unsettled && s.Now().Sub(watch.testedAt).Abs() >= retestPolls*interval {
		watch.testedAt, watch.verdict = s.Now(), s.testConfigOf(server.Instance)
		if watch.verdict.Doubt != "" {
			watch.doubts++
		}
	}
	s.watchReloads(server, watch)

	trouble := Trouble{Name: "config", Cause: cause.BadConfig, Remedy: correctConfig, Since: watch.since}
	const failed = "%s failed to reload, and still runs with its old config, so it would not come back from a restart: %s"
	switch broken := watch.verdict.Complaint != ""; {
	case broken && watch.refusal != "":
		trouble.Text = fmt.Sprintf(failed, server.Label, watch.verdict.Mistake())
	case broken:
		trouble.Text = fmt.Sprintf("%s runs, but would not come back from a restart: %s", server.Label, watch.verdict.Mistake())
		trouble.Lasting = editingPolls * interval
	case watch.refusal != "":
		trouble.Text = fmt.Sprintf("%s failed to reload after a change of %s, and still runs with its old config: %s",
			server.Label, stamp.Newest, watch.refusal)
		trouble.Cause, trouble.Remedy = cause.ReloadFailed, "Remove what the reload ran into, or take the change back, and reload again."
	default:
		return nil
	}
	return []Trouble{trouble}
}

func (s *scene) testConfigOf(instance program.Instance) program.ConfigVerdict {
	if main := instance.Processes[0]; main.ContainerID == "" {
		return s.testConfig(main.Unit)
	}
	return instance.TestConfigInside(s.ctx, s.Survey, s.Config.ContainerSocket)
}

var saysReloadFailed = lazyregexp.New(`^Reload failed for `)

// watchReloads looks for a reload that failed since the files last changed. It reads no log while the server has loaded them.
func (s *scene) watchReloads(server *Server, watch *configWatch) {
	main, since := server.Processes[0], watch.searchedUpTo
	watch.searchedUpTo = s.Now().Add(-time.Second)
	// A master process that refuses a config keeps its workers, and may say so only in its log.
	pattern := server.ConfigTest.ReloadFailure
	isRenewed := func(process host.Process) bool {
		return !process.Started.Before(watch.stamp.ChangedAt.Add(-time.Second))
	}
	commandFailed := main.Unit != "" && s.Unit(main.Unit).ReloadFailed
	switch {
	case pattern == nil && !commandFailed, pattern != nil && slices.ContainsFunc(server.Processes, isRenewed):
		watch.refusal = ""
	case watch.refusal == "" && commandFailed:
		watch.refusal = s.failedReloadCommand(main.Unit, since)
	case watch.refusal == "":
		watch.refusal = s.refusalOfMaster(server, since)
	}
}

// refusalOfMaster returns the first words with which a master process has refused a config since a time, or "".
func (s *scene) refusalOfMaster(server *Server, since time.Time) string {
	main, pattern := server.Processes[0], server.ConfigTest.ReloadFailure
	master := strconv.Itoa(program.InnerPID(s.Machine, main))
	for _, line := range server.linesSince(since, pattern) {
		// A test that somebody runs by hand writes to the same log.
		if pattern.FindStringSubmatch(line.Text)[1] == master {
			line.Text = line.Text[pattern.FindStringIndex(line.Text)[1]:]
			return quote(line)
		}
	}
	return ""
}

// failedReloadCommand returns the last words of a unit's reload command, if that has failed since a time.
func (s *scene) failedReloadCommand(unit string, since time.Time) string {
	entries, err := s.ReadJournal(host.JournalQuery{Unit: unit, Since: since, Limit: workloadLogLines})
	s.Saw(survey.SourceJournal, err)
	words := "its reload command failed"
	for _, entry := range entries {
		switch {
		case entry.Manager && saysReloadFailed.MatchString(entry.Message):
			return words
		case !entry.Manager && entry.PID != s.Unit(unit).MainPID:
			for _, line := range survey.JournalLines(unit, []host.JournalEntry{entry}) {
				words = quote(line)
			}
		}
	}
	return ""
}

// spareContainers keeps a plan from restarting a running container whose config would not load.
func (s *scene) spareContainers(found *trail) {
	found.plan = slices.DeleteFunc(found.plan, func(step incident.Step) bool {
		if step.Action != incident.RestartContainer {
			return false
		}
		container := node{containerNode, step.Target}
		for _, instance := range s.programsAt(container) {
			if verdict := instance.TestConfigInside(s.ctx, s.Survey, s.Config.ContainerSocket); verdict.Complaint != "" {
				found.remark(container.name() + " cannot be restarted: " + verdict.Mistake())
				found.evidence = append(found.evidence, fact{"config test", verdict.Mistake()})
				return true
			}
		}
		return false
	})
}
