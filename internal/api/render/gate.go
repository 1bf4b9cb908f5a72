package render

import (
	"fmt"
	"strings"

	"hermes-sre/internal/api"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

var oneWord = lazyregexp.New(`^\w[\w.-]{0,63}$`)

// Gate lists what needs an agent, and is empty when nothing does. It goes into a prompt, and an answer may come
// from another machine, so every field is held to a single word.
func Gate(gates ...api.Gate) string {
	word := func(value any) string {
		if text := fmt.Sprint(value); oneWord.MatchString(text) {
			return text
		}
		return "unknown"
	}
	var text strings.Builder
	for _, gate := range gates {
		host := word(gate.Host)
		if gate.Unreachable {
			fmt.Fprintf(&text, "host=%s status=unreachable\n", host)
		}
		for _, due := range gate.Due {
			fmt.Fprintf(&text, "host=%s incident=%s severity=%s category=%s status=%s\n",
				host, word(due.ID), word(due.Severity), word(due.Category), word(due.Status))
		}
		if gate.Blind {
			fmt.Fprintf(&text, "host=%s status=blind\n", host)
		}
	}
	return text.String()
}

// Unreachable names the hosts that did not answer, so that a person hears of them whatever the model says.
func Unreachable(gates ...api.Gate) string {
	var hosts []string
	for _, gate := range gates {
		if gate.Unreachable {
			hosts = append(hosts, inChat(gate.Host))
		}
	}
	if hosts == nil {
		return ""
	}
	return fmt.Sprintf("\nCould not be reached: %s. `hermes-sre briefing` says why.\n", human.List(hosts, 10))
}
