package hermes

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"hermes-sre/internal/incident/checkup"
	"hermes-sre/internal/text/lazyregexp"
)

// Need is a program that a job names, and that exists or once existed.
type Need struct {
	Name string `json:"name"`
	// By says who needs it, and completes the sentence "the program, which …".
	By string `json:"by"`
	// Path is where the program is, or "".
	Path string `json:"path,omitempty"`
}

const maxWords = 2000

var (
	programWord = lazyregexp.New(`[\w/][\w./+-]*\w`)
	commentLine = lazyregexp.New(`(?m)^\s*#([^!\n].*)?$`)
)

func (e *examination) needs(known map[string]string) []Need {
	var needs []Need
	seen := map[string]bool{}
	add := func(by string, names ...string) {
		for _, name := range names {
			if !seen[name] && len(name) <= 100 && len(needs) < maxWords {
				seen[name], needs = true, append(needs, Need{name, by, findProgram(name, known[name])})
			}
		}
	}
	add("is a way to root", "su", "sudo")
	for _, j := range e.jobs {
		script, _ := readSmall(e.scriptOf(j))
		add("the job "+j.label()+" needs", programWord.FindAllString(j.Prompt+"\n"+commentLine.ReplaceAllString(string(script), ""), maxWords)...)
	}
	return slices.DeleteFunc(needs, func(n Need) bool { return n.Path == "" && known[n.Name] == "" })
}

// findProgram also looks where the program was before, since a shell and a service have different paths.
func findProgram(name, before string) string {
	own, _ := os.UserHomeDir()
	places := []string{before, name}
	if !strings.Contains(name, "/") {
		places = append(places, filepath.Join(own, ".local/bin", name), "/usr/sbin/"+name, "/system/bin/"+name, "/system/xbin/"+name)
	}
	for _, place := range places {
		if path, err := exec.LookPath(place); err == nil && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}

func (h Home) scriptOf(j scheduledJob) string {
	if filepath.IsAbs(j.Script) {
		return j.Script
	}
	return h.path(scriptsDirectory, j.Script)
}

// checkScripts needs no earlier report, since a job's missing script is always a fault.
func (e *examination) checkScripts() (lost []checkup.Result) {
	if e.jobsErr != nil {
		return []checkup.Result{checkup.CapabilityLost.Unreadable(e.jobsErr)}
	}
	for _, j := range e.jobs {
		if _, err := os.Stat(e.scriptOf(j)); j.Script != "" && !strings.HasPrefix(j.Script, "~") && err != nil {
			lost = append(lost, checkup.CapabilityLost.Fail("the script %s, which the Hermes job %s runs, is gone", e.scriptOf(j), j.label()).
				Of(j.ID).WithRemedy("Put the script back, or remove the job; %s shows its id.", e.hermes("cron list")))
		}
	}
	return lost
}

func androidBuild(ctx context.Context) string {
	build, _ := exec.CommandContext(ctx, "/system/bin/getprop", "ro.build.display.id").Output() // there is none on other systems
	return strings.TrimSpace(string(build))
}
