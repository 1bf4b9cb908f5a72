// Package docker reads and restarts containers through the API of Docker, or of Podman's compatible socket.
package docker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"

	"hermes-sre/internal/host"
	"hermes-sre/internal/text/redact"
)

const (
	dockerSocket, podmanSocket = "/run/docker.sock", "/run/podman/podman.sock"
	inspectedAtOnce            = 8
)

// Engine is a container engine on this machine. It is safe for concurrent use.
type Engine struct {
	socket string
	api    atomic.Pointer[connection]

	mu      sync.Mutex
	history map[string]history // by container ID
}

// New does no I/O. With no socket it takes $DOCKER_HOST if that is a socket, else Docker's, else Podman's.
func New(socket string) *Engine { return &Engine{socket: socket, history: map[string]history{}} }

func (e *Engine) connect(ctx context.Context) (*connection, error) {
	if api := e.api.Load(); api != nil {
		return api, nil
	}
	socket := cmp.Or(e.socket, usualSocket())
	if _, err := os.Stat(socket); err != nil {
		return nil, fmt.Errorf("%w; start the container engine, or set container_socket", err)
	}
	api, err := dial(ctx, socket)
	e.api.Store(api)
	return api, err
}

// usualSocket ignores an engine on another machine, whose processes and files are not the ones seen here.
func usualSocket() string {
	if socket, ok := strings.CutPrefix(os.Getenv(client.EnvOverrideHost), "unix://"); ok {
		return socket
	}
	for _, socket := range []string{dockerSocket, podmanSocket} {
		if _, err := os.Stat(socket); err == nil {
			return socket
		}
	}
	return dockerSocket
}

// List implements host.Containers.
func (e *Engine) List(ctx context.Context, selected host.Selection) ([]host.Container, error) {
	api, err := e.connect(ctx)
	if err != nil {
		return nil, err
	}
	var listed []summary
	if err := api.get(ctx, "/containers/json", url.Values{"all": {"1"}}, &listed); err != nil {
		return nil, err
	}
	containers := make([]host.Container, len(listed))
	var wanted []*host.Container
	for n, item := range listed {
		containers[n] = host.Container{ID: item.ID, Name: ownName(item.Names), State: host.ContainerState(item.State)}
		if selected.Has(containers[n].Name) {
			wanted = append(wanted, &containers[n])
		}
	}
	failures := host.ReadEach(ctx, len(wanted), inspectedAtOnce, func(ctx context.Context, n int) error { return e.fillIn(ctx, api, wanted[n]) })
	for n, c := range wanted {
		if failures[n] != nil {
			*c = host.Container{ID: c.ID, Name: c.Name, State: c.State, Unreadable: failures[n]}
		}
	}
	e.forgetAllBut(containers)
	return containers, host.AllFailed(failures)
}

// ownName skips the names that links give a container, such as /web/db.
func ownName(names []string) string {
	for _, name := range names {
		if own := strings.TrimPrefix(name, "/"); !strings.Contains(own, "/") {
			return own
		}
	}
	return ""
}

func (e *Engine) fillIn(ctx context.Context, api *connection, c *host.Container) error {
	found, err := api.inspect(ctx, c.ID)
	if errdefs.IsNotFound(err) {
		return nil // removed since it was listed
	} else if err != nil {
		return err
	}
	describe(c, found)
	describeNetwork(c, found)
	return e.addHistory(ctx, api, c, parseTime(found.State.FinishedAt))
}

func describe(c *host.Container, found inspection) {
	state, settings := found.State, found.HostConfig
	c.Selected, c.State, c.StartedAt = true, host.ContainerState(state.Status), parseTime(state.StartedAt)
	if c.State == "dead" || c.State == "stopped" { // the second is Podman's
		c.State = host.ContainerExited
	}
	c.Image, c.Restarts, c.MemoryLimit, c.LogFile = found.Config.Image, found.RestartCount, uint64(max(settings.Memory, 0)), found.LogPath
	c.ImageID, c.CreatedAt = found.Image, parseTime(found.Created)
	c.AlwaysOn = settings.RestartPolicy.Name == "always" || settings.RestartPolicy.Name == "unless-stopped"
	c.RestartsOnFailure = settings.RestartPolicy.Name == "on-failure"
	c.Project, c.Service = found.Config.Labels["com.docker.compose.project"], found.Config.Labels["com.docker.compose.service"]
	c.ProjectFiles = strings.FieldsFunc(found.Config.Labels["com.docker.compose.project.config_files"], func(r rune) bool { return r == ',' })
	c.OneOff = strings.EqualFold(found.Config.Labels["com.docker.compose.oneoff"], "true")
	if !state.Running || state.Restarting {
		c.Last = host.Run{
			Started: c.StartedAt, Ended: parseTime(state.FinishedAt), Status: state.ExitCode, OOMKilled: state.OOMKilled, Message: state.Error,
		}
	}
	if state.Health.Status != "none" {
		c.Health = state.Health.Status
	}
	if checks := state.Health.Log; len(checks) > 0 {
		c.HealthOutput = redact.SecretsIn(found.Config.Env).Replace(strings.TrimSpace(checks[len(checks)-1].Output))
	}
}

