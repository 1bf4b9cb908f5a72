package tools

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"hermes-sre/internal/api"
)

// ServeStdio serves one client until ctx ends, or its input has ended and every call has its answer.
func ServeStdio(ctx context.Context, engine api.Engine, version string, in io.Reader, out io.Writer) error {
	input := &endingReader{Reader: in}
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
	err := server.NewStdioServer(newServer(engine, version, outlastInput)).Listen(ctx, input, out)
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
	r.ended.Store(errors.Is(err, io.EOF))
	return n, err
}
