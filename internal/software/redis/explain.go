package redis

import (
	"fmt"
	"strings"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

// The server's refusals. Some client libraries drop the code, and keep only the sentence after it.
var (
	saysFull       = lazyregexp.New(`OOM command not allowed|command not allowed when used memory`)
	saysNotSaved   = lazyregexp.New(`\bMISCONF\b|configured to save RDB snapshots`)
	saysReplica    = lazyregexp.New(`\bREADONLY\b|write against a read only (replica|slave)`)
	saysLoading    = lazyregexp.New(`\bLOADING\b|is loading the dataset in memory`)
	saysNoLogin    = lazyregexp.New(`\bNOAUTH\b|(?i:(redis|valkey).*authentication required)`)
	saysWrongLogin = lazyregexp.New(`\bWRONGPASS\b|invalid username-password pair|ERR invalid password|AUTH <password> called without`)
	saysNoRight    = lazyregexp.New(`\bNOPERM\b|has no permissions to (run|access)`)
	saysNoReplicas = lazyregexp.New(`\bNOREPLICAS\b|Not enough good (replicas|slaves)`)
	saysBusy       = lazyregexp.New(`is busy running a (script|module)`)
	saysNoSlot     = lazyregexp.New(`max number of clients( \+ cluster connections)? reached`)
)

var saysRefused = lazyregexp.AnyOf(
	saysFull, saysNotSaved, saysReplica, saysLoading, saysNoLogin, saysWrongLogin, saysNoRight, saysNoReplicas, saysBusy, saysNoSlot,
)

// explain finds out why a running server lets its client down, or has reported a trouble.
func explain(server *diagnose.Server) *diagnose.Fault {
	l := newLook(server)
	l.reading = l.readUnlessPaused()
	if !l.timedOut() {
		l.Saw(l.Name+" at "+string(l.Address), l.blindness())
	}
	for _, explainer := range []func(*look) *diagnose.Fault{
		explainScript, explainClientLimit, explainLoading, explainSlowCommand, explainPause,
		explainSaving, explainReadOnly, explainLogin, explainFull,
	} {
		if fault := explainer(l); fault != nil {
			return fault
		}
	}
	return nil
}

// suffers reports whether the client gets a refusal, and how sure that is. Of a client that logs nothing,
// only the server's count of that error can tell.
func (l *look) suffers(code string, words *lazyregexp.Regexp) (incident.Confidence, bool) {
	switch {
	case words.MatchString(l.Client.Complaint):
		return incident.High, true
	case l.Trouble != "" || l.Client.Waits || l.info.errors[code] == 0 || l.ClientLogs(diagnose.AnyLine):
		return "", false
	}
	return incident.Medium, l.afterRepeat().errors[code] > l.info.errors[code]
}

func (l *look) infoEvidence(fields ...string) []diagnose.Evidence {
	var shown []string
	for _, field := range fields {
		if value, ok := l.info.fields[field]; ok {
			shown = append(shown, field+":"+value)
		}
	}
	if len(shown) == 0 {
		return nil
	}
	return []diagnose.Evidence{{Source: "redis", Text: strings.Join(shown, ", ")}}
}

func explainLoading(l *look) *diagnose.Fault {
	unread := l.err != nil && saysLoading.MatchString(l.Client.Complaint)
	if l.Trouble != "" || (l.info.number("loading") == 0 && !unread) {
		return nil
	}
	fault := &diagnose.Fault{
		Kind: cause.Recovering, Confidence: incident.High, Summary: l.Label + " is loading its data into memory, and serves nobody until then",
		Evidence: l.infoEvidence("loading", "loading_loaded_perc", "loading_eta_seconds"),
		Remedy:   "Let it finish: a restart would begin again. A smaller data set loads sooner, as does aof-use-rdb-preamble yes.",
	}
	if !unread {
		fault.Summary += ": " + l.info.progress()
	}
	return fault
}

// progress tells how far the loading has come.
func (i info) progress() string {
	loaded, total := i.number("loading_loaded_bytes"), i.number("loading_total_bytes")
	if loaded == 0 || total <= loaded {
		return human.Bytes(loaded) + " read so far"
	}
	return fmt.Sprintf("%d%% of %s is done, with about %s to go",
		100*loaded/total, human.Bytes(total), human.Duration(i.seconds("loading_eta_seconds")))
}

func explainReadOnly(l *look) *diagnose.Fault {
	if confidence, ok := l.suffers("NOREPLICAS", saysNoReplicas); ok {
		return &diagnose.Fault{
			Kind: cause.ReplicaBehind, Confidence: confidence, Evidence: l.infoEvidence("connected_slaves", "min_slaves_good_slaves"),
			Summary: l.Label + " blocks writes because fewer replicas keep up with it than min-replicas-to-write demands (NOREPLICAS)",
			Remedy:  "Bring the replicas back. If they were retired, correct min-replicas-to-write.",
		}
	}
	confidence, ok := l.suffers("READONLY", saysReplica)
	if !ok || (l.err == nil && !l.info.replica) {
		return nil
	}
	of := ""
	if l.info.replica {
		of = " of " + string(l.info.primary())
	}
	return &diagnose.Fault{
		Kind: cause.ReadOnlyServer, Confidence: confidence, Evidence: l.infoEvidence("role", "master_link_status"),
		Summary: fmt.Sprintf("%s is a read-only replica%s, so it refuses the writes of %s (READONLY)", l.Label, of, l.Client.Name()),
		Remedy:  "Point its clients at the primary. If this one is meant to be the primary, remove replicaof and run REPLICAOF NO ONE.",
	}
}

func explainLogin(l *look) *diagnose.Fault {
	for _, refusal := range []struct {
		code   string
		words  *lazyregexp.Regexp
		reason string
	}{
		{"WRONGPASS", saysWrongLogin, "its password is wrong, or its user is missing or disabled"},
		{"NOAUTH", saysNoLogin, "authentication is required, and it sends no password"},
		{"NOPERM", saysNoRight, "its user has no permission for the command or the key"},
	} {
		if confidence, ok := l.suffers(refusal.code, refusal.words); ok {
			return &diagnose.Fault{
				Kind: cause.LoginRefused, Confidence: confidence, Evidence: l.infoEvidence("errorstat_" + refusal.code),
				Summary: fmt.Sprintf("%s refuses %s: %s (%s)", l.Label, l.Client.Name(), refusal.reason, refusal.code),
				Remedy:  "Make the client's credentials agree with requirepass, or with its user in the ACL. ACL LOG lists the refusals.",
			}
		}
	}
	return nil
}
