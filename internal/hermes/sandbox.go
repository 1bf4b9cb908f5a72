package hermes

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"hermes-sre/internal/config"
)

// InService reports whether this is root's system service, in which home folders are read-only and the user cannot be changed.
func InService() bool {
	return os.Geteuid() == 0 && os.Getenv("INVOCATION_ID") != "" && os.Getppid() == 1
}

// OutsideSandbox has systemd start a command from AsUser. The purpose completes "hermes-sre …".
func OutsideSandbox(ctx context.Context, asUser *exec.Cmd, purpose string, longest time.Duration, properties ...string) *exec.Cmd {
	args := []string{
		"--quiet", "--pipe", "--wait", "--collect", fmt.Sprint("--uid=", asUser.SysProcAttr.Credential.Uid), "--description=hermes-sre " + purpose,
		fmt.Sprintf("--property=RuntimeMaxSec=%.0f", longest.Seconds()), "--property=NoNewPrivileges=yes",
	}
	for _, property := range properties {
		args = append(args, "--property="+property)
	}
	for _, variable := range asUser.Env {
		args = append(args, "--setenv="+variable)
	}
	args = append(args, "--", asUser.Args[0])
	for _, word := range asUser.Args[1:] {
		args = append(args, strings.ReplaceAll(word, "$", "$$"))
	}
	command := exec.CommandContext(ctx, "/usr/bin/systemd-run", args...)
	command.Env = []string{"LANG=C.UTF-8"}
	return command
}

// ToReadAsUser is AsUser for a short command that only reads, and runs too often to be worth a line in the journal.
func ToReadAsUser(ctx context.Context, settings config.Hermes, program string, args ...string) (*exec.Cmd, error) {
	command, err := AsUser(ctx, settings, program, args...)
	if err != nil || !InService() {
		return command, err
	}
	return OutsideSandbox(ctx, command, "reads Hermes's files", 15*time.Second, "ProtectSystem=strict", "ProtectHome=read-only", "LogLevelMax=notice"), nil
}
