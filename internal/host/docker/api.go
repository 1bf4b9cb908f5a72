package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
)

// maxReplyBytes holds the list of many thousands of containers.
const maxReplyBytes = 64 << 20

// connection is Docker's own client, and a way to read answers into the types below. The client's types check every field,
// and so refuse a whole container for a value that engines do return, such as the port range 33060-33061/tcp.
type connection struct {
	*client.Client
	http   http.Client
	podman atomic.Bool
}

func dial(ctx context.Context, socket string) (*connection, error) {
	api, err := client.New(client.WithHost("unix://" + socket))
	if err != nil {
		return nil, err
	}
	if _, err := api.Ping(ctx, client.PingOptions{NegotiateAPIVersion: true}); err != nil {
		api.Close()
		return nil, err
	}
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return api.Dialer()(ctx) }}
	return &connection{Client: api, http: http.Client{Transport: transport}}, nil
}

func (c *connection) get(ctx context.Context, path string, query url.Values, into any) error {
	address := url.URL{Scheme: "http", Host: client.DummyHost, Path: "/v" + c.ClientVersion() + path, RawQuery: query.Encode()}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	c.podman.Store(response.Header.Get("Libpod-Api-Version") != "")
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	switch {
	case err != nil:
		return err
	case response.StatusCode == http.StatusNotFound:
		return errdefs.ErrNotFound
	case response.StatusCode != http.StatusOK:
		var refusal struct{ Message string }
		_ = json.Unmarshal(body, &refusal) // the status will do without it
		return fmt.Errorf("the engine answers: %s", cmp.Or(refusal.Message, response.Status))
	}
	return json.Unmarshal(body, into)
}

// summary is an entry in the list of containers.
type summary struct {
	ID    string
	Names []string
	State string
}

// inspection holds the fields of a container that are used.
type inspection struct {
	Image, Created string
	RestartCount   int
	LogPath        string
	State          *struct {
		Status, Error                  string
		Running, Restarting, OOMKilled bool
		ExitCode                       int
		StartedAt, FinishedAt          string
		Health                         struct {
			Status string
			Log    []struct{ Output string }
		}
	}
	Config *struct {
		Image  string
		Tty    bool
		Env    []string
		Labels map[string]string
	}
	HostConfig struct {
		Memory        int64
		NetworkMode   string
		RestartPolicy struct{ Name string }
		PortBindings  portBindings
	}
	NetworkSettings struct {
		Ports    portBindings
		Networks map[string]struct {
			IPAddress string
			Aliases   []string
		}
	}
}

// portBindings is keyed by the container's port, such as 80/tcp.
type portBindings map[string][]struct{ HostIP, HostPort string }

func (c *connection) inspect(ctx context.Context, id string) (found inspection, err error) {
	err = c.get(ctx, "/containers/"+id+"/json", nil, &found)
	if err == nil && (found.State == nil || found.Config == nil) {
		err = fmt.Errorf("the engine does not describe container %.12s in full", id)
	}
	return found, err
}
