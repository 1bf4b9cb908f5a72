package api

import "context"

// Caller is who asks. In process it comes from the account, and on the socket from the kernel.
type Caller struct {
	Account string
	Via     string // "cli", "mcp" or "chat"; the caller's own word, so it grants nothing
}

// String is the name that the record keeps.
func (c Caller) String() string {
	if c.Via == "" {
		return c.Account
	}
	return c.Account + " (" + c.Via + ")"
}

type callerKey struct{}

// WithCaller names the caller of the requests made with the context.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf returns the caller that WithCaller named.
func CallerOf(ctx context.Context) Caller {
	if caller, ok := ctx.Value(callerKey{}).(Caller); ok {
		return caller
	}
	return Caller{Account: "unknown"}
}
