package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path"
	"strconv"
	"strings"
	"syscall"
	"time"

	"hermes-sre/internal/daemon/install"
	"hermes-sre/internal/hermes"
	"hermes-sre/internal/host"
	"hermes-sre/internal/text/lazyregexp"
)

// gatewayTimeout is long, since a gateway waits for its running tasks to end, and starts slowly on a busy host.
const gatewayTimeout = 3 * time.Minute

// gatewayUnit is the service whose main process is the gateway.
type gatewayUnit struct {
	name string
	// runtimeDir is set for a unit of the account's own systemd, which listens there.
	runtimeDir string
}

// addGatewayRestart leaves a gateway alone unless systemd would bring it back. One that setup started would die with the terminal.
func (s *Setup) addGatewayRestart(plan *install.Plan) {
	unit := s.agent.unit
	if unit.name == "" {
		s.leave("Hermes's gateway has the skills and the tools only after a restart. Send /restart in its chat.")
		return
	}
	plan.Try("restart Hermes's gateway, "+unit.name, func(ctx context.Context) bool {
		err := s.agent.restartGateway(ctx)
		if err != nil {
			s.fail("Hermes's gateway was not restarted: %v. As %s, run `hermes gateway restart`.", err, s.agent.User)
		}
		return err == nil
	})
}

// findGatewayUnit checks what the account has said, since root restarts no unit but one that runs as that account.
func (a *agent) findGatewayUnit(ctx context.Context) gatewayUnit {
	pid := strconv.Itoa(a.gateway.PID)
	account, accountErr := user.Lookup(a.User)
	process, processErr := os.Stat("/proc/" + pid)
	if accountErr != nil || processErr != nil || fmt.Sprint(process.Sys().(*syscall.Stat_t).Uid) != account.Uid {
		return gatewayUnit{}
	}
	// A restart would end a setup that was started from a chat.
	group := cgroupOf(pid)
	if !strings.HasSuffix(group, ".service") || group == cgroupOf("self") {
		return gatewayUnit{}
	}
	unit := gatewayUnit{name: path.Base(group)}
	if strings.Contains(group, "/user@"+account.Uid+".service/") {
		unit.runtimeDir = "/run/user/" + account.Uid
	}
	if main, err := a.systemctl(ctx, unit, "show", "--property=MainPID", "--value"); err != nil || main != pid {
		return gatewayUnit{}
	}
	return unit
}

var systemdCgroup = lazyregexp.New(`(?m)^(?:\d+:name=systemd|0:):(/.+)$`)

func cgroupOf(pid string) string {
	text, _ := os.ReadFile("/proc/" + pid + "/cgroup") // a process that has ended is in none
	if match := systemdCgroup.FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}

func (a *agent) systemctl(ctx context.Context, unit gatewayUnit, args ...string) (string, error) {
	args = append(args, "--", unit.name)
	if unit.runtimeDir == "" {
		return install.Systemctl(ctx, args...)
	}
	output, err := hermes.RunAsUser(ctx, a.Hermes, host.Command{
		Purpose: "controls Hermes's gateway", Timeout: gatewayTimeout,
		Args: append([]string{"/usr/bin/env", "XDG_RUNTIME_DIR=" + unit.runtimeDir, "systemctl", "--user"}, args...),
	})
	if err == nil && output.Status != 0 {
		err = errors.New(clean(string(output.Stderr)))
	}
	return strings.TrimSpace(string(output.Stdout)), err
}

// restartGateway returns once the new gateway listens to its chats.
func (a *agent) restartGateway(ctx context.Context) error {
	if _, err := a.systemctl(ctx, a.unit, "restart"); err != nil {
		return err
	}
	for deadline := time.Now().Add(gatewayTimeout); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(time.Second) {
		if found, _ := a.ask(ctx, true); found.Gateway.Ready && found.Gateway.PID != a.gateway.PID {
			return nil
		}
		if state, _ := a.systemctl(ctx, a.unit, "is-active"); state == "failed" || state == "inactive" {
			break
		}
	}
	return errors.New("it has not come back, and logs/gateway.log in Hermes's directory may say why")
}
