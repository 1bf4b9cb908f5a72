package redis

import (
	"fmt"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

// The faults of a server at its maxmemory.
var (
	CacheFull = cause.Kind{
		Name:    "cache_full",
		Meaning: "Redis is at its memory limit, and rejects the very request that fails.",
		Fix:     "Flush a listed database", Never: "A restart",
		Tell: "Reads succeed, and writes get OOM. A server that cannot save says MISCONF.",
		Call: cause.InspectService,
	}
	CacheEvicting = cause.Kind{
		Name:    "cache_evicting",
		Meaning: "Redis is at its memory limit, and evicts keys that its callers need.",
		Never:   "A flush",
		Tell:    "No command fails, and the count of evicted keys rises. A full server without eviction refuses writes.",
		Call:    cause.InspectService,
	}
)

// nearlyFull is the share of maxmemory, in percent, from which a client's buffer can be what tips a server over.
const nearlyFull = 90

var saysMiss = lazyregexp.New(`(?i)cache miss|evicted|redis: nil|(key|session|token)\b.{0,60}\b(not found|missing|lost)`)

// explainFull repeats the failing request, and reads the counters again: a cache that is full and evicts is mostly doing its job.
func explainFull(server *look) *diagnose.Fault {
	before := server.info
	if server.Trouble != "" || server.err != nil || (server.Client.Waits && server.Client.Certain) {
		return nil
	}
	if before.memory.Percent() < nearlyFull {
		server.RuleOut("Redis at %s is not at its maxmemory", server.Address)
		return nil
	}
	after := server.afterRepeat()
	figures := fmt.Sprintf("%s of its maxmemory of %s, policy %s",
		human.Bytes(before.memory.Used), human.Bytes(before.memory.Limit), before.policy)
	rejected := before.errors["OOM"]
	evidence := []diagnose.Evidence{{Source: "redis", Text: fmt.Sprintf("%s uses %s, and has rejected %s and evicted %s",
		server.Address, figures, human.Count(rejected, "write"), human.Count(before.evicted, "key"))}}
	blamed := saysFull.MatchString(server.Client.Complaint) && (server.Client.Certain || rejected > 0)
	switch {
	case blamed || after.errors["OOM"] > rejected:
		return &diagnose.Fault{
			Kind: CacheFull, Confidence: incident.High, Evidence: evidence, Plan: flushPlan(server.Server, before),
			Summary: fmt.Sprintf("Redis at %s is full (%s), so it rejects writes with OOM", server.Address, figures),
			Remedy:  "Give its keys a time to live, or raise maxmemory. A pure cache can use the policy allkeys-lru.",
		}
	case after.evicted > before.evicted && server.ClientLogs(saysMiss):
		return &diagnose.Fault{
			Kind: CacheEvicting, Confidence: incident.Medium, Evidence: evidence,
			Summary: fmt.Sprintf("Redis at %s is full (%s), and evicts keys that are still needed: %s so far",
				server.Address, figures, human.Count(after.evicted, "eviction")),
			Remedy: "Raise maxmemory, or store less. A flush would only lose more keys.",
		}
	}
	server.RuleOut("Redis at %s is full, and rejects no writes", server.Address)
	return nil
}
