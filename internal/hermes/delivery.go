package hermes

import (
	"os"
	"slices"
	"strings"

	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/yamledit"
)

// warnAboutJobs names each way in which a job that exists would still tell nobody anything.
func (r *run) warnAboutJobs(jobs []job) {
	if len(jobs) == 0 {
		r.warn("Nothing is scheduled. Add --hourly and --briefing 08:00, or ask Hermes to check this server every hour.")
		return
	}
	if !slices.ContainsFunc(r.home.gatewayHomes(), Home.holdsGatewayLock) {
		r.warn("No Hermes gateway is running, so no job will fire. Start one with `hermes gateway install`.")
	}
	channels := r.home.homeChannels()
	for _, j := range jobs {
		if j.State == "paused" {
			r.warn("The job %s is paused. Run `hermes cron resume %s`.", j.Name, j.ID)
		}
		if !j.reachesSomebody(channels) {
			r.warn("The job %s would be delivered to nobody (%s). Send /sethome in the chat that should get it, or give --deliver PLATFORM:CHAT_ID.", j.Name, j.Deliver)
		}
	}
}

func (j job) reachesSomebody(channels []string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(string(j.Deliver)), ","), func(target string) bool {
		platform, chat, _ := strings.Cut(strings.TrimSpace(target), ":")
		switch platform {
		case "", "local":
			return false
		case "all":
			return len(channels) > 0
		case "origin":
			return len(channels) > 0 || strings.Contains(string(j.Origin), `"chat_id"`)
		}
		return chat != "" || slices.Contains(channels, platform) || strings.Contains(string(j.Origin), `"`+platform+`"`)
	})
}

var homeChannel = lazyregexp.New(`(?m)^\W*?(?:export +)?([A-Z_]+)_HOME_(?:CHANNEL|ROOM|ADDRESS)[ \t]*[=:][ \t]*["']?[^\s"'#]`)

// homeChannels lists the platforms that have a home channel. Hermes takes those from its environment and both files.
func (h Home) homeChannels() (platforms []string) {
	variables, _ := os.ReadFile(h.path(".env"))
	settings, _ := os.ReadFile(h.path(configFile))
	for line := range strings.Lines(string(variables) + "\n" + string(settings) + "\n" + strings.Join(os.Environ(), "\n")) {
		if match := homeChannel.FindStringSubmatch(line); match != nil && !yamledit.IsComment(line) {
			platforms = append(platforms, strings.ToLower(match[1]))
		}
	}
	parsed, _ := h.readSettings()
	for platform := range parsed.under("platforms") {
		if parsed.text("platforms", platform, "home_channel", "chat_id") != "" {
			platforms = append(platforms, platform)
		}
	}
	return platforms
}
