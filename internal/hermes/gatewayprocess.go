package hermes

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/text/lazyregexp"
)

// isGateway goes by the pid file, then by the log that a gateway writes, which names its profile, and last by the command line.
func (h Home) isGateway(machine host.Processes, p host.Process, recorded gatewayRecord) bool {
	isRecorded := recorded.names(p)
	switch {
	case p.State == host.Zombie:
		return false
	case isRecorded && recorded.StartTicks != 0:
		return true
	case !isRecorded && !strings.HasPrefix(p.Name, "hermes") && !strings.HasPrefix(p.Name, "python"):
		return false
	}
	if homes := loggedHomes(machine, p.PID); len(homes) > 0 {
		return slices.ContainsFunc(homes, func(home string) bool { return sameDirectory(home, h.Dir) })
	}
	detail, _ := machine.ProcessDetail(p.PID)
	profile, ok := gatewayCommand(detail.Command)
	return ok && (isRecorded || sameDirectory(homeOfProcess(p.PID, profile), h.Dir))
}

// loggedHomes lists the profiles whose gateway.log the process writes. The lock would not do: other commands open it to test it.
func loggedHomes(machine host.Processes, pid int) (homes []string) {
	files, _ := machine.OpenFiles(pid)
	for _, open := range files {
		if home, ok := strings.CutSuffix(open.File.Path, "/logs/gateway.log"); ok && open.Writing && open.FD > 2 {
			homes = append(homes, home)
		}
	}
	return homes
}

func sameDirectory(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

var (
	profileFlag = lazyregexp.New(` (?:-p|--profile)[ =](\S+)`)
	gatewayLine = lazyregexp.New(`^(\S+ )?(-[A-Z] )*(-m )?(\S*[/.])?` +
		`((hermes|hermes_cli\.main|hermes_cli/main\.py) gateway( run( .*)?)?|(hermes-gateway|gateway/run\.py|gateway\.run)( .*)?)$`)
)

func gatewayCommand(command []string) (profile string, ok bool) {
	line := strings.Join(command, " ")
	if match := profileFlag.FindStringSubmatch(line); match != nil {
		profile = match[1]
	}
	return profile, gatewayLine.MatchString(profileFlag.ReplaceAllString(line, ""))
}

// homeOfProcess is "" for another user's process, whose environment is closed.
func homeOfProcess(pid int, profile string) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	variables := map[string]string{}
	for pair := range strings.SplitSeq(string(data), "\x00") {
		name, value, _ := strings.Cut(pair, "=")
		variables[name] = value
	}
	if variables["HERMES_HOME"]+variables["HOME"] == "" {
		return ""
	}
	root := cmp.Or(variables["HERMES_HOME"], filepath.Join(variables["HOME"], ".hermes"))
	if profile == "" || profile == defaultProfile || filepath.Base(root) == profile {
		return root
	}
	return filepath.Join(root, "profiles", profile)
}
