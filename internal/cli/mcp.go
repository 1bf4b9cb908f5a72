package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"hermes-sre/internal/hermes"
	"hermes-sre/internal/mcp"
)

const (
	tokenVariable = "HERMES_SRE_MCP_TOKEN"
	shortestToken = 16
)

func newMCPCommand(app *app) *cobra.Command {
	var address string
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the tools to an MCP client, on stdio or over HTTP",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			engine, err := app.engine()
			if err != nil {
				return err
			}
			ctx := asCaller(command.Context(), "mcp")
			if !command.Flags().Changed("http") {
				if err := mcp.ServeStdio(ctx, engine, registeredHosts, version(), app.Stdin, app.Stdout); !errors.Is(err, context.Canceled) {
					return err
				}
				return nil
			}
			token := os.Getenv(tokenVariable)
			if len(token) < shortestToken {
				return fmt.Errorf("--http needs a bearer token of at least %d characters in $%s; `openssl rand -hex 32` makes one", shortestToken, tokenVariable)
			}
			return app.serveHTTP(ctx, "--http", address, "MCP at http://%s/mcp", mcp.HTTPHandler(engine, registeredHosts, version(), token))
		},
	}
	command.Flags().StringVar(&address, "http", "", "serve streamable HTTP on `ADDR`, such as 127.0.0.1:8765, to clients that have the token in $"+tokenVariable)
	return command
}

// registeredHosts are those that `hermes install --host` has added.
func registeredHosts() (hosts []mcp.Host, err error) {
	remotes, err := hermes.ServedRemotes()
	for _, remote := range remotes {
		hosts = append(hosts, remote)
	}
	return hosts, err
}

// serveHTTP says what it serves, with the address in place of the %s.
func (a *app) serveHTTP(ctx context.Context, flag, address, what string, handler http.Handler) error {
	hostName, port, err := net.SplitHostPort(address)
	if err != nil {
		return fmt.Errorf("%s needs an address and a port, such as 127.0.0.1:8765: %w", flag, err)
	}
	// The server listens on every interface only when 0.0.0.0 is given explicitly.
	if hostName == "" {
		hostName = "127.0.0.1"
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(hostName, port))
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	a.notef("serving "+what, listener.Addr())
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
