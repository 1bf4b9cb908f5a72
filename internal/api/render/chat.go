package render

import (
	"fmt"
	"strings"

	"hermes-sre/internal/api"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/redact"
)

// inChat makes a name or a title safe in a chat message.
func inChat(text string) string { return defuse(redact.Clean(text, 90)) }

// chatSyntax matches what pings people, hides a link, or makes Hermes attach a file or drop the message.
// It leaves a section of a config, such as [Service], as it is.
var chatSyntax = lazyregexp.New("(?i)med[iıİ]a:|(^|[^a-z0-9])@\\S|<\\S|\\[(\\[+|\\s*silent)|\\]\\(|`")

func defuse(text string) string {
	harmless := strings.NewReplacer(":", " :", "@", "@ ", "<", "< ", "[", "{", "](", "] (", "`", "'")
	return chatSyntax.ReplaceAllStringFunc(text, harmless.Replace)
}

// Fallback is the message for when the agent was needed and could not be had.
func Fallback(why error, briefings ...api.Briefing) string {
	return fmt.Sprintf("The hourly check needs Hermes, which failed: %s\n\n%s", inChat(why.Error()), Briefing(briefings...))
}

var attachment = lazyregexp.New(`(?i)(med[iıİ]a):`)

// FromModel passes on a model's report. It may quote a log, which must not get Hermes to attach a file.
func FromModel(message string) string { return attachment.ReplaceAllString(message, "$1 :") }
