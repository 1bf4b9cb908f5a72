package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"hermes-sre/internal/api"
	"hermes-sre/internal/api/op"
	"hermes-sre/internal/text/redact"
)

// recordTimeout keeps a locked history from holding up an answer, which then has no evidence id.
const recordTimeout = 2 * time.Second

// recordCall has the engine count a call, and give its result an evidence id.
func (t tool) recordCall(ctx context.Context, engine api.Engine, request mcp.CallToolRequest, answer result) result {
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	arguments := argumentsOf(request)
	call := api.ToolCall{Tool: t.name, Arguments: redact.Clean(arguments, 200), IncidentID: redact.Clean(request.GetString(incidentID, ""), 40)}
	if !answer.noEvidence {
		call.Result = redact.CleanLines(leadingLines(answer.text, api.LongestResult), api.LongestResult)
	}
	answer.next = t.failures.advise(answer.host+" "+t.name+arguments, answer)
	if answer.host != "" {
		return answer
	}
	receipt, _ := op.RecordToolCall.Call(ctx, engine, call)
	answer.evidence = receipt.EvidenceID
	if len(receipt.Spent) > 0 {
		answer.next = fmt.Sprintf("stop. The tool calls for %s are spent, and it has gone to a person. Report what was found and what was ruled out.", strings.Join(receipt.Spent, " and "))
	}
	return answer
}

// leadingLines ends with the line that passes a length. Whole lines keep a secret recognisable.
func leadingLines(text string, length int) string {
	if end := strings.IndexByte(text[min(length, len(text)):], '\n'); end >= 0 {
		return text[:length+end]
	}
	return text
}

// argumentsOf is the same text for the same arguments, in whatever order they came.
func argumentsOf(request mcp.CallToolRequest) string {
	var given map[string]json.RawMessage
	if request.BindArguments(&given) != nil || len(given) == 0 {
		return ""
	}
	encoded, _ := json.Marshal(given) // it was JSON a moment ago
	return string(encoded)
}

const (
	// A failure is remembered for so long, and at most so many at once.
	failureTTL   = 10 * time.Minute
	failuresKept = 256
)

// failures spots a model that repeats a call that keeps failing. It is not stored, since that happens on a healthy host too.
type failures struct {
	mu   sync.Mutex
	seen map[string]failure
}

type failure struct {
	text  string
	times int
	at    time.Time
}

// advise puts a plain stop before the next step of a call that has failed in this very way before.
func (f *failures) advise(call string, answer result) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	call = redact.Clean(call, 500)
	last := f.seen[call]
	delete(f.seen, call)
	if !answer.failed {
		return answer.next
	}
	if last.text != answer.text || time.Since(last.at) > failureTTL {
		last.times = 0
	}
	if f.seen == nil || len(f.seen) >= failuresKept {
		f.seen = map[string]failure{}
	}
	f.seen[call] = failure{answer.text, last.times + 1, time.Now()}
	if last.times == 0 {
		return answer.next
	}
	return fmt.Sprintf("stop. This same call has now failed %d times in the same way, so do not make it again. Do this instead: %s", last.times+1, answer.next)
}
