package notify

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"hermes-sre/internal/config"
	"hermes-sre/internal/incident"
)

func TestOnlyHermessOwnChatIsAskedForAReply(t *testing.T) {
	const reply, command = `Reply "approve INC-1"`, "On web1, run `hermes-sre approve INC-1`"
	for settings, want := range map[string]string{"approve_in_chat: true": reply, "": command} {
		bubble(t, settings, func(t *testing.T) {
			hermes, slack := newInbox("hermes", people), newInbox("slack", people)
			hermes.Type, slack.Type = config.HermesSend, config.Slack
			newRig(t, settings, hermes, slack).tell(requested(outage(1, incident.P1), false))
			says(t, hermes.expect(t, "opened INC-1")[0], want)
			says(t, slack.expect(t, "opened INC-1")[0], command)
		})
	}
}

func TestALaterPageSaysWhatIsNew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		chat := newInbox("chat", people)
		r := newRig(t, "", chat)
		i := r.tell(outage(1, incident.P2))
		i.Severity = incident.P0
		r.tell(i)
		time.Sleep(16 * time.Minute)
		pages := chat.expect(t, "opened INC-1, changed INC-1, reminder INC-1")
		says(t, pages[1], "since 00:00 UTC\nThis has got worse: it was a P2.\n")
		says(t, pages[2], "since 00:00 UTC\nThis has been going on for 15 min.\n")
	})
}

func TestALongPageStillEndsWithWhatIsWanted(t *testing.T) {
	long := strings.Repeat("word ", 160)
	i := requested(outage(1, incident.P0), false)
	i.Confirmed = &incident.Cause{Kind: incident.FoundCause, Summary: long, FoundBy: "agent"}
	i.Lesson = &incident.Lesson{Times: 1, Last: "INC-9", LastAt: i.OpenedAt, Note: long}
	i.Waiting().Detail = long
	text := Preview(i, time.Now())
	tooLong := utf8.RuneCountInString(text) > discordContent
	if tooLong || !strings.Contains(text, "found by agent") || !strings.HasSuffix(text, "to refuse.") {
		t.Errorf("got:\n%s", text)
	}
}
