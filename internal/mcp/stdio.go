package mcp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"hermes-sre/internal/api"
)

// maxMessage is far above any call, so that one with too long an argument still gets the tool's own refusal.
const maxMessage = 4 << 20

// ServeStdio serves one client until ctx ends, or its input has ended and every call has its answer. With nil hosts it stands alone.
func ServeStdio(ctx context.Context, engine api.Engine, hosts Hosts, version string, in io.Reader, out io.Writer) error {
	others := newRelay(hosts, version)
	defer others.close()
	out = &serialWriter{writer: out}
	input := &endingReader{Reader: &boundedLines{lines: bufio.NewReader(in), refusals: out}}
	// mcp-go cancels the calls in flight at the end of the input, which would leave a pipeline without its answers.
	outlastInput := server.WithToolHandlerMiddleware(func(next server.ToolHandlerFunc) server.ToolHandlerFunc {
		return func(request context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			lasting, cancel := context.WithCancel(context.WithoutCancel(request))
			defer cancel()
			defer context.AfterFunc(ctx, cancel)()
			defer context.AfterFunc(request, func() {
				if !input.ended.Load() {
					cancel()
				}
			})()
			return next(lasting, call)
		}
	})
	err := server.NewStdioServer(newServer(engine, others, version, outlastInput)).Listen(ctx, input, out)
	if ctx.Err() != nil {
		return nil
	}
	return err
}

type endingReader struct {
	io.Reader
	ended atomic.Bool
}

func (r *endingReader) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	r.ended.Store(err != nil)
	return n, err
}

// boundedLines answers a message that is too long in the server's place, which would hold all of it in memory.
type boundedLines struct {
	lines    *bufio.Reader
	refusals io.Writer
	pending  []byte
	err      error
}

func (b *boundedLines) Read(buffer []byte) (int, error) {
	for len(b.pending) == 0 {
		if b.err != nil {
			return 0, b.err
		}
		b.pending, b.err = b.next()
	}
	n := copy(buffer, b.pending)
	b.pending = b.pending[n:]
	return n, nil
}

func (b *boundedLines) next() (line []byte, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = b.lines.ReadSlice('\n')
		if len(line) <= maxMessage {
			line = append(line, part...)
		}
	}
	if len(line) <= maxMessage {
		return line, err
	}
	// A client that is gone shows at the server's next write.
	_, _ = fmt.Fprintf(b.refusals, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":"a message may have %d MiB; send less"}}`+"\n",
		mcp.INVALID_REQUEST, maxMessage>>20)
	return nil, err
}

type serialWriter struct {
	mu     sync.Mutex
	writer io.Writer
}

func (w *serialWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.writer.Write(data)
}
