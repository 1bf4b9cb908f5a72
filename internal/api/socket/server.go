package socket

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os/user"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/api"
	"hermes-sre/internal/config"
)

const (
	maxHeader = 8 << 10
	// workTime is a backstop: the engine keeps to api.LongestWait by itself.
	workTime     = api.LongestWait + 2*time.Second
	shutdownTime = 5 * time.Second
)

type server struct {
	handlers api.Handlers
	settings func() *config.Config
	identify func(net.Conn) (uint32, error)
	// transferTime is how long a client has to send its request, and again to take its answer.
	transferTime time.Duration
}

type uidKey struct{}

// Serve answers requests until ctx ends, and then returns nil. It closes the listener.
// It calls settings for each request, so a reload takes effect at once.
func Serve(ctx context.Context, listener net.Listener, handlers api.Handlers, settings func() *config.Config) error {
	return (&server{handlers, settings, peerUID, 10 * time.Second}).serve(ctx, listener)
}

func (s *server) serve(ctx context.Context, listener net.Listener) error {
	web := &http.Server{
		Handler:        s,
		ReadTimeout:    s.transferTime,
		WriteTimeout:   s.transferTime,
		MaxHeaderBytes: maxHeader,
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, uidKey{}, conn.(*peer).uid)
		},
	}
	web.SetKeepAlivesEnabled(false)
	ended := make(chan error, 1)
	go func() { ended <- web.Serve(&gate{Listener: listener, identify: s.identify, seated: map[uint32]int{}}) }()
	select {
	case err := <-ended:
		return errors.Join(fmt.Errorf("the socket stopped serving: %w", err), web.Close())
	case <-ctx.Done():
	}
	// A fix that has begun gets a moment to record its outcome.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTime)
	defer cancel()
	if web.Shutdown(grace) != nil {
		_ = web.Close()
	}
	if err := <-ended; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer, err := s.answer(w, r)
	if err != nil && r.Context().Err() != nil {
		// The service is stopping, or the client has left. A dropped connection tells a client to wait for the restart.
		panic(http.ErrAbortHandler)
	}
	status := http.StatusOK
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		status, answer = statusProblem, api.Problem{Kind: problem.Kind, Message: err.Error()}
	} else if err != nil {
		status, answer = http.StatusInternalServerError, api.Problem{Message: err.Error()}
	}
	body, err := json.Marshal(answer)
	if err != nil {
		status = http.StatusInternalServerError
		body, _ = json.Marshal(api.Problem{Message: "the service cannot encode its answer: " + err.Error()})
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(s.transferTime))
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

func (s *server) answer(w http.ResponseWriter, r *http.Request) (answer any, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge()
	} else if err != nil {
		return nil, api.BadRequest.Errorf("the request did not arrive whole; send it again")
	}
	name, versioned := strings.CutPrefix(r.URL.Path, routePrefix)
	called, known := s.handlers.Find(name)
	if !versioned || !known || r.Method != http.MethodPost {
		return nil, api.BadRequest.Errorf("the service does not know %s %.60q; %s", r.Method, r.URL.Path, upgradeHint)
	}
	uid := r.Context().Value(uidKey{}).(uint32)
	if err := s.authorize(uid, called.Access); err != nil {
		return nil, err
	}

	defer func() {
		if cause := recover(); cause != nil {
			log.Printf("%s panicked: %v\n%s", name, cause, debug.Stack())
			answer, err = nil, fmt.Errorf("the service met a bug in %s, and is still running; see: journalctl -u hermes-sre", name)
		}
	}()
	ctx, cancel := context.WithTimeout(api.WithCaller(r.Context(), callerOf(uid, r.Header.Get(viaHeader))), workTime)
	defer cancel()
	return called.Serve(ctx, func(request any) error { return decodeRequest(body, request) })
}

func decodeRequest(body []byte, request any) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	// To ignore a newer client's field would be to do something other than what was asked.
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(request); err != nil {
		return api.BadRequest.Errorf("the service cannot read this request (%v); %s", err, upgradeHint)
	}
	return nil
}

// authorize need not look up the group: the socket's permissions let nobody else connect.
func (s *server) authorize(uid uint32, needed api.Access) error {
	switch {
	case uid == 0, needed == api.Members, needed == api.Approvers && s.settings().ApproveInChat:
		return nil
	case needed == api.Approvers:
		return api.Forbidden.Errorf("only root may answer for an incident, because approve_in_chat is off; a person must run this hermes-sre command with sudo")
	}
	return api.Forbidden.Errorf("only root may do this; a person must run this hermes-sre command with sudo")
}

// callerOf drops an interface that it does not know, since the record would show it beside the account.
func callerOf(uid uint32, via string) api.Caller {
	id := strconv.FormatUint(uint64(uid), 10)
	caller := api.Caller{Account: "uid " + id}
	if account, err := user.LookupId(id); err == nil {
		caller.Account = account.Username
	}
	if slices.Contains([]string{"cli", "mcp", "chat"}, via) {
		caller.Via = via
	}
	return caller
}
