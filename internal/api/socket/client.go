package socket

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/user"
	"slices"
	"time"

	"hermes-sre/internal/api"
)

const retryPause = 100 * time.Millisecond

var errBusy = errors.New("too many requests at once")

// Client is the engine of a running service. Trouble in reaching the service is an *api.Problem too,
// since it passes: an MCP server that called it a failure would be locked out.
type Client struct {
	path string
	// restartTime is how long a request waits for a service that is down or busy.
	restartTime time.Duration
	// answerTime bounds a whole call, and is within an MCP tool's 45 seconds.
	answerTime time.Duration
}

var _ api.Engine = (*Client)(nil)

// NewClient does no I/O: each request dials afresh.
func NewClient(path string) *Client {
	return &Client{path: path, restartTime: 10 * time.Second, answerTime: workTime + 2*time.Second}
}

// Do implements api.Engine.
func (c *Client) Do(ctx context.Context, operation api.Operation, request, answer any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return api.BadRequest.Errorf("the request cannot be sent: %v", err)
	}
	if len(body) > maxBody {
		return tooLarge()
	}
	status, reply, err := c.deliver(ctx, operation, body)
	if err != nil {
		return err
	}
	var problem api.Problem
	switch {
	case status == http.StatusOK:
		if json.Unmarshal(reply, answer) == nil {
			return nil
		}
	case json.Unmarshal(reply, &problem) != nil:
	case status == statusProblem:
		return &problem
	default:
		return errors.New(problem.Message)
	}
	return fmt.Errorf("cannot read the service's answer to %s (status %d); %s", operation.Name, status, upgradeHint)
}

// deliver tries until the service answers. It sends nothing twice that could take effect twice.
func (c *Client) deliver(ctx context.Context, operation api.Operation, body []byte) (status int, reply []byte, err error) {
	bounded, cancel := context.WithTimeout(ctx, c.answerTime)
	defer cancel()
	var giveUp time.Time
	for {
		status, reply, sent, err := c.exchange(bounded, operation.Name, body)
		if giveUp.IsZero() {
			giveUp = time.Now().Add(c.restartTime)
		}
		switch {
		case err == nil:
			return status, reply, nil
		case ctx.Err() != nil:
			return 0, nil, ctx.Err()
		case errors.Is(err, fs.ErrPermission):
			return 0, nil, notAMember()
		case sent && !operation.Repeatable:
			return 0, nil, api.NotNow.Errorf("the hermes-sre service took the request and gave no answer, so it may have been carried out; " +
				"look at the incident before asking again, and at the service with: systemctl status hermes-sre")
		case bounded.Err() == nil && time.Now().Before(giveUp):
			time.Sleep(retryPause)
		case errors.Is(err, errBusy):
			return 0, nil, api.NotNow.Errorf("the hermes-sre service has too many requests at once; ask again when some have finished")
		default:
			return 0, nil, api.NotNow.Errorf("the hermes-sre service is installed and does not answer (%v); "+
				"see why with `systemctl status hermes-sre`, and start it with `sudo systemctl restart hermes-sre`", err)
		}
	}
}

// exchange reports as sent whatever the engine may have seen.
func (c *Client) exchange(ctx context.Context, name string, body []byte) (status int, reply []byte, sent bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://hermes-sre"+routePrefix+name, bytes.NewReader(body))
	if err != nil {
		return 0, nil, false, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(viaHeader, api.CallerOf(ctx).Via)
	conn, err := new(net.Dialer).DialContext(ctx, "unix", c.path)
	if err != nil {
		return 0, nil, false, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()

	// A busy service answers and hangs up without reading, so a failed write may still have an answer.
	sent = request.Write(conn) == nil
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return 0, nil, sent, err
	}
	defer response.Body.Close()
	if response.StatusCode == statusBusy {
		return 0, nil, false, errBusy
	}
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, true, err
}

// notAMember tells an account that must join the group from one that has joined since this process began.
func notAMember() error {
	account, err := user.Current()
	if err != nil {
		return api.Forbidden.Errorf("user %d may not use the hermes-sre service; add the account to the group %s, and log in again", os.Getuid(), Group)
	}
	groups, _ := account.GroupIds()
	if group, err := user.LookupGroup(Group); err == nil && slices.Contains(groups, group.Gid) {
		return api.Forbidden.Errorf("%s joined the group %s after this session began; log in again, and restart Hermes", account.Username, Group)
	}
	return api.Forbidden.Errorf("%s may not use the hermes-sre service, which is for root and the group %s; "+
		"run the command with sudo, or join the group with `sudo gpasswd -a %s %s` and log in again",
		account.Username, Group, account.Username, Group)
}
