package notify

import (
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/incident"
)

// outcomeWait is how long, beyond verify_seconds, word of a fix may wait so that one message also gives its outcome.
const outcomeWait = 30 * time.Second

// newsOf names the things about an incident that a person must hear once.
func newsOf(i *incident.Incident) (news []string) {
	if fix := i.Waiting(); fix != nil {
		news = append(news, fmt.Sprintf("asks %s, announced: %t", fix.Fingerprint(), fix.Announced))
	}
	if i.Status == incident.Escalated && i.Severity != incident.P3 {
		news = append(news, fmt.Sprintf("escalated after %d fixes", len(i.Fixes)))
	}
	if stage := i.Inquiry.Investigation.Stage; i.Status == incident.Escalated && stage == incident.Blocked {
		news = append(news, fmt.Sprintf("investigation %s after the retry of %d", stage, i.Retried.At.Unix()))
	}
	if i.Locked {
		news = append(news, fmt.Sprintf("locked after %d fixes", len(i.Fixes)))
	}
	return news
}

func newsOfFix(fix incident.Fix) string {
	return fmt.Sprintf("ran %s at %d", fix.Step, fix.BeganAt.Unix())
}

func causeOf(i *incident.Incident) string {
	if i.Overruled() {
		return "confirmed " + i.Confirmed.Fingerprint()
	}
	return i.Cause.Kind + " " + i.Cause.Culprit
}

// overruled reports whether a confirmed cause has replaced the one that was sent. That is news even after an acknowledgement.
func (t *thread) overruled(i *incident.Incident) bool { return i.Overruled() && t.Cause != causeOf(i) }

func (t *thread) unsaid(news string) bool { return !slices.Contains(t.Said, news) }

// noteSaid remembers all that a page about the incident says.
func (t *thread) noteSaid(i *incident.Incident) {
	said := newsOf(i)
	for _, fix := range i.Ran() {
		said = append(said, newsOfFix(fix))
	}
	for _, news := range said {
		if t.unsaid(news) {
			t.Said = append(t.Said, news)
		}
	}
	t.Root, t.Subject, t.Cause = i.AtFault(), i.Subject, causeOf(i)
	t.Overtaken, t.rediagnosedAt, t.VictimsNamed = false, time.Time{}, len(i.Affected)
}

// gotWorse compares with the last page, since that is what people believe.
func (t *thread) gotWorse(i *incident.Incident) bool {
	return i.Severity < t.Severities[len(t.Severities)-1]
}

// changes says how the incident differs from its last page, where a reader might not notice.
func (t *thread) changes(i *incident.Incident) (lines []string) {
	if t.SentAt.IsZero() {
		return nil
	}
	if t.gotWorse(i) {
		lines = append(lines, fmt.Sprintf("This has got worse: it was a %s.", t.Severities[len(t.Severities)-1]))
	}
	if t.Cause != "" && t.Cause != causeOf(i) {
		lines = append(lines, "The diagnosis has changed since my last message.")
	}
	return lines
}

// mustReportFix reports whether a fix has run that no message has mentioned, and its outcome is not worth waiting for.
func (n *Notifier) mustReportFix(t *thread, i *incident.Incident, now time.Time) bool {
	return slices.ContainsFunc(i.Ran(), func(fix incident.Fix) bool {
		return t.unsaid(newsOfFix(fix)) && now.Sub(fix.BeganAt).Abs() >= min(n.cfg.Verify.Duration(), time.Minute)+outcomeWait
	})
}

// rediagnosed reports whether the cause is no longer the one that was sent. It first gives the engine time to record the next step.
func (t *thread) rediagnosed(i *incident.Incident, now time.Time) bool {
	if t.Cause == "" || t.Cause == causeOf(i) || i.Severity == incident.P3 {
		t.rediagnosedAt = time.Time{}
		return false
	}
	if t.rediagnosedAt.IsZero() {
		t.rediagnosedAt = now
	}
	return now.Sub(t.rediagnosedAt) >= nextStepWait
}

// noteOvertaken follows the delivery of an incident's end. That may have been held or queued for so long that the same
// thing has failed again, and been paged. The newer incident is then repeated, so that "Resolved" is not the last word.
func (n *Notifier) noteOvertaken(ended *thread, c *worker) {
	for uid, t := range n.outbox.Threads {
		same := t.Root == ended.Root || (t.Subject != "" && t.Subject == ended.Subject)
		stillToCome := slices.ContainsFunc(c.Entries, func(e *queueEntry) bool { return e.UID == uid })
		if same && t.About.OpenedAt.After(ended.About.OpenedAt) && t.EndedAt.IsZero() && t.told(c) && !stillToCome {
			t.Overtaken = true
			n.kick.Send()
		}
	}
}
