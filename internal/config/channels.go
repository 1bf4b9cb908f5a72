package config

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"hermes-sre/internal/text/lazyregexp"
)

// Channel is a place to send notifications to. It names its secrets, and never holds them.
type Channel struct {
	Type string `yaml:"type"`
	// Name tells two channels of one type apart. It is the type unless given.
	Name string `yaml:"name"`
	// Severities are those that it takes. Empty means all.
	Severities []string `yaml:"severities"`
	URLEnv     string   `yaml:"url_env"`
	SecretEnv  string   `yaml:"secret_env"`
	// To is a Telegram chat, a target of `hermes send`, or e-mail addresses with commas between them.
	To       string `yaml:"to"`
	From     string `yaml:"from"`
	Template string `yaml:"template"`
}

// The types of channel.
const (
	Slack         = "slack"
	Discord       = "discord"
	Teams         = "teams"
	PagerDuty     = "pagerduty"
	Telegram      = "telegram"
	Feishu        = "feishu"
	Ntfy          = "ntfy"
	Email         = "email"
	Webhook       = "webhook"
	Alertmanager  = "alertmanager"
	HermesSend    = "hermes"
	HermesWebhook = "hermes_webhook"
)

// ChannelTypes lists every type.
func ChannelTypes() []string {
	return []string{Slack, Discord, Teams, PagerDuty, Telegram, Feishu, Ntfy, Email, Webhook, Alertmanager, HermesSend, HermesWebhook}
}

// Label is the name by which messages and the outbox know the channel.
func (c Channel) Label() string { return cmp.Or(c.Name, c.Type) }

var (
	channelName  = lazyregexp.New(`^[A-Za-z0-9][\w.-]{0,39}$`)
	variableName = lazyregexp.New(`^[A-Z_][A-Z0-9_]*$`)
)

func (c *Config) validateChannels(r *Report) {
	seen := map[string]bool{}
	for i, channel := range c.Notify {
		setting := Item("notify", i)
		if channel.Type == "" {
			r.Fail(setting+".type", "is missing; expected %s", oneOf(ChannelTypes()))
			continue
		}
		r.Check(setting+".type", channel.Type, Among("type", ChannelTypes()))
		if channel.Name != "" && !channelName.MatchString(channel.Name) {
			r.Fail(setting+".name", "must be one short word of letters, digits, dots and dashes")
		} else if seen[channel.Label()] {
			r.Fail(setting+".name", "must differ for each channel, and %s is taken; give this one a name", Quoted(channel.Label()))
		}
		seen[channel.Label()] = true
		r.Each(setting+".severities", channel.Severities, Among("severity", []string{"P0", "P1", "P2", "P3"}))
		r.Variable(setting+".url_env", channel.URLEnv)
		r.Variable(setting+".secret_env", channel.SecretEnv)
		c.validateChannelType(r, setting, channel)
	}
}

func (c *Config) validateChannelType(r *Report, setting string, channel Channel) {
	for _, option := range []struct {
		key, value string
		types      []string
	}{
		{"to", channel.To, []string{Telegram, Email, HermesSend}},
		{"from", channel.From, []string{Email}},
		{"template", channel.Template, []string{Webhook}},
		{"secret_env", channel.SecretEnv, []string{PagerDuty, Telegram, Feishu, Ntfy, Email, Webhook, Alertmanager, HermesWebhook}},
		{"url_env", channel.URLEnv, slices.DeleteFunc(ChannelTypes(), func(t string) bool { return t == HermesSend })},
	} {
		if option.value != "" && !slices.Contains(option.types, channel.Type) {
			r.Fail(setting+"."+option.key, "means nothing to the type %s; remove it", Quoted(channel.Type))
		}
	}
	if channel.Type == HermesSend && (channel.To == "" || strings.HasPrefix(channel.To, "-")) {
		r.Fail(setting+".to", `must say where Hermes sends the message, such as "telegram" or "slack:#ops"`)
	}
}

// Variable checks a setting that names an environment variable. It never shows the value, which may be the secret itself.
func (r *Report) Variable(setting, value string) {
	if value != "" && !variableName.MatchString(value) {
		r.Fail(setting, "must be the name of a variable, such as OPS_SLACK_URL, with no $; the value belongs in the environment or in %s", SecretsFileName)
	}
}

func (c *Config) validateListeners(r *Report) {
	for _, listener := range []struct {
		name, address string
		port          int
	}{{"metrics", c.MetricsAddress, c.MetricsPort}, {"alerts", c.AlertsAddress, c.AlertsPort}} {
		r.Between(listener.name+"_port", float64(listener.port), 0, 65535)
		if _, err := netip.ParseAddr(listener.address); err != nil {
			r.Fail(listener.name+"_address", "must be an IP address with no port, such as 127.0.0.1, not %s", Quoted(listener.address))
		}
	}
	if c.AlertsPort != 0 && c.AlertsPort == c.MetricsPort {
		r.Fail("alerts_port", "is the same as metrics_port; the metrics are read-only, so give it a port of its own")
	}
}
