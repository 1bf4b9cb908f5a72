package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/host"
	"hermes-sre/internal/host/logs"
	"hermes-sre/internal/phase/detect"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/software/all"
	"hermes-sre/internal/text/human"
)

const (
	lastLines = 6
	// countedProcesses bounds the processes of one unit whose descriptors are counted.
	countedProcesses = 64
)

// InspectService serves op.InspectService.
func (i *Inspector) InspectService(ctx context.Context, query api.ServiceQuery) (api.Service, error) {
	v := i.visit(ctx)
	unit, err := v.existingUnit(ctx, query.Unit)
	if err != nil {
		return api.Service{}, err
	}
	processes := v.ProcessesOf(unit.Name)
	service := api.Service{
		Unit: unit.Name, Load: unit.Load, State: string(unit.State), Sub: unit.Sub, Result: unit.Result, Since: unit.StateSince.UTC(),
		Watched: v.watches(unit), User: clean(unit.User), LastExit: lastExit(unit.Exit), Restarts: unit.Restarts,
		Commands: []string{}, Processes: len(processes),
		Memory: api.Usage(unit.Memory), Tasks: api.Usage(unit.Tasks), Descriptors: v.descriptors(processes),
		Needs: v.needs(unit), ConfigFiles: v.configFiles(unit.Name), LogFiles: cleanAll(v.LogFiles(unit.Name)),
		LastLines: v.lastLines(unit.Name),
	}
	if unit.Up() {
		// systemd counts a reload as a change of state.
		service.Since, service.ReloadFailed = cmp.Or(unit.StartedAt, unit.StateSince).UTC(), unit.ReloadFailed
		for _, reload := range i.changeSources(ctx, v).Reloads(unit.Name, service.Since) {
			service.ReloadedAt = reload.At.UTC()
		}
	}
	for _, command := range unit.Commands {
		service.Commands = append(service.Commands, commandLine(v.MaskedCommand(unit.Name, command, nil)))
	}
	if main, err := v.machine.Process(unit.MainPID); err == nil {
		service.Main = new(v.row(main))
	}
	sockets := v.SocketsOf(processes)
	service.Listeners, service.TalksTo = v.listeners(sockets), v.links(sockets)
	v.addRemembered(&service)
	service.Server = v.serverState(ctx, &detect.Poll{At: v.Now()}, detect.Owner{Unit: unit.Name})
	service.Reading = v.reading()
	return service, ctx.Err()
}

// serverState asks the known programs of a unit or a container how they are doing.
func (v visit) serverState(ctx context.Context, poll *detect.Poll, owner detect.Owner) []string {
	in := all.Programs.Input(v.machine, v.clock, v.cfg, poll)
	lines, blind := diagnose.StateOf(ctx, in, owner)
	for _, unread := range blind {
		v.Saw(unread.Source, errors.New(unread.Reason))
	}
	return lines
}

func lastExit(exit host.Exit) string {
	switch {
	case exit.Signal != "":
		return fmt.Sprintf("killed by %s at %s", exit.Signal, human.Stamp(exit.At))
	case exit.Status != 0:
		return fmt.Sprintf("exited with status %d at %s", exit.Status, human.Stamp(exit.At))
	default:
		return ""
	}
}

func (v visit) descriptors(processes []host.Process) api.Usage {
	var fullest host.Usage
	for _, process := range first(processes, countedProcesses) {
		if usage, err := v.machine.Descriptors(process.PID); err == nil && usage.Percent() >= fullest.Percent() {
			fullest = usage
		}
	}
	return api.Usage(fullest)
}

// needs leaves out the targets and slices that every service has, as long as they are well.
func (v visit) needs(unit host.Unit) []api.Dependency {
	names := slices.Concat(unit.Requires, unit.BindsTo, unit.Wants)
	slices.Sort(names)
	needs := []api.Dependency{}
	for _, name := range slices.Compact(names) {
		needed := v.Unit(name)
		if needed.State == host.Failed || (!strings.HasSuffix(name, ".target") && !strings.HasSuffix(name, ".slice")) {
			needs = append(needs, api.Dependency{Unit: clean(name), State: string(needed.State)})
		}
	}
	return needs
}

func (v visit) configFiles(unit string) []api.File {
	files := []api.File{}
	for _, file := range v.ConfigFiles(unit) {
		files = append(files, api.File{Path: clean(file.Path), Bytes: file.Size, Modified: file.Modified.UTC()})
	}
	slices.SortStableFunc(files, func(a, b api.File) int { return b.Modified.Compare(a.Modified) })
	return files
}

// lastLines come from the journal alone, since files are read only under the rules of Logs.
func (v visit) lastLines(unit string) []logs.Entry {
	entries := logs.FromJournal(v.Journal(unit))
	entries = first(entries[max(len(entries)-lastLines, 0):], 0)
	for n, entry := range entries {
		verdict := logs.Deciding(entry)
		entries[n].Text = clean(verdict.Line + " " + verdict.Location)
		entries[n].At = entry.At.UTC().Truncate(time.Millisecond)
	}
	return entries
}

// addRemembered adds what the service did while all was well, and does not do now.
func (v visit) addRemembered(service *api.Service) {
	known := v.Known.Units[service.Unit]
	service.ListenedOn = slices.DeleteFunc(cleanAll(known.Listens), func(address string) bool {
		return slices.ContainsFunc(service.Listeners, func(l api.Listener) bool { return l.Address == address })
	})
	for _, far := range known.TalksTo {
		if to := clean(string(far)); worthListing(far) && !slices.ContainsFunc(service.TalksTo, func(l api.Link) bool { return l.To == to }) {
			service.TalksTo = append(service.TalksTo, api.Link{From: service.Unit, To: to, Owner: v.ownerAt(far)})
		}
	}
}
