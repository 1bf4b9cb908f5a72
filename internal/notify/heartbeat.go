package notify

import (
	"context"
	"net/http"

	"hermes-sre/internal/config"
)

// HeartbeatVariable holds the URL of a service that raises the alarm when it is no longer called.
const HeartbeatVariable = "HERMES_SRE_HEARTBEAT_URL"

// Heartbeat returns the function that calls it, or nil if there is none.
func Heartbeat(secrets config.Secrets) (func(context.Context) error, error) {
	address := secrets(HeartbeatVariable)
	if address == "" {
		return nil, nil
	}
	if err := checkURL(HeartbeatVariable, address); err != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		_, err := call(ctx, http.MethodGet, address.Reveal(), nil, nil)
		return scrub(err, address, "")
	}, nil
}
