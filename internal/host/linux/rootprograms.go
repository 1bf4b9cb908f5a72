//go:build linux

package linux

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/host/safefile"
	"hermes-sre/internal/text/lazyregexp"
)

var (
	// An interpreter runs a file that need not be executable, and a launcher runs a program among its arguments.
	interpreter  = lazyregexp.New(`^((ba|da|a|k|z)?sh|busybox|python|pypy|perl|ruby|php|node(js)?|deno|bun|lua|tclsh|expect|pwsh|java|[gm]?awk|make)[\d.]*$`)
	launcher     = lazyregexp.New(`^(env|nice|ionice|chrt|taskset|nohup|setsid|stdbuf|time|timeout|flock|chronic|xargs|run-parts|negate|sudo|systemd-run|systemd-cat|hermes-sre)$`)
	absolutePath = lazyregexp.New(`(?:^|[\s;&|(='"])(/[^\s;&|()<>'"]+)`)
)

// longestShebang is the kernel's own limit.
const longestShebang = 256

func isProgram(file string) error {
	info, err := os.Stat(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: %w; install it, or correct the path", file, fs.ErrNotExist)
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a file; give the path of a program", file)
	case info.Mode().Perm()&0o111 == 0:
		return fmt.Errorf("%s is not executable; run: chmod +x %[1]s", file)
	}
	return nil
}

// rootMayRun returns an error if another user can change the code that a command line names.
// It cannot know what that code goes on to read.
func rootMayRun(args []string) error {
	for _, file := range codeIn(args) {
		if _, err := os.Stat(file); err != nil {
			return err // somebody else might create it
		}
		for _, each := range append([]string{file}, codeIn(shebangOf(file))...) {
			if err := safefile.RootOnly(each); err != nil {
				return err
			}
		}
	}
	return nil
}

// codeIn lists the program, and what an interpreter or a launcher is told to run. Other arguments are data.
func codeIn(args []string) []string {
	if len(args) == 0 {
		return nil
	}
	code, name := []string{args[0]}, path.Base(args[0])
	if !interpreter.MatchString(name) && !launcher.MatchString(name) {
		return code
	}
	wantsScript := interpreter.MatchString(name)
	for _, argument := range args[1:] {
		file := path.Join("/", argument) // a command starts in the root directory
		info, err := os.Stat(file)
		isFile, isMissingPath := err == nil && info.Mode().IsRegular(), err != nil && path.IsAbs(argument) && !strings.Contains(argument, " ")
		switch {
		case wantsScript && (isFile || isMissingPath), isProgram(file) == nil:
			code, wantsScript = append(code, file), false
		case name == "run-parts" && err == nil:
			entries, _ := os.ReadDir(file) // run-parts fails on such a directory too
			for _, entry := range entries {
				code = append(code, path.Join(file, entry.Name()))
			}
			code = append(code, file)
		default:
			code = append(code, programsNamedIn(argument)...)
		}
		wantsScript = wantsScript || interpreter.MatchString(path.Base(argument))
	}
	return code
}

// programsNamedIn finds the programs in a script that is given inline.
func programsNamedIn(script string) (programs []string) {
	for _, found := range absolutePath.FindAllStringSubmatch(script, -1) {
		programs = append(programs, found[1])
	}
	return slices.DeleteFunc(programs, func(file string) bool { return isProgram(file) != nil })
}

// shebangOf returns the command on a script's first line.
func shebangOf(file string) []string {
	if isProgram(file) != nil {
		return nil
	}
	script, err := os.Open(file)
	if err != nil {
		return nil
	}
	defer script.Close()
	start, _ := io.ReadAll(io.LimitReader(script, longestShebang))
	line, _, _ := strings.Cut(string(start), "\n")
	if command, ok := strings.CutPrefix(line, "#!"); ok {
		return strings.Fields(command)
	}
	return nil
}
