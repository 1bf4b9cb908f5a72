package diagnose

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/lazyregexp"
)

// systemd exits with a status in this range when it cannot set the process up.
const firstSetUpStatus, lastSetUpStatus = 200, 245

var (
	saysSetUpFailed = lazyregexp.New(`Failed (at step|to (load environment|locate executable|execute|determine|run '|spawn))|Changing to the requested`)
	saysNoCommand   = lazyregexp.New(`(?i)command not found|: not found$|\benv: .*No such file|bad interpreter|can't open file`)
)

// cannotExecute explains a unit whose program never ran.
func cannotExecute(s *scene, at visit) *candidate {
	d := s.deathOf(at.to.id)
	if d == nil {
		return nil
	}
	if line, ok := newest(d.errors, saysNoCommand); ok {
		return s.incurable(at, line, cause.MissingProgram, "a program is missing", "Install the program, or correct its path.")
	}
	unit := s.Unit(at.to.id)
	line, said := newest(slices.Concat(d.manager, d.lastWords), saysSetUpFailed)
	if unit.Result != "resources" && (!said || d.exit.Status < firstSetUpStatus || d.exit.Status > lastSetUpStatus) && d.exit.Status != 203 {
		return nil
	}
	found := &candidate{
		kind: cause.CannotStart, grade: confirmed, evidence: d.evidence, summary: d.headline,
		remedy: "Correct the unit, run `systemctl daemon-reload`, and start it.",
	}
	if said {
		found.summary = fmt.Sprintf("%s cannot be started: %s", at.to.name(), quote(line))
		found.evidence = append([]fact{factOf(line)}, found.evidence...)
	}
	for _, file := range unit.EnvironmentFiles {
		if _, err := s.Machine.Stat(file); unit.Result == "resources" && errors.Is(err, fs.ErrNotExist) {
			found.kind, found.summary = cause.MissingFile, fmt.Sprintf("%s cannot be started: its environment file %s does not exist", at.to.name(), file)
		}
	}
	for _, command := range unit.Commands {
		if kind, problem := s.flawOfProgram(command[0]); problem != "" && d.exit.Status == 203 {
			found.kind, found.summary = kind, fmt.Sprintf("%s cannot be started (status 203/EXEC): %s", at.to.name(), problem)
			found.remedy = "Restore the program, or correct ExecStart= in the unit."
			break
		}
	}
	return found
}

// flawOfProgram tells apart the reasons that the kernel reports alike: "no such file" may mean the interpreter.
func (s *scene) flawOfProgram(program string) (kind cause.Kind, problem string) {
	if !path.IsAbs(program) {
		return cause.Unknown, ""
	}
	start, file, err := host.ReadStart(s.Machine, program, 256)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return cause.MissingProgram, fmt.Sprintf("its program %s is missing", program)
	case err != nil:
		return cause.Unknown, ""
	case file.Mode&0o111 == 0:
		return cause.PermissionDenied, fmt.Sprintf("permission denied, since %s is not executable (mode %03o)", program, file.Mode)
	}
	firstLine, _, _ := bytes.Cut(start, []byte("\n"))
	named, isScript := strings.CutPrefix(string(firstLine), "#!")
	interpreter, _, _ := strings.Cut(strings.TrimLeft(named, " \t"), " ")
	if _, err := s.Machine.RealPath(interpreter); !isScript || !errors.Is(err, fs.ErrNotExist) {
		return cause.Unknown, ""
	}
	if strings.HasSuffix(interpreter, "\r") {
		return cause.MissingInterpreter, fmt.Sprintf("%s has Windows (CRLF) line ends, so its interpreter %s is not found", program, strings.TrimSpace(interpreter))
	}
	return cause.MissingInterpreter, fmt.Sprintf("the interpreter %s, named in %s, is missing", interpreter, program)
}
