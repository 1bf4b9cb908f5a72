package socket

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/config"
	"hermes-sre/internal/engine"
	"hermes-sre/internal/history"
	"hermes-sre/internal/incident"
)

const member = 61001

// scripted has two operations, one repeatable and one not, and one that panics.
func scripted(act func(context.Context) error) api.Handlers {
	return api.Handlers{
		op.Incident.Handle(func(ctx context.Context, ref api.IncidentRef) (*incident.Incident, error) {
			return &incident.Incident{ID: ref.ID, Next: api.CallerOf(ctx).String()}, act(ctx)
		}),
		op.ApplyFix.Handle(func(ctx context.Context, _ api.FixRequest) (api.FixResult, error) { return api.FixResult{}, act(ctx) }),
		op.Check.Handle(func(context.Context, api.Nothing) (api.Health, error) { panic("a bug") }),
	}
}

// operations are those of a real engine, and the one that the service adds.
var operations = append(engine.New(engine.Options{Store: history.InMemory(), Config: new(config.Defaults())}).Handlers, op.Reload.Handle(nil))

func succeed(context.Context) error { return nil }

// rig is a server on a real socket. It takes each connection to come from the account in uid.
type rig struct {
	server        *server
	client        *Client
	uid           atomic.Uint32
	accepted      atomic.Int32
	approveInChat atomic.Bool
}

func newRig(t *testing.T, act func(context.Context) error) *rig {
	// The name of a test's own directory can be too long for a socket.
	directory, err := os.MkdirTemp("", "socket")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(directory) })
	r := &rig{client: NewClient(filepath.Join(directory, "s"))}
	r.uid.Store(member)
	settings := func() *config.Config { return &config.Config{ApproveInChat: r.approveInChat.Load()} }
	identify := func(net.Conn) (uint32, error) {
		defer r.accepted.Add(1)
		return r.uid.Load(), nil
	}
	r.server = &server{scripted(act), settings, identify, time.Minute}
	return r
}

func (r *rig) start(t *testing.T) (stop func()) {
	t.Helper()
	listener, err := listen(r.client.path, os.Getegid(), 0o660)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- r.server.serve(ctx, listener) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return stop
}

// callByName sends an empty request.
func (r *rig) callByName(t *testing.T, name string) error {
	handler, _ := operations.Find(name)
	return r.client.Do(t.Context(), handler.Operation, api.Nothing{}, new(any))
}

func wantProblem(t *testing.T, err error, kind api.ProblemKind, phrase string) {
	t.Helper()
	if problem, ok := errors.AsType[*api.Problem](err); !ok || problem.Kind != kind || !strings.Contains(problem.Message, phrase) {
		t.Errorf("got %#v, want a problem of kind %s that says %q", err, kind, phrase)
	}
}

func TestEveryOperationIsGuarded(t *testing.T) {
	r := newRig(t, succeed)
	r.server.handlers = slices.Clone(operations)
	for n, handler := range operations {
		r.server.handlers[n].Serve = func(context.Context, func(any) error) (any, error) {
			return nil, api.NotNow.Errorf("reached %s.", handler.Name)
		}
	}
	r.start(t)
	for _, method := range operations {
		isAnswer := slices.Contains([]string{
			"Question", "Approve", "Proceed", "Deny", "Ack", "Decidable", "DenyAlways", "SilenceIncident", "ApproveCause", "RejectCause",
		}, method.Name)
		isControl := isAnswer || slices.Contains([]string{
			"Unseen", "Import", "Repair", "Close", "Retry", "Undo", "Silence", "EndSilences", "TestChannels", "Prune", "Reload",
			"LiftDenials", "SetCause",
		}, method.Name)
		for _, caller := range []struct {
			uid                    uint32
			approveInChat, allowed bool
		}{{0, false, true}, {member, false, !isControl}, {member, true, !isControl || isAnswer}} {
			r.uid.Store(caller.uid)
			r.approveInChat.Store(caller.approveInChat)
			if err := r.callByName(t, method.Name); caller.allowed {
				wantProblem(t, err, api.NotNow, "reached "+method.Name+".")
			} else {
				wantProblem(t, err, api.Forbidden, "sudo")
			}
		}
	}
}

func TestTheKernelNamesTheCaller(t *testing.T) {
	r := newRig(t, succeed)
	r.server.identify = peerUID
	r.start(t)
	account := callerOf(uint32(os.Geteuid()), "").Account
	for via, want := range map[string]string{"mcp": account + " (mcp)", "on behalf of the owner": account} {
		ctx := api.WithCaller(t.Context(), api.Caller{Account: "somebody-else", Via: via})
		if got, err := op.Incident.Call(ctx, r.client, api.IncidentRef{ID: "INC-7"}); err != nil || got.ID != "INC-7" || got.Next != want {
			t.Errorf("got %+v, %v; want INC-7 asked for by %q", got, err, want)
		}
	}
}

func TestErrorsKeepTheirKind(t *testing.T) {
	failures := make(chan error, 2)
	failures <- api.NotFound.Errorf("no INC-9")
	failures <- errors.New("disk on fire")
	r := newRig(t, func(context.Context) error { return <-failures })
	r.start(t)
	wantProblem(t, r.callByName(t, "Incident"), api.NotFound, "no INC-9")
	for _, call := range [][2]string{{"Check", "met a bug in Check"}, {"Incident", "disk on fire"}} {
		err := r.callByName(t, call[0])
		if _, isProblem := errors.AsType[*api.Problem](err); err == nil || isProblem || !strings.Contains(err.Error(), call[1]) {
			t.Errorf("got %#v, want a plain error that says %q", err, call[1])
		}
	}
}

