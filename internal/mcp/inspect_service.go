package mcp

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/page"
)

func inspectService() tool {
	return tool{
		name:        "inspect_service",
		description: "One systemd unit: state, start, last reload and exit, limits, dependencies, ports, what it talks to, files, last journal lines, and a known server's own state.",
		params:      []param{required(text("unit", "Such as nginx"))},
		handler: typed(func(ctx context.Context, engine api.Engine, query api.ServiceQuery) (result, error) {
			service, err := op.InspectService.Call(ctx, engine, query)
			if err != nil {
				return result{}, err
			}
			return result{
				text: wordService(service), more: "get_logs, get_changes and inspect_network give the rest.",
				next: fmt.Sprintf("call get_logs, get_changes or read_config with unit %q. %s", service.Unit, backToDiagnose),
			}, nil
		}),
	}
}

func wordService(service api.Service) string {
	const listed = 8
	p := page.Page{LabelWidth: len("descriptors")}
	state := fmt.Sprintf("%s on %s is %s (%s)", service.Unit, service.Host, service.State, service.Sub)
	if !service.Since.IsZero() {
		state += fmt.Sprintf(" since %s, %s", human.Stamp(service.Since), ago(service.Since, service.At))
	}
	p.Line("%s.", state)
	if !service.ReloadedAt.IsZero() {
		p.Field("reloaded", fmt.Sprintf("%s, %s, without a restart", human.Stamp(service.ReloadedAt), ago(service.ReloadedAt, service.At)))
	}
	if service.ReloadFailed {
		p.Field("reload", "the last one failed, so it may still run with an earlier config")
	}
	watched := "not in watched_services"
	if service.Watched {
		watched = "watched"
	}
	p.Field("unit", clauses(service.Load, watched, "runs as "+cmp.Or(service.User, "root"), human.Count(service.Restarts, "automatic restart")))
	if service.Result != "success" {
		p.Field("result", service.Result)
	}
	p.Field("last exit", service.LastExit)
	p.Fields("command", service.Commands)
	if main := service.Main; main != nil {
		p.Field("main", fmt.Sprintf("%s:%d, %s %s", main.Name, main.PID, main.State, main.WaitingIn))
	}
	p.Field("processes", fmt.Sprint(service.Processes))
	if service.Memory.Used > 0 {
		p.Field("memory", bytesOf(service.Memory)+" in its cgroup, file cache aside")
	}
	if service.Tasks.Used > 0 {
		p.Field("tasks", countOf(service.Tasks))
	}
	if service.Descriptors.Used > 0 {
		p.Field("descriptors", countOf(service.Descriptors)+" in the process nearest to its limit")
	}
	p.Fields("server", service.Server)
	p.Fields("needs", formatEach(service.Needs, 2*listed, func(needed api.Dependency) string { return needed.Unit + " is " + needed.State }))
	p.Fields("listens", formatEach(service.Listeners, listed, wordListener))
	if len(service.ListenedOn) > 0 {
		p.Field("listened", strings.Join(service.ListenedOn, ", ")+" while all was well, and not now")
	}
	p.Fields("talks to", formatEach(service.TalksTo, listed, wordLink))
	p.Fields("files", formatEach(service.ConfigFiles, listed, func(file api.File) string {
		return file.Path + ", changed " + ago(file.Modified, service.At)
	}))
	p.Field("logs", human.List(service.LogFiles, listed))
	p.Blind(service.Blind)
	if len(service.LastLines) > 0 {
		p.Section("Its last journal lines:")
	}
	for _, line := range service.LastLines {
		p.Quote(human.Clock(line.At, service.At) + " " + line.Text)
	}
	return p.String()
}
