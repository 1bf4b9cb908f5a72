package peers

import (
	"encoding/json"
	"slices"
	"time"

	"hermes-sre/internal/history/fleet"
	"hermes-sre/internal/incident"
)

// topic is a kind of note. Hosts of other releases read these names, and the JSON of the bodies.
type topic string

// The topics, each with what follows its name and the type of its body.
const (
	addressTopic  topic = "address"  // an address of the author's: addressNote
	faultsTopic   topic = "faults"   // the author's name: []fault
	victimsTopic  topic = "victims"  // the uid of an incident that causes one of the author's: incident.Victim
	reminderTopic topic = "reminder" // the same: claim
	silentTopic   topic = "silent"   // the name of a host whose heartbeat has stopped: claim
	deputyTopic   topic = "deputy"   // the name of the host that the database runs on: claim
	fixTopic      topic = "fix"      // an action and its target: ticket
)

func (t topic) of(subject string) string { return string(t) + " " + subject }

// outgoing holds this host's notes, by topic.
type outgoing map[string]string

func (o outgoing) put(topic string, body any) {
	data, _ := json.Marshal(body) // every body is plain data
	o[topic] = string(data)
}

// view is the last answer of the database.
type view struct {
	*fleet.Notes
	query fleet.NoteQuery
	self  string
	at    time.Time
}

func newView(notes *fleet.Notes, query fleet.NoteQuery, self string) *view {
	return &view{Notes: notes, query: query, self: self, at: time.Now()}
}

func (v *view) hasRead(topic string) bool { return v != nil && slices.Contains(v.query.Topics, topic) }

type note[T any] struct {
	fleet.Note
	body T
}

// read decodes the notes on a topic, oldest first, and passes over any that is malformed. Their text is not cleaned.
func read[T any](v *view, topic string) (notes []note[T]) {
	if v == nil {
		return nil
	}
	for _, raw := range v.ByTopic[topic] {
		decoded := note[T]{Note: raw}
		if json.Unmarshal(raw.Body, &decoded.body) == nil && raw.Age >= 0 {
			notes = append(notes, decoded)
		}
	}
	return notes
}

// heartbeatSlack allows for a busy host or database.
const heartbeatSlack = 5 * time.Second

// isAlive is false once two heartbeats are missing, which is long before the host is paged as dead.
func isAlive(beat fleet.Heartbeat) bool {
	return beat.State == fleet.Running && beat.Age < 2*beat.Interval+heartbeatSlack
}

func isSeverity(s incident.Severity) bool {
	return s == incident.P0 || s == incident.P1 || s == incident.P2 || s == incident.P3
}
