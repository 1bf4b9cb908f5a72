package hermes

import (
	"context"
	"fmt"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"

	"hermes-sre/internal/config"
)

// AsUser prepares a command that root runs as the account in the hermes setting, with none of root's environment.
func AsUser(ctx context.Context, settings config.Hermes, program string, args ...string) (*exec.Cmd, error) {
	account, err := user.Lookup(settings.User)
	if err != nil {
		return nil, fmt.Errorf("hermes.user: %w; name the account that runs Hermes", err)
	}
	groups, err := account.GroupIds()
	if err != nil {
		return nil, fmt.Errorf("cannot list the groups of %s: %w", settings.User, err)
	}
	var ids []uint32
	for _, text := range append([]string{account.Uid, account.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("cannot read the ids of %s: %w", settings.User, err)
		}
		ids = append(ids, uint32(id))
	}
	command := exec.CommandContext(ctx, program, args...)
	// A session of its own keeps the account from typing into root's terminal.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}}
	command.Dir = "/"
	command.Env = []string{
		"HOME=" + account.HomeDir, "USER=" + account.Username, "HERMES_HOME=" + settings.Home,
		"LANG=C.UTF-8", "PATH=" + account.HomeDir + "/.local/bin:/usr/local/bin:/usr/bin:/bin",
	}
	return command, nil
}
