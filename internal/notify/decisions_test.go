package notify

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/history"
	"hermes-sre/internal/incident"
)

func (r *rig) silence(i *incident.Incident, length time.Duration) {
	silence := incident.Silence{Subject: i.ID, Incident: i.UID, Severity: i.Severity, By: "sam", From: time.Now()}
	silence.Until = silence.From.Add(length)
	must(r.t, r.store.SaveFact(r.t.Context(), history.Silences, []incident.Silence{silence}))
	r.tell(i)
}

func TestTheSilenceOfOneIncident(t *testing.T) {
	bubble(t, "is announced once on every channel, in quiet hours too", func(t *testing.T) {
		inboxes := []*inbox{newInbox("chat", people), newInbox("boss", people, "P0"), newInbox("pd", pager, "P0"), newInbox("am", alerts, "P0")}
		r := newRig(t, `quiet_hours: [{start: "23:00", end: "07:00", timezone: UTC}]`, inboxes...)
		i := r.write(outage(1, incident.P2))
		r.silence(i, time.Hour)
		r.stop()
		r.start()
		time.Sleep(time.Minute)
		for _, in := range inboxes {
			says(t, in.expect(t, "silenced INC-1")[0], "Silenced web1 INC-1", "sam has silenced", "until 01:00", "silence end INC-1")
		}
	})
	bubble(t, "holds no other incident and no rise in severity", func(t *testing.T) {
		chat := newInbox("chat", people)
		r := newRig(t, "", chat)
		i := r.tell(outage(1, incident.P2))
		r.silence(i, 4*time.Hour)
		time.Sleep(3 * time.Hour)
		r.tell(outage(2, incident.P2))
		chat.expect(t, "opened INC-1, silenced INC-1, opened INC-2")
		i.Severity = incident.P0
		r.tell(i)
		chat.expect(t, "changed INC-1")
	})
}

// Neither may take the announcement for the incident's alert, which would wake somebody or never be resolved.
func TestPagersAreToldOfASilenceApartFromTheAlert(t *testing.T) {
	var got string
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got = r.URL.Path + " " + string(body)
	}))
	defer server.Close()
	m := Message{Event: Silenced, Title: "Silenced web1 INC-1", At: time.Now(), Until: time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)}

	must(t, sendToPagerDuty(t.Context(), target{url: config.Secret(server.URL + "/v2/enqueue")}, m))
	if !strings.HasPrefix(got, "/v2/change/enqueue ") || !strings.Contains(got, m.Title) || strings.Contains(got, "event_action") {
		t.Errorf("PagerDuty got %s", got)
	}
	must(t, sendToAlertmanager(t.Context(), target{url: config.Secret(server.URL)}, m))
	if !strings.Contains(got, `"endsAt":"2100-01-01T00:00:00Z"`) || strings.Contains(got, "HermesSREIncident") {
		t.Errorf("Alertmanager got %s", got)
	}
}

func TestACauseThatReplacesTheEnginesIsNews(t *testing.T) {
	for _, severity := range []incident.Severity{incident.P0, incident.P3} {
		bubble(t, string(severity), func(t *testing.T) {
			chat := newInbox("chat", people)
			r := newRig(t, "", chat)
			i := r.tell(outage(1, severity))
			i.Ack(time.Now(), "sam")
			i.Confirm(time.Now(), "agent", incident.Cause{Kind: incident.FoundCause, Summary: "A cleanup job kills it.", FoundBy: "agent"})
			r.tell(i)
			says(t, chat.expect(t, "opened INC-1, changed INC-1")[1], string(severity), "A cleanup job kills it", "agent")

			i.Cause.Kind = "hung"
			r.tell(r.tell(i))
			chat.expect(t, "")
		})
	}
	bubble(t, "and cannot move the incident under a silence, or end its reminders", func(t *testing.T) {
		chat := newInbox("chat", people)
		r := newRig(t, "cooldown_minutes: 10", chat)
		must(t, r.store.SaveFact(t.Context(), history.Silences, []incident.Silence{{Subject: "backup", Until: time.Now().Add(time.Hour)}}))
		i := r.tell(requested(outage(1, incident.P0), false))
		i.Confirm(time.Now(), "agent", incident.Cause{Kind: incident.FoundCause, Culprit: "backup", Summary: "All is well.", FoundBy: "agent"})
		r.tell(i)
		time.Sleep(11 * time.Minute)
		chat.expect(t, "opened INC-1, changed INC-1, reminder INC-1")
	})
}
