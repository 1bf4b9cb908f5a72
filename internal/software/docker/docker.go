// Package docker holds the lasting remedies that are settings of a container, or of its engine.
package docker

import (
	"encoding/json"
	"errors"
	"io/fs"
	"strconv"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software"
)

const (
	daemonFile     = "/etc/docker/daemon.json"
	maxDaemonBytes = 64 << 10
	inComposeFile  = "Set `{name}: {value}` for the container {subject} in its Compose file, or use `docker update`"
)

// Program is the Docker engine.
var Program = &software.Program{
	Facts: program.Facts{Name: "Docker"},
	Remedies: []diagnose.Remedy{{
		Prevents: cause.Table{cause.Killed, cause.Crashed, cause.Exited, cause.DependencyDown}, For: diagnose.AnyContainer,
		Name: "restart", Value: "unless-stopped", Change: inComposeFile + ", so that Docker starts it again at once.", Read: restartPolicy,
	}, {
		Prevents: cause.Table{cause.MemoryLeak, cause.TooManyWorkers}, For: diagnose.AnyContainer,
		Name: "mem_limit", Value: "1g", Change: inComposeFile + ", so that it cannot take the machine down.", Read: memoryLimit,
	}, {
		Prevents: cause.Table{cause.OOMKilled}, For: diagnose.AnyContainer,
		Name: "mem_limit", Value: "1g", Raise: true, Change: inComposeFile + ", if it needs that much and does not leak.", Read: memoryLimit,
	}, {
		Prevents: cause.Table{cause.ContainerLog}, For: diagnose.Anything,
		Name: "max-size", Value: "100m", Read: logOption,
		Change: "Set `\"{name}\": \"{value}\"` under `log-opts` in {file}, restart Docker, and create the container again.",
	}},
}

var (
	restartPolicy = ofContainer(func(c host.Container) string {
		switch {
		case c.AlwaysOn:
			return "unless-stopped"
		case c.RestartsOnFailure:
			return "on-failure"
		}
		return "no"
	})
	memoryLimit = ofContainer(func(c host.Container) string { return strconv.FormatUint(c.MemoryLimit, 10) })
)

func ofContainer(value func(host.Container) string) func(*diagnose.Server, string) (diagnose.Setting, error) {
	return func(server *diagnose.Server, _ string) (diagnose.Setting, error) {
		container := server.Container()
		setting := diagnose.Setting{Value: value(container), Unlimited: value(container) == "0", Subject: server.Owner().Container}
		if !container.Selected {
			return setting, errors.New("the container cannot be read")
		}
		return setting, nil
	}
}

func logOption(server *diagnose.Server, name string) (diagnose.Setting, error) {
	var daemon struct {
		LogDriver  string            `json:"log-driver"`
		LogOptions map[string]string `json:"log-opts"`
	}
	data, _, err := host.ReadStart(server.Files(), daemonFile, maxDaemonBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err == nil:
		err = json.Unmarshal(data, &daemon)
	}
	// The other drivers rotate their files by themselves, or keep none.
	moot := daemon.LogDriver != "" && daemon.LogDriver != "json-file"
	return diagnose.Setting{Value: daemon.LogOptions[name], File: daemonFile, Moot: moot}, err
}
