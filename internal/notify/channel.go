package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"hermes-sre/internal/config"
	"hermes-sre/internal/incident"
)

// audience decides which events a channel takes.
type audience int

const (
	people audience = iota // A chat gets every message.
	pager                  // A pager keeps an alert open until it hears of the end.
	alerts                 // Alertmanager does too, but forgets an alert that is not sent again.
	agent                  // An agent spends tokens on each message, so it gets the fewest.
)

func (a audience) takes(event Event) bool {
	switch event {
	case Opened, Changed, Silenced, Resolved, Closed, Test:
		return true
	case Reminder:
		return a == people || a == pager
	case Acked:
		return a == pager
	case refresh:
		return a == alerts
	default:
		return a == people
	}
}

// hearsOf keeps a fault of Hermes from being reported through its gateway, which may be the part that has failed.
func (a audience) hearsOf(i *incident.Incident) bool {
	return a != agent || i.Category != incident.Hermes
}

// target is where a channel sends to.
type target struct {
	url, secret        config.Secret
	to, from, template string
	hermes             config.Hermes
	mail               mailRoute
}

// kind is a type of channel: the variables that it reads by default, and how it sends.
type kind struct {
	audience                    audience
	urlVariable, secretVariable string
	// switchVariable, or else urlVariable, switches the kind on with no entry in the settings.
	switchVariable string
	defaultURL     config.Secret
	// schemes are those that its URL may have, if not https and http.
	schemes     []string
	needsSecret bool
	// prepare completes and checks the target.
	prepare func(*target, config.Secrets) error
	send    func(context.Context, target, Message) error
}

func kindOf(channelType string) kind {
	return map[string]func() kind{
		config.Slack: slack, config.Discord: discord, config.Teams: teams, config.PagerDuty: pagerDuty,
		config.Telegram: telegram, config.Feishu: feishu, config.Webhook: webhook, config.Alertmanager: alertmanager,
		config.Ntfy: ntfy, config.Email: email, config.HermesSend: hermesSend, config.HermesWebhook: hermesWebhook,
	}[channelType]()
}

func (k kind) switchedOn(secrets config.Secrets) bool {
	variable := cmp.Or(k.switchVariable, k.urlVariable)
	return variable != "" && secrets(variable) != ""
}

// Channel is a place to send to.
type Channel struct {
	Name, Type string
	severities []string
	audience   audience
	send       func(context.Context, Message) error
}

func (c Channel) routes(severity incident.Severity) bool {
	return len(c.severities) == 0 || slices.Contains(c.severities, string(severity))
}

// Channels returns those of the settings, and one for each other type whose variable is set.
// The error names every channel that cannot work; such a channel is returned too, so that its messages wait until it is fixed.
func Channels(cfg *config.Config, secrets config.Secrets) (channels []Channel, err error) {
	entries := slices.Clone(cfg.Notify)
	for _, channelType := range config.ChannelTypes() {
		listed := slices.ContainsFunc(entries, func(c config.Channel) bool { return c.Type == channelType || c.Name == channelType })
		if !listed && kindOf(channelType).switchedOn(secrets) {
			entries = append(entries, config.Channel{Type: channelType})
		}
	}
	for _, entry := range entries {
		k := kindOf(entry.Type)
		to, problem := k.target(entry, cfg.Hermes, secrets)
		if problem != nil {
			err = errors.Join(err, fmt.Errorf("the channel %s cannot be used: %w", entry.Label(), problem))
			k.send = func(context.Context, target, Message) error {
				return &failure{verdict: refused, reason: problem.Error()}
			}
		}
		channels = append(channels, Channel{
			Name: entry.Label(), Type: entry.Type, severities: entry.Severities, audience: k.audience,
			send: func(ctx context.Context, m Message) error { return scrub(k.send(ctx, to, m), to.url, to.secret) },
		})
	}
	return channels, err
}

func (k kind) target(entry config.Channel, hermes config.Hermes, secrets config.Secrets) (target, error) {
	unset := func(variable string) error {
		return fmt.Errorf("%s is not set; set it in the environment, or in %s beside the config", variable, config.SecretsFileName)
	}
	to := target{to: entry.To, from: entry.From, template: entry.Template, hermes: hermes}
	if variable := cmp.Or(entry.URLEnv, k.urlVariable); variable != "" {
		to.url = secrets(variable)
		if entry.URLEnv == "" {
			to.url = cmp.Or(to.url, k.defaultURL)
		}
		if to.url == "" {
			return to, unset(variable)
		}
		if err := checkURL(variable, to.url, k.schemes...); err != nil {
			return to, err
		}
	}
	if variable := cmp.Or(entry.SecretEnv, k.secretVariable); variable != "" {
		to.secret = secrets(variable)
		if to.secret == "" && (k.needsSecret || entry.SecretEnv != "") {
			return to, unset(variable)
		}
	}
	if k.prepare == nil {
		return to, nil
	}
	err := k.prepare(&to, secrets)
	return to, err
}
