package hermes

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hermes-sre/internal/text/yamledit"
)

const (
	homeVariable = "HERMES_HOME"
	// commandAndArgs counts the keys and values of a server that has no other setting.
	commandAndArgs = 4
)

// Remotes lists the hosts that `install --host` has added.
func (h Home) Remotes() ([]Remote, error) {
	installed, err := h.readRecord()
	if err != nil {
		return nil, err
	}
	remotes := slices.Sorted(maps.Values(installed.Hosts))
	for _, remote := range remotes {
		if _, err := ParseRemote(string(remote)); err != nil {
			return nil, fmt.Errorf("%s: %w", h.path(recordFile), err)
		}
	}
	return remotes, nil
}

// ServedRemotes lists the hosts of the profile that started this MCP server, whichever one is active. With no Hermes there are none.
func ServedRemotes() ([]Remote, error) {
	profile := defaultProfile
	if given := filepath.Clean(os.Getenv(homeVariable)); filepath.Base(filepath.Dir(given)) == "profiles" {
		profile = filepath.Base(given)
	}
	home, err := FindHome(profile)
	if err != nil {
		return nil, nil
	}
	return home.Remotes()
}

// addRemotes registers hosts with the servers that have just been added.
func (r *run) addRemotes(settings *yamledit.Document, wanted Setup) error {
	if err := r.replaceHostServers(settings); err != nil {
		return err
	}
	for _, remote := range wanted.Remotes {
		if _, err := findSSH(); err != nil {
			return err
		}
		if r.record.Hosts[remote.Name()] != remote {
			r.record.Hosts[remote.Name()] = remote
			r.note(Added, "the host %s to the tools, the gate and the briefing", remote.Name())
		}
	}
	if len(r.record.Hosts) == 0 && r.home.Profile == defaultProfile {
		return nil
	}
	// The server finds its hosts by this variable, which Hermes does not pass on.
	for _, server := range wanted.Servers {
		path := []string{serversKey, server.Name, "env", homeVariable}
		if set := settings.Get(path...); r.record.Servers[server.Name] == "" || (set != nil && set.Value == r.home.Dir) {
			continue
		}
		if err := settings.Set(yamledit.Scalar(r.home.Dir), path...); err != nil {
			return err
		}
		if !slices.Contains(r.result.Steps, Step{Added, serverStep(server.Name)}) {
			r.note(Updated, "%s", serverStep(server.Name))
		}
	}
	return nil
}

// replaceHostServers removes the server that an earlier release registered for each host, and keeps the host.
func (r *run) replaceHostServers(settings *yamledit.Document) error {
	var servers map[string]any
	if node := settings.Get(serversKey); node != nil {
		_ = node.Decode(&servers) // addServer has refused anything but a mapping
	}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		remote, isOurs := hostBehind(settings, name)
		if !isOurs {
			continue
		}
		if entry := settings.Get(serversKey, name); len(entry.Content) > commandAndArgs {
			r.warn("The MCP server %s had settings of yours, which do not carry over. The backup has them.", name)
		}
		if err := settings.Set(nil, serversKey, name); err != nil {
			return err
		}
		r.record.Hosts[name] = remote
		r.note(Removed, "%s; each tool takes the host %s instead", serverStep(name), remote.Name())
	}
	for name, remote := range maps.Clone(r.record.Hosts) {
		if name != remote.Name() {
			delete(r.record.Servers, name)
			delete(r.record.Hosts, name)
			r.record.Hosts[remote.Name()] = remote
		}
	}
	return nil
}

// hostBehind recognises a server that only runs this program's server on another host.
func hostBehind(settings *yamledit.Document, name string) (Remote, bool) {
	var entry struct {
		Command string
		Args    []string
	}
	if !strings.HasPrefix(name, "sre_") || settings.Get(serversKey, name).Decode(&entry) != nil || filepath.Base(entry.Command) != "ssh" {
		return "", false
	}
	command := entry.Args[slices.Index(entry.Args, "--")+1:]
	if len(command) == 0 || !slices.Equal(command[1:], []string{program, "mcp"}) {
		return "", false
	}
	remote, err := ParseRemote(command[0])
	return remote, err == nil
}

// Forget takes back what `install --host` did for these hosts, and nothing else.
func (h Home) Forget(remotes []Remote, dryRun bool) (Result, error) {
	return h.change(dryRun, func(r *run, settings *yamledit.Document, _ []job) error {
		before, registered := settings.Text(), maps.Clone(r.record.Hosts)
		for _, remote := range remotes {
			if !slices.ContainsFunc(slices.Collect(maps.Values(registered)), remote.sameHost) {
				return fmt.Errorf("%s is not one of this Hermes's hosts; `hermes-sre briefing` lists them", remote.Name())
			}
		}
		for _, name := range slices.Sorted(maps.Keys(registered)) {
			remote := registered[name]
			if !slices.ContainsFunc(remotes, remote.sameHost) {
				continue
			}
			// Until the next install, the host may still have a server of its own.
			if name != remote.Name() {
				if err := r.removeServer(settings, name); err != nil {
					return h.configError(err)
				}
				delete(r.record.Servers, name)
			}
			delete(r.record.Hosts, name)
			r.note(Removed, "%s from the tools, the gate and the briefing", remote.Name())
		}
		if err := r.writeConfig(before, settings.Text()); err != nil {
			return err
		}
		return r.writeRecord()
	})
}

func (r Remote) sameHost(other Remote) bool { return r.Name() == other.Name() }
