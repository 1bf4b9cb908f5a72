// Package scale measures the built program, as whole commands, on a history of 100,000 incidents and on a fleet of 1,000 hosts.
//
//	go test ./test/scale -bench . -benchtime 1x -timeout 1h
package scale

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"hermes-sre/internal/daemon/install"
	"hermes-sre/internal/history"
	"hermes-sre/internal/incident/incidenttest"
)

const incidents = 100_000

func openedAt(n int) time.Time {
	return time.Now().UTC().Truncate(time.Hour).Add(time.Duration(n-incidents) * 10 * time.Minute)
}

// writeReports writes what the predecessor leaves: a line and a report of 1 KB for each incident.
// A report has words of an incident, and then words from a vocabulary of 50,000 with the skew of real text.
func writeReports(b *testing.B, folder string) {
	dice := rand.New(rand.NewPCG(1, 1))
	vocabulary := make([]string, 50_000)
	for n := range vocabulary {
		for range 3 + dice.IntN(7) {
			vocabulary[n] += string(rune('a' + dice.IntN(26)))
		}
	}
	skewed := rand.NewZipf(dice, 1.1, 1, uint64(len(vocabulary)-1))
	var lines bytes.Buffer
	for n := range incidents {
		i := incidenttest.Ended(n+1, openedAt(n))
		name := i.OpenedAt.Format("20060102T150405Z") + "-" + string(i.Category) + ".md"
		report := fmt.Appendf(nil, "# Incident report\n\n%s\n%s\nRequest req%d on app-%02d.\n", i.Title, i.Cause.Summary, n, n%100)
		if n%20_000 == 0 {
			report = append(report, "磁盘已满. Диск переполнен.\n"...)
		}
		for len(report) < 1024 {
			report = append(append(report, vocabulary[skewed.Uint64()]...), ' ')
		}
		check(b, os.WriteFile(filepath.Join(folder, name), report, 0o600))
		fmt.Fprintf(&lines, `{"timestamp": %q, "severity": %q, "category": %q, "cpu_percent": 12.5, "mem_percent": 61.0, "disk_percent": 93.2, `+
			`"root_cause": %q, "auto_remediated": false, "actions": [], "report_file": %q, "flapping": false}`+"\n",
			i.OpenedAt.Format(time.RFC3339), i.Severity, i.Category, i.Cause.Summary, "/root/.hermes/incidents/"+name)
	}
	check(b, os.WriteFile(filepath.Join(folder, "history.jsonl"), lines.Bytes(), 0o600))
}

func writeArchive(b *testing.B, folder string) {
	var lines bytes.Buffer
	for n := range incidents {
		check(b, json.NewEncoder(&lines).Encode(incidenttest.Ended(n+1, openedAt(n))))
	}
	b.Logf("an archived record has %d bytes", lines.Len()/incidents)
	check(b, os.WriteFile(filepath.Join(folder, "incidents.jsonl"), lines.Bytes(), 0o600))
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// program runs hermes-sre on a history of its own.
type program struct{ binary, config string }

func newProgram(b *testing.B) program {
	// Installed, the system service would answer in place of the scratch history.
	if install.Installed() {
		b.Fatal("the hermes-sre service is installed here; run the benchmark on a machine without it")
	}
	folder := b.TempDir()
	p, state := program{filepath.Join(folder, "hermes-sre"), filepath.Join(folder, "config.yaml")}, filepath.Join(folder, "state")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", p.binary, "hermes-sre/mcp-server")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	check(b, build.Run())
	check(b, os.WriteFile(p.config, []byte("host_name: "+incidenttest.Host+"\nstate_dir: "+state+"\n"), 0o600))
	b.Cleanup(func() { _ = os.RemoveAll(history.RuntimeDir(state)) })
	return p
}

// measure reports the medians of some runs, and checks that each says what it should.
func (p program) measure(b *testing.B, name string, runs int, says string, args ...string) (median time.Duration) {
	b.Run(name, func(b *testing.B) {
		var wall, cpu []float64
		for range runs {
			command, began := exec.Command(p.binary, append(args, "--config", p.config)...), time.Now()
			output, err := command.CombinedOutput()
			wall = append(wall, time.Since(began).Seconds())
			cpu = append(cpu, (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds())
			if err != nil || !strings.Contains(string(output), says) {
				b.Fatalf("%v; want %q in:\n%s", err, says, output)
			}
		}
		slices.Sort(wall)
		slices.Sort(cpu)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(1000*wall[runs/2], "wall-ms")
		b.ReportMetric(1000*cpu[runs/2], "cpu-ms")
		median = time.Duration(wall[runs/2] * float64(time.Second))
	})
	return median
}

func (p program) measureDashboard(b *testing.B) {
	page := filepath.Join(b.TempDir(), "dashboard.html")
	p.measure(b, "dashboard", 1, "leaves out", "dashboard", "--output", page)
	info, err := os.Stat(page)
	check(b, err)
	b.Logf("the dashboard has %d bytes", info.Size())
	if info.Size() >= 5_000_000 {
		b.Error("the dashboard is not under 5 MB")
	}
}

func BenchmarkReports(b *testing.B) {
	p, folder := newProgram(b), b.TempDir()
	writeReports(b, folder)
	syscall.Sync() // or the import would wait for these files to be written out
	p.measure(b, "import", 1, "Imported 100,000 incidents", "history", "sync", folder)
	p.measure(b, "import again", 3, "100000 already there", "history", "sync", folder)
	for _, search := range [][2]string{
		{"req4242", "«req4242»"}, {"thumbnailer", "Only the newest"}, {"incident report", "Only the newest"}, {"report req77", "«re"}, {"thumb*", "«thumb»"},
		{"/var/log", "«/var/log»"}, {"app-07", "«app-07»"}, {"10.0.0.5:6379", "«10.0.0.5:6379»"}, {"переполнен", "«переполнен»"},
		{"nowhere", "No incidents"}, {"report --severity P0 --since 30d", "P0"}, {"report --status escalated", "No incidents"},
		{"磁盘", "«磁盘»"}, {`"`, "No incidents"},
	} {
		p.measure(b, "search "+search[0], 9, search[1], append([]string{"history", "search"}, strings.Fields(search[0])...)...)
	}
	p.measure(b, "repair", 1, "sound", "history", "repair")
	p.measure(b, "stats", 3, "100,000 incidents", "history", "stats")
	p.measureDashboard(b)
}

func BenchmarkArchive(b *testing.B) {
	p, folder := newProgram(b), b.TempDir()
	writeArchive(b, folder)
	p.measure(b, "import", 1, "Imported 100,000 incidents", "history", "sync", folder)
	p.measure(b, "import again", 3, "100000 already there", "history", "sync", folder)
	p.measure(b, "search web-01", 9, "Only the newest", "history", "search", "web-01")
	p.measure(b, "show", 9, "Similar incidents", "history", "show", "INC-7")
	p.measureDashboard(b)
	p.measure(b, "prune 5000 to an archive", 1, "Moved ", "history", "prune", "--older-than-days", "660", "--yes", "--archive", b.TempDir())
}
