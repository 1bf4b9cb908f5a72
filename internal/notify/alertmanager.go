package notify

import (
	"context"
	"strings"
	"time"

	"hermes-sre/internal/incident"
)

const (
	// SourceLabel is the value of "source" on the alerts that this program sends, so that it knows them if they come back.
	SourceLabel = "hermes-sre"

	alertmanagerText = 4000
	// alertTTL is long, because Alertmanager reports an alert that runs out as resolved, and a host that has died is not.
	alertTTL = day
	// refreshEvery restores the alerts of an Alertmanager that was restarted.
	refreshEvery = time.Minute
)

func alertmanager() kind {
	return kind{audience: alerts, urlVariable: "ALERTMANAGER_URL", secretVariable: "ALERTMANAGER_TOKEN", send: sendToAlertmanager}
}

type postedAlert struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	EndsAt      time.Time         `json:"endsAt"`
}

func sendToAlertmanager(ctx context.Context, to target, m Message) error {
	alert := func(severity incident.Severity, firing bool) postedAlert {
		ends := m.At
		if firing {
			ends = time.Now().Add(alertTTL).UTC()
		}
		return postedAlert{
			Labels: map[string]string{
				"alertname": "HermesSREIncident", "source": SourceLabel, "host": m.Host, "uid": m.UID,
				"category": string(m.Category), "priority": string(severity), "severity": level(severity),
			},
			Annotations: map[string]string{"incident": m.Incident, "summary": defuse(m.Title), "description": fit(m.body(), alertmanagerText, defuse)},
			StartsAt:    earliest(m.OpenedAt, ends), EndsAt: ends,
		}
	}
	// The labels are an alert's identity, so a new severity is a new alert, and the old one must end.
	posted := []postedAlert{alert(m.Severity, !m.Event.ends())}
	for _, severity := range m.Earlier {
		posted = append(posted, alert(severity, false))
	}
	if m.Event == Silenced {
		// This is an alert of its own, which ends with the silence.
		notice := alert(m.Severity, true)
		notice.Labels["alertname"], notice.Labels["severity"], notice.StartsAt, notice.EndsAt = "HermesSRESilence", "info", m.At, m.Until
		posted = []postedAlert{notice}
	}
	const path = "/api/v2/alerts"
	address := strings.TrimSuffix(strings.TrimSuffix(to.url.Reveal(), "/"), path) + path
	_, err := post(ctx, address, bearer(to.secret), encode(posted))
	return err
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
