package mcp

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"hermes-sre/internal/text/redact"
)

// Host is another host that the owner has registered. It must be comparable.
type Host interface {
	Name() string
	// ServeMCP starts that host's own server. If the stream has broken, Close says why.
	ServeMCP() (io.ReadWriteCloser, error)
}

// Hosts lists them. It is asked at each call, so that one which was removed is out of reach at once.
type Hosts func() ([]Host, error)

const (
	// relayName is what this server calls itself as a client.
	relayName      = "hermes-sre"
	connectTimeout = 25 * time.Second
	// idleTimeout outlasts a question, whose answer counts only with the server that asked it.
	idleTimeout = questionTTL + time.Minute
)

// isRelayed reports whether another host's server is calling, which wants this host's own answer and not the fleet's.
func isRelayed(ctx context.Context) bool {
	name, _ := clientOf(ctx)
	return name == relayName
}

// relay passes calls to the servers of other hosts, where each host's own policy decides. It holds a session with each.
type relay struct {
	hosts   Hosts
	version string

	mu       sync.Mutex
	sessions map[sessionKey]*session
}

// A server is told when the session begins whether its client can put a question to a person.
type sessionKey struct {
	host      Host
	canElicit bool
}

func newRelay(hosts Hosts, version string) *relay {
	return &relay{hosts: hosts, version: version, sessions: map[sessionKey]*session{}}
}

func (r *relay) sessionWith(key sessionKey) *session {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sessions[key] == nil {
		r.sessions[key] = &session{sessionKey: key, version: r.version}
	}
	return r.sessions[key]
}

func (r *relay) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.sessions {
		s.close()
	}
}

// call passes on a person's reply with the arguments, and brings back a result or a question.
func (r *relay) call(ctx context.Context, host Host, tool string, arguments []byte) (result, error) {
	link, err := r.sessionWith(sessionKey{host, canElicit(ctx)}).open(ctx)
	if err != nil {
		return result{}, err
	}
	request := mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}}
	if reply := replyOf(ctx); reply.action != "" {
		given := mcp.ElicitationResult{ElicitationResponse: mcp.ElicitationResponse{Action: reply.action}}
		request.Params.InputResponses = mcp.InputResponses{questionID: mcp.NewElicitationInputResponse(given)}
		request.Params.RequestState = reply.state
	}
	answer, err := link.CallTool(ctx, request)
	switch {
	// A write may fail before the reader has seen the end.
	case errors.As(err, new(*transport.Error)) && ctx.Err() == nil:
		link.output.ended.Store(true)
		return result{}, cmp.Or(link.stream.Close(), err)
	case errors.Is(err, mcp.ErrInvalidParams):
		return result{}, fmt.Errorf("%w; its hermes-sre may be too old for this tool", err)
	case err != nil:
		return result{}, err
	}
	return relayed(host, answer)
}

// relayed cleans and bounds what another host has said.
func relayed(host Host, answer *mcp.CallToolResult) (result, error) {
	if asked := answer.InputRequests[questionID].Elicitation; asked != nil {
		message := strings.ReplaceAll(redact.CleanLines(asked.Message, usualSize), "`", "'")
		// The person must see which host is asking, whatever that calls itself.
		if first, _, _ := strings.Cut(message, "\n"); !strings.Contains(first, " on "+host.Name()) {
			message = host.Name() + ": " + message
		}
		return result{question: &question{message: message, state: answer.RequestState}}, nil
	}
	if len(answer.Content) == 0 {
		return result{}, errors.New("its answer was empty")
	}
	const nextLabel = "\nNext: "
	text := strings.TrimPrefix(redact.Printable(mcp.GetTextFromContent(answer.Content[0])), untrusted)
	at := strings.LastIndex(text, nextLabel)
	if at < 0 {
		return result{}, fmt.Errorf("its answer is not this program's: %s", text)
	}
	return result{text: text[:at], next: text[at+len(nextLabel):], large: true, more: "Ask for less."}, nil
}

// session connects when it is first needed, and again after the connection has ended.
type session struct {
	sessionKey
	version string

	mu   sync.Mutex
	link *link
}

type link struct {
	*client.Client
	stream io.Closer
	output *endingReader
	idle   *time.Timer
}

func (s *session) open(ctx context.Context) (*link, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link != nil && !s.link.output.ended.Load() && s.link.idle.Reset(idleTimeout) {
		return s.link, nil
	}
	s.drop()
	var err error
	s.link, err = s.connect(ctx)
	return s.link, err
}

func (s *session) connect(ctx context.Context) (*link, error) {
	stream, err := s.host.ServeMCP()
	if err != nil {
		return nil, err
	}
	output := &endingReader{Reader: &boundedLines{lines: bufio.NewReader(stream), refusals: io.Discard}}
	c := client.NewClient(transport.NewIO(output, stream, nil), client.WithManualInputRoundTrips(), client.WithDiscoverTimeout(connectTimeout))
	hello := mcp.InitializeRequest{Params: mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: relayName, Version: s.version}}}
	if s.canElicit {
		hello.Params.Capabilities.Elicitation = &mcp.ElicitationCapability{}
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	err = c.Start(context.Background())
	if err == nil {
		_, err = c.Initialize(ctx, hello)
	}
	if err != nil {
		return nil, cmp.Or(stream.Close(), err)
	}
	return &link{Client: c, stream: stream, output: output, idle: time.AfterFunc(idleTimeout, func() { _ = stream.Close() })}, nil
}

func (s *session) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop()
}

func (s *session) drop() {
	if s.link != nil {
		s.link.idle.Stop()
		_ = s.link.stream.Close() // nothing waits for its answer
		s.link = nil
	}
}