func describeNetwork(c *host.Container, found inspection) {
	c.HostNetwork = found.HostConfig.NetworkMode == "host"
	for name, endpoint := range found.NetworkSettings.Networks {
		if !slices.Contains([]string{"bridge", "host", "none", "podman"}, name) {
			c.Networks = append(c.Networks, name)
		}
		c.Aliases = append(c.Aliases, endpoint.Aliases...)
		if address, err := netip.ParseAddr(endpoint.IPAddress); err == nil {
			c.Addresses = append(c.Addresses, address)
		}
	}
	bindings := found.NetworkSettings.Ports // has the ports that the engine chose
	if len(bindings) == 0 {
		bindings = found.HostConfig.PortBindings
	}
	for port, bound := range bindings {
		inside, protocol, _ := strings.Cut(port, "/")
		for _, binding := range bound {
			if number, err := strconv.ParseUint(binding.HostPort, 10, 16); err == nil && cmp.Or(protocol, "tcp") == "tcp" {
				c.Published = append(c.Published, uint16(number))
				c.Ports = append(c.Ports, portBinding(binding.HostIP, uint16(number), inside))
			}
		}
	}
	slices.SortFunc(c.Ports, func(a, b host.PortBinding) int { return a.Outside.Compare(b.Outside) })
}

func portBinding(hostIP string, hostPort uint16, containerPort string) host.PortBinding {
	address, err := netip.ParseAddr(hostIP)
	if err != nil {
		address = netip.IPv4Unspecified()
	}
	inside, _ := strconv.ParseUint(containerPort, 10, 16) // the engine has checked it
	return host.PortBinding{Outside: netip.AddrPortFrom(address, hostPort), Inside: uint16(inside)}
}

// parseTime returns zero for what has not happened.
func parseTime(text string) time.Time {
	at, _ := time.Parse(time.RFC3339Nano, text)
	return at
}

func stamp(t time.Time) string { return fmt.Sprintf("%d.%09d", t.Unix(), t.Nanosecond()) }

// Log implements host.Containers.
func (e *Engine) Log(ctx context.Context, id string, window host.LogWindow) ([]host.JournalEntry, error) {
	api, err := e.connect(ctx)
	if err != nil {
		return nil, err
	}
	found, err := api.inspect(ctx, id)
	if err != nil {
		return nil, explain(err, id)
	}
	options := client.ContainerLogsOptions{ShowStdout: true, ShowStderr: true, Timestamps: true, Tail: strconv.Itoa(window.Limit)}
	if !window.Since.IsZero() {
		options.Since = stamp(window.Since)
	}
	stream, err := api.ContainerLogs(ctx, id, options)
	if err != nil {
		return nil, explain(err, id)
	}
	defer stream.Close()
	var text io.Reader = stream
	// Without a terminal, the two outputs come in frames.
	if !found.Config.Tty {
		reader, writer := io.Pipe()
		defer reader.Close()
		go func() {
			_, err := stdcopy.StdCopy(writer, writer, stream)
			writer.CloseWithError(err)
		}()
		text = reader
	}
	return host.ReadStamped(text, redact.SecretsIn(found.Config.Env).Replace)
}

// Restart implements host.ContainerActor.
func (e *Engine) Restart(ctx context.Context, id string) error {
	api, err := e.connect(ctx)
	if err == nil {
		_, err = api.ContainerRestart(ctx, id, client.ContainerRestartOptions{})
	}
	return explain(err, id)
}

func explain(err error, id string) error {
	if errdefs.IsNotFound(err) {
		return fmt.Errorf("container %.12s: %w", id, host.ErrNoSuchWorkload)
	}
	return err
}
