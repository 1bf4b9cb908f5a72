package program

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

const (
	configTestTimeout = 10 * time.Second
	// maxConfigTestRuns bounds the runs in which a test finds further files that it wants to write.
	maxConfigTestRuns = 6
	maxComplaint      = 160
)

// ConfigTest says how a program tests its own config.
type ConfigTest struct {
	// Launchers are scripts that start the program, and take the same arguments.
	Launchers []string
	// Args go before the arguments of the unit's command line. Drop lists those to leave out, and DropOptions those
	// to leave out with their values.
	Args, Drop, DropOptions []string
	// Complaint matches a line that says why the test failed. Warning matches those among them that are no reason.
	Complaint, Warning *lazyregexp.Regexp
	// ReloadFailure matches the start of the line in which a running master process refuses a config, and captures its PID.
	ReloadFailure *lazyregexp.Regexp
	// Writes are the directives that name files which the test creates, such as logs.
	Writes []string
}

// ConfigVerdict is what a test said of a unit's config. The zero value means that the program has no test.
type ConfigVerdict struct {
	Passed bool
	// Complaint is set if the config is broken. Place is then "file:line", a file, or empty.
	Complaint, Place string
	// Doubt says why the test could not tell.
	Doubt string
}

// Mistake words a broken config.
func (v ConfigVerdict) Mistake() string {
	return fmt.Sprintf("there is a mistake in %s: “%s”", cmp.Or(v.Place, "its config"), redact.Clean(v.Complaint, maxComplaint))
}

// startedBy returns the program that a unit starts, and whether its command line runs that program directly.
func (l List) startedBy(unit host.Unit) (facts *Facts, directly bool) {
	if len(unit.Commands) > 0 {
		name := path.Base(unit.Commands[len(unit.Commands)-1][0])
		for _, facts := range l {
			if !facts.IsRuntime && matches(facts.Executables, name) || facts.ConfigTest != nil && matches(facts.ConfigTest.Launchers, name) {
				// A SysV script has the name of its program, and takes none of its options.
				return facts, !strings.Contains(unit.Commands[len(unit.Commands)-1][0], "/init.d/")
			}
		}
	}
	for _, facts := range l {
		if matches(facts.Units, strings.TrimSuffix(unit.Name, ".service")) {
			return facts, false
		}
	}
	return nil, false
}

// Layout implements survey.Layouts.
func (l List) Layout(unit host.Unit) *survey.ConfigLayout {
	if facts, _ := l.startedBy(unit); facts != nil && unit.Root == "" {
		return facts.Config
	}
	return nil
}

// TestConfig runs the program's own test, as the unit would run the program, but where nothing can be written.
// If another user can change the program or its config, the test has only that user's rights.
func (l List) TestConfig(ctx context.Context, s *survey.Survey, name string) ConfigVerdict {
	return l.TestConfigOf(ctx, s, s.Unit(name), survey.Writer{})
}

// TestConfigOf is TestConfig for a unit that systemd need not know. chosenBy is whoever else can change how it is started.
func (l List) TestConfigOf(ctx context.Context, s *survey.Survey, unit host.Unit, chosenBy survey.Writer) ConfigVerdict {
	facts, directly := l.startedBy(unit)
	switch {
	case facts == nil || facts.ConfigTest == nil:
		return ConfigVerdict{}
	case !directly || unit.Root != "":
		return ConfigVerdict{Doubt: "its unit starts it through another program, or in a root of its own"}
	}
	return newTestRun(s, unit, facts, chosenBy).verdict(ctx)
}

// testRun is the test of one unit's config.
type testRun struct {
	*ConfigTest
	survey  *survey.Survey
	unit    host.Unit
	config  survey.Config
	command host.Command
	// lacksVariables is set if the test was denied an environment file that the unit has.
	lacksVariables bool
}

