//go:build live

package live

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// faultShowsAfter is how long a case may take, after inject, to break the host.
const faultShowsAfter = 5 * time.Second

// The traits that a case may declare. They are read from its text, as they decide whether and when it boots.
const (
	traitCore         = "core"          // also judged under the installed service
	traitAlone        = "alone"         // loads the machine, or is upset by load
	traitNeedsHistory = "needs-history" // one poll cannot show the cause
	traitLong         = "long"          // runs only with the tag `long`
	traitNeedsKernel  = "needs-kernel"  // runs only on the emulated machine
	traitNeedsPM2     = "needs-pm2"     // PM2 is installed from npm, and shared at /mnt/in/pm2
)

var traitsLine = regexp.MustCompile(`(?m)^traits=(.*)$`)

type caseFile struct {
	name   string
	traits []string
}

func (f caseFile) has(trait string) bool { return slices.Contains(f.traits, trait) }

// runsLongCases holds with the tag `long`, and when the command line names the cases to run.
func runsLongCases() bool {
	return builtLong || strings.Contains(flag.Lookup("test.run").Value.String(), "/")
}

// findCases lists the cases whose names match a pattern: the general ones, and those in the programs' directories.
func findCases(t testing.TB, pattern string) (paths []string) {
	t.Helper()
	for _, directory := range []string{"../cases", "../../internal/software/*/cases"} {
		found, _ := filepath.Glob(filepath.Join(directory, pattern+".sh")) // A malformed pattern finds nothing.
		paths = append(paths, found...)
	}
	if len(paths) == 0 {
		t.Fatalf("there is no case %s", pattern)
	}
	return paths
}

func everyCase(caseFile) bool { return true }

// forCases runs a subtest for each wanted case. Go holds parallel subtests back until the others
// have ended, so a case that runs alone has the machine to itself.
func forCases(t *testing.T, wanted func(caseFile) bool, test func(t *testing.T, name string)) {
	var together []string
	for _, path := range findCases(t, "*") {
		switch file := readCaseFile(t, path); {
		case !wanted(file), file.has(traitNeedsKernel), file.has(traitLong) && !runsLongCases():
		case file.has(traitAlone):
			t.Run(file.name, func(t *testing.T) { test(t, file.name) })
		default:
			together = append(together, file.name)
		}
	}
	t.Parallel() // from here on, beside every other test
	for _, name := range together {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name)
		})
	}
}

func readCaseFile(t *testing.T, path string) caseFile {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	file := caseFile{name: strings.TrimSuffix(filepath.Base(path), ".sh")}
	if line := traitsLine.FindSubmatch(text); line != nil {
		file.traits = strings.Fields(strings.Trim(string(line[1]), "'"))
	} else if strings.Contains(string(text), "traits=") {
		t.Fatalf("%s: put traits= on a line of its own", path)
	}
	for _, trait := range file.traits {
		if !slices.Contains([]string{traitCore, traitAlone, traitNeedsHistory, traitLong, traitNeedsKernel, traitNeedsPM2}, trait) {
			t.Fatalf("%s: unknown trait %q", path, trait)
		}
	}
	return file
}

// Case is a case file, set up on a host.
type Case struct {
	Config string // the case's own settings, for Configure

	host                       *Host
	expect                     string
	incidents                  int
	timeout                    time.Duration
	culprit, why, otherCulprit *regexp.Regexp
}

// Prepare sets up the named case and waits until the host is healthy.
func (h *Host) Prepare(name string) *Case {
	h.t.Helper()
	c := h.loadCase(name)
	h.Must("step", "prepare")
	h.Await("a healthy host before the fault", 30*time.Second, c.Healthy)
	c.Config = h.Must("step", "config")
	return c
}

// loadCase makes the named case the one that `step` runs.
func (h *Host) loadCase(name string) *Case {
	h.t.Helper()
	path := findCases(h.t, name)[0]
	h.Share(path, "case")
	if readCaseFile(h.t, path).has(traitNeedsPM2) {
		h.sharePM2()
	}
	lines := strings.Split(h.Must("step", "describe"), "\n")
	if !slices.Contains([]string{"healed", "escalated", "awaiting_approval", "quiet"}, lines[0]) {
		h.t.Fatalf("expect is %q, not healed, escalated, awaiting_approval or quiet", lines[0])
	}
	number := func(text string) int {
		n, err := strconv.Atoi(text)
		if err != nil {
			h.t.Fatal(err)
		}
		return n
	}
	pattern := func(text string) *regexp.Regexp {
		compiled, err := regexp.Compile(text)
		if err != nil {
			h.t.Fatal(err)
		}
		return compiled
	}
	return &Case{
		host:         h,
		expect:       lines[0],
		incidents:    number(lines[1]),
		timeout:      h.machine.allowing(time.Duration(number(lines[2])) * time.Second),
		culprit:      pattern("(?i)" + lines[3]),
		why:          pattern("(?i)" + lines[4]),
		otherCulprit: pattern(lines[5]),
	}
}

// Inject causes the fault.
func (c *Case) Inject() { c.host.Must("step", "inject") }

// Mend repairs the fault as a person would.
func (c *Case) Mend() { c.host.Must("step", "mend") }

// Healthy reports whether the host does its job, as measured from outside the product.
func (c *Case) Healthy() bool { return c.host.Run("step", "healthy").Code == 0 }

// Unharmed reports whether everything innocent was left alone.
func (c *Case) Unharmed() bool { return c.host.Run("step", "unharmed").Code == 0 }

func (c *Case) quiet() bool { return c.expect == "quiet" }

func (c *Case) history() []Incident { return c.relevant(c.host.AllIncidents()) }

func (c *Case) watchesCPU() bool { return strings.Contains(c.Config, "cpu_threshold") }

// relevant keeps CPU incidents only where the case asks for them.
func (c *Case) relevant(incidents []Incident) []Incident {
	if c.watchesCPU() {
		return incidents
	}
	return withoutCPU(incidents)
}

// assertCause wants the culprit and the deciding detail, with evidence, and short enough for a phone.
func (c *Case) assertCause(t *testing.T, found []Incident) {
	t.Helper()
	namesCause := func(i Incident) bool {
		concise := utf8.RuneCountInString(i.Cause.Culprit) <= 200 && utf8.RuneCountInString(i.Cause.Summary) <= 400
		return concise && len(i.Cause.Evidence) > 0 && c.culprit.MatchString(i.Cause.Culprit) && c.why.MatchString(i.Cause.Summary)
	}
	if !slices.ContainsFunc(found, namesCause) {
		t.Errorf("wrong cause: want a concise one with evidence, the culprit /%s/ and the summary /%s/", c.culprit, c.why)
	}
	if !slices.ContainsFunc(found, func(i Incident) bool { return c.otherCulprit.MatchString(i.Cause.Culprit) }) {
		t.Errorf("wrong cause: want a second one with the culprit /%s/", c.otherCulprit)
	}
}
