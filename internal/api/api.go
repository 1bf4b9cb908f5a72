// Package api has the requests and answers of the engine, which the CLI and the MCP tools call in process or over the
// service's socket. An operation takes one request and gives one answer, both plain JSON, and returns within LongestWait.
package api

import (
	"time"
)

// LongestWait leaves an MCP tool time to answer within its own 45 seconds.
const LongestWait = 40 * time.Second

// Nothing is the request of an operation that needs none.
type Nothing struct{}

// Reloaded is the answer to a reload of the settings.
type Reloaded struct {
	// Pending names each change that a reload cannot put in force, with what would.
	Pending []string `json:"pending,omitempty"`
}