func newTestRun(s *survey.Survey, unit host.Unit, facts *Facts, chosenBy survey.Writer) *testRun {
	line := s.VariablesOf(unit).Expand(unit.Commands[len(unit.Commands)-1])
	r := &testRun{ConfigTest: facts.ConfigTest, survey: s, unit: unit, config: s.ReadConfig(unit, facts.Config)}
	r.command = host.Command{
		Purpose: "tests the config of " + facts.Name, Args: r.arguments(line), Timeout: configTestTimeout,
		Environment: append(slices.Clone(unit.Environment), "LC_ALL=C"), User: unit.User, Group: unit.Group,
		ScratchDirectories: unit.Provided,
	}
	if path.IsAbs(unit.Directory) {
		r.command.Directory = unit.Directory
	}
	writer := r.config.Writer.And(s.WriterOf(line[0])).And(chosenBy)
	if len(r.config.Files) == 0 && unit.User == "" {
		writer = survey.Nobody // root does not run a config that it has not seen
	}
	if !writer.IsRoot() {
		r.command.User, r.command.Group = strconv.Itoa(writer.UID), ""
	}
	if writer.GID != 0 {
		r.command.Group = strconv.Itoa(writer.GID)
	}
	for _, file := range s.Expand(unit.EnvironmentFiles) {
		if s.Withholds(file, writer) {
			r.lacksVariables = true
		} else {
			r.command.EnvironmentFiles = append(r.command.EnvironmentFiles, file)
		}
	}
	return r
}

func (t *ConfigTest) arguments(line []string) []string {
	args := slices.Concat(line[:1], t.Args)
	for n := 1; n < len(line); n++ {
		option, _, hasValue := strings.Cut(line[n], "=")
		switch {
		case slices.Contains(t.DropOptions, option) && !hasValue:
			n++
		case !slices.Contains(t.DropOptions, option) && !slices.Contains(t.Drop, line[n]):
			args = append(args, line[n])
		}
	}
	return args
}

// verdict first lets the test write nothing, since most mistakes show before it tries. Then it gives the test
// scratch copies of the files that it was refused.
func (r *testRun) verdict(ctx context.Context) ConfigVerdict {
	for range maxConfigTestRuns {
		output, err := r.survey.Observer().DryRun(ctx, r.command)
		if err != nil {
			return ConfigVerdict{Doubt: err.Error()}
		}
		if output.Status == 0 {
			return ConfigVerdict{Passed: true}
		}
		printed := r.survey.Secrets(r.unit.Name).Replace(string(output.Stderr) + "\n" + string(output.Stdout))
		complaints := r.complaintsIn(printed)
		if len(complaints) > 0 && !r.blamesTheTest(complaints[0]) {
			return ConfigVerdict{Complaint: gist(complaints[0]), Place: firstPlace(complaints)}
		}
		if !r.addScratch(printed) {
			return ConfigVerdict{Doubt: fmt.Sprintf("it ended with status %d: %s", output.Status, redact.Clean(printed, maxComplaint))}
		}
	}
	return ConfigVerdict{Doubt: "it writes to too many places"}
}

// addScratch reports whether the test was refused a file that it has not been given yet.
func (r *testRun) addScratch(printed string) bool {
	var wanted []string
	for line := range strings.Lines(printed) {
		refused, _ := survey.CutPlaces(line)
		for _, file := range survey.PathsIn(refused) {
			if saysReadOnly.MatchString(line) || saysDenied.MatchString(line) && logs.IsLogName(path.Base(file)) {
				wanted = append(wanted, file)
			}
		}
	}
	if saysReadOnly.MatchString(printed) || saysDenied.MatchString(printed) {
		wanted = append(wanted, survey.PathsIn(strings.Join(r.config.Directives(r.Writes), " "))...)
	}
	before := len(r.command.Scratch)
	r.command.Scratch = slices.Compact(slices.Sorted(slices.Values(append(wanted, r.command.Scratch...))))
	return len(r.command.Scratch) > before
}