func TestRequestsThatCannotBeMet(t *testing.T) {
	r := newRig(t, func(context.Context) error { return errors.New("the engine was reached") })
	r.start(t)
	err := r.client.Do(t.Context(), api.Operation{Name: "FromALaterRelease"}, api.Nothing{}, new(any))
	wantProblem(t, err, api.BadRequest, "service install")
	err = r.client.Do(t.Context(), api.Operation{Name: "ApplyFix"}, struct{ DryRun bool }{true}, new(any))
	wantProblem(t, err, api.BadRequest, "DryRun")
	_, err = op.Incident.Call(t.Context(), r.client, api.IncidentRef{ID: strings.Repeat("x", maxBody)})
	wantProblem(t, err, api.BadRequest, "1 MiB")
	if _, reply, _, err := r.client.exchange(t.Context(), "Incident", make([]byte, maxBody+1)); !strings.Contains(string(reply), "1 MiB") {
		t.Errorf("the server answered an oversized body with %q, %v", reply, err)
	}
}

func TestARestartRepeatsOnlyWhatIsSafe(t *testing.T) {
	for name, wantCalls := range map[string]int32{"Incident": 2, "ApplyFix": 1} {
		var calls atomic.Int32
		begun := make(chan struct{})
		r := newRig(t, func(ctx context.Context) error {
			if calls.Add(1) == 1 {
				close(begun)
				<-ctx.Done()
			}
			return ctx.Err()
		})
		result := make(chan error)
		go func() { result <- r.callByName(t, name) }()
		time.Sleep(retryPause / 2) // the first dial finds no socket
		stop := r.start(t)
		<-begun
		stop()
		r.start(t)
		if err := <-result; name == "ApplyFix" {
			wantProblem(t, err, api.NotNow, "may have been carried out")
		} else if err != nil {
			t.Errorf("%s did not ride out the restart: %v", name, err)
		}
		if calls.Load() != wantCalls {
			t.Errorf("%s reached the engine %d times, want %d", name, calls.Load(), wantCalls)
		}
	}
}

func TestAServiceThatIsDownOrFrozen(t *testing.T) {
	r := newRig(t, succeed)
	r.client.restartTime, r.client.answerTime = 0, 50*time.Millisecond
	wantProblem(t, r.callByName(t, "ApplyFix"), api.NotNow, "sudo systemctl restart hermes-sre")

	neverAccepts, err := listen(r.client.path, os.Getegid(), 0o660)
	if err != nil {
		t.Fatal(err)
	}
	defer neverAccepts.Close()
	wantProblem(t, r.callByName(t, "Check"), api.NotNow, "does not answer")
}

func (r *rig) holdConnections(t *testing.T, uid uint32, count int) {
	t.Helper()
	r.uid.Store(uid)
	want := r.accepted.Load() + int32(count)
	for range count {
		conn, err := net.Dial("unix", r.client.path)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
	}
	for r.accepted.Load() < want {
		time.Sleep(time.Millisecond)
	}
}

func TestGreedyClientsLeaveRoomForOthersAndForRoot(t *testing.T) {
	r := newRig(t, succeed)
	r.client.restartTime = 0
	r.start(t)
	r.holdConnections(t, member, 2*seatsForOneOther)
	wantProblem(t, r.callByName(t, "ApplyFix"), api.NotNow, "too many requests")
	r.uid.Store(member + 100)
	if err := r.callByName(t, "ApplyFix"); err != nil {
		t.Errorf("another member: %v", err)
	}

	for other := range uint32(seatsForMembers / seatsForOneOther) {
		r.holdConnections(t, member+1+other, seatsForOneOther)
	}
	r.uid.Store(member + 100)
	wantProblem(t, r.callByName(t, "ApplyFix"), api.NotNow, "too many requests")
	r.uid.Store(0)
	if err := r.callByName(t, "ApplyFix"); err != nil {
		t.Errorf("root: %v", err)
	}
}

func TestSilentClientsAreDroppedAndSlowWorkIsNot(t *testing.T) {
	const transferTime = 300 * time.Millisecond
	r := newRig(t, func(ctx context.Context) error {
		time.Sleep(2 * transferTime)
		return ctx.Err()
	})
	r.server.transferTime = transferTime
	r.start(t)
	r.holdConnections(t, member, seatsForOneOther)
	if err := r.callByName(t, "ApplyFix"); err != nil {
		t.Error(err)
	}
}

func TestListenReplacesOnlyAStaleSocket(t *testing.T) {
	r := newRig(t, succeed)
	stop := r.start(t)
	if info, err := os.Lstat(r.client.path); err != nil || info.Mode() != os.ModeSocket|0o660 {
		t.Errorf("the socket is %v, %v", info, err)
	}
	if _, err := Listen(r.client.path); err == nil || !strings.Contains(err.Error(), "already listens") {
		t.Errorf("a live socket: %v", err)
	}
	stop()
	r.start(t)
	if entries, _ := os.ReadDir(filepath.Dir(r.client.path)); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}

	notes := r.client.path + ".txt"
	if err := os.WriteFile(notes, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Listen(notes); err == nil || !strings.Contains(err.Error(), "not a socket") {
		t.Errorf("a plain file: %v", err)
	}
}
