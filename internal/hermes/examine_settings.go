package hermes

import (
	"debug/buildinfo"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"hermes-sre/internal/incident/checkup"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
	"hermes-sre/internal/text/yamledit"
)

// profileSettings is Hermes's config. One that is absent or broken has no settings.
type profileSettings struct{ root *yaml.Node }

func (h Home) readSettings() (profileSettings, error) {
	var file yaml.Node
	data, err := readSmall(h.path(configFile))
	if err == nil {
		err = yaml.Unmarshal(data, &file)
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return profileSettings{}, err
	case len(file.Content) == 0 || yamledit.IsNull(file.Content[0]):
		return profileSettings{}, nil
	case file.Content[0].Kind != yaml.MappingNode:
		return profileSettings{}, errors.New("it does not hold settings")
	}
	return profileSettings{file.Content[0]}, nil
}

// under lists the settings below a path of keys. As in Hermes, the last of two equal keys counts.
func (s profileSettings) under(path ...string) map[string]*yaml.Node {
	node, settings := s.root, map[string]*yaml.Node{}
	if node != nil && node.Alias != nil {
		node = node.Alias
	}
	for n := 0; node != nil && node.Kind == yaml.MappingNode && n+1 < len(node.Content); n += 2 {
		settings[node.Content[n].Value] = node.Content[n+1]
	}
	if len(path) == 0 {
		return settings
	}
	return profileSettings{settings[path[0]]}.under(path[1:]...)
}

func (s profileSettings) text(path ...string) (value string) {
	if node := s.under(path[:len(path)-1]...)[path[len(path)-1]]; node != nil {
		_ = node.Decode(&value) // A list or a map counts as unset.
	}
	return strings.TrimSpace(value)
}

func isOn(value string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
}

// ticks reports whether the gateway's own scheduler fires the jobs.
func (s profileSettings) ticks() bool {
	return slices.Contains([]string{"", "builtin", "in-process", "inprocess"}, s.text("cron", "provider"))
}

// digest leaves out the layout, and the notes that a running gateway writes into the file itself.
func (s profileSettings) digest() string {
	var all strings.Builder
	settings := s.under()
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if name != "onboarding" && name != "command_allowlist" && !strings.HasSuffix(name, "_HOME_CHANNEL") {
			all.WriteString(name + "\n" + yamledit.Meaning(settings[name]))
		}
	}
	return digest([]byte(all.String()))
}

var channelVariable = lazyregexp.New(`(?m)^\s*(?:export +)?(?:(TELEGRAM|DISCORD|SLACK)_BOT_TOKEN|(MATTERMOST|WEIXIN)_TOKEN|(MATRIX)_ACCESS_TOKEN|(SIGNAL)_ACCOUNT|` +
	`(EMAIL)_IMAP_HOST|(FEISHU|QQ)_APP_ID|(DINGTALK|TEAMS)_CLIENT_ID|(NTFY)_TOPIC)[ \t]*=[ \t]*["']?[^\s"'#]|` +
	`^\s*(?:export +)?(WHATSAPP|WEBHOOK|API_SERVER)_ENABLED[ \t]*=[ \t]*["']?(?i:true|yes|on|1)`)

// channels lists the platforms that are set up. Of the secrets it keeps only the names.
func (e *examination) channels() []string {
	variables, _ := readSmall(e.path(".env"))
	names := map[string]bool{}
	for _, match := range channelVariable.FindAllStringSubmatch(string(variables), -1) {
		names[strings.ToLower(strings.Join(match[1:], ""))] = true
	}
	for name := range e.settings.under("platforms") {
		if enabled := e.settings.text("platforms", name, "enabled"); enabled != "" {
			names[name] = isOn(enabled)
		}
	}
	maps.DeleteFunc(names, func(_ string, on bool) bool { return !on })
	return slices.Sorted(maps.Keys(names))
}

func (e *examination) checkStale() checkup.Result {
	info, err := os.Stat(e.path(configFile))
	switch {
	case e.gateway.PID == 0:
		return checkup.ConfigStale.Skip("no gateway is seen to run")
	case err != nil || !info.ModTime().After(e.gateway.Started):
		return checkup.ConfigStale.Pass("the gateway has read the config as it is")
	}
	report := checkup.ConfigStale.Fail
	// A current gateway writes the file itself, and takes up new profiles, channels and MCP servers as it runs.
	if e.release.atLeast(sharedGatewayRelease) || e.owner != e.Home {
		report = checkup.ConfigStale.Advise
	}
	return report("Hermes's config.yaml was changed at %s, after the gateway started at %s, so the change may not be in force",
		human.Clock(info.ModTime(), e.now), human.Clock(e.gateway.Started, e.now)).
		WithRemedy("Run %s, or send /restart in a chat.", e.gatewayCommandLine("restart"))
}

// checkHardStop fails only for a setting that somebody changed. Hermes's own default is at most worth advice.
func (e *examination) checkHardStop() checkup.Result {
	const section, always, unattended = "tool_loop_guardrails", "hard_stop_enabled", "non_interactive_hard_stop_enabled"
	switchOn := func(r checkup.Result, key string) checkup.Result {
		r.Text += " is off in Hermes, so a session can repeat a failing call until its turns run out"
		return r.WithRemedy("Run %s, then restart the gateway.", e.hermes("config set "+section+"."+key+" true"))
	}
	switch setting := e.settings.text(section, unattended); {
	case isOn(e.settings.text(section, always)):
		return checkup.HardStopOff.Pass("Hermes stops a session that repeats a failing call")
	case setting != "" && !isOn(setting):
		return switchOn(checkup.HardStopOff.Fail(unattended), unattended)
	case setting != "" || e.release.atLeast(sharedGatewayRelease):
		return checkup.HardStopOff.Pass("Hermes stops chats and jobs that repeat a failing call")
	}
	return switchOn(checkup.HardStopOff.Advise(always), always)
}

func (e *examination) checkProvider() checkup.Result {
	provider, effort := strings.ToLower(e.settings.text("model", "provider")), strings.ToLower(e.settings.text("agent", "reasoning_effort"))
	isKimi := strings.HasPrefix(provider, "kimi") || strings.HasPrefix(provider, "moonshot")
	// For any other effort, Hermes still sends the thinking field.
	if isKimi && slices.Contains([]string{"low", "medium", "high"}, effort) {
		return checkup.ProviderConflict.Fail("with the provider %s, agent.reasoning_effort makes Hermes drop the thinking field, and Kimi may then answer with an older model", provider).
			WithRemedy("Remove agent.reasoning_effort from Hermes's config.yaml, then restart the gateway.")
	}
	return checkup.ProviderConflict.Pass("no provider settings are known to cancel each other")
}

const reinstall = "Run `hermes-sre hermes install`, then restart the gateway."

func (e *examination) checkServer() checkup.Result {
	result := checkup.ServerMissing.Fail("Hermes has no MCP server for hermes-sre, so it has none of the tools").WithRemedy(reinstall)
	servers := e.settings.under(serversKey)
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		command, enabled := e.settings.text(serversKey, name, "command"), e.settings.text(serversKey, name, "enabled")
		// Another host's server, or a drill's, gives Hermes no tools for this one.
		entry := yamledit.Meaning(servers[name])
		if name != "sre" && (!strings.Contains(entry, program) || filepath.Base(command) == "ssh" || strings.Contains(entry, "--mcp")) {
			continue
		}
		switch path, err := exec.LookPath(command); {
		case enabled != "" && !isOn(enabled):
			if result.State != checkup.Passed {
				result = checkup.ServerMissing.Fail("the MCP server %s is switched off in Hermes", name).WithRemedy("Remove its `enabled` line from Hermes's config.yaml, then restart the gateway.")
			}
		case err != nil && filepath.IsAbs(command):
			return checkup.ServerMissing.Fail("Hermes starts the MCP server %s as %s, which cannot be run", name, command).WithRemedy(reinstall)
		case otherRelease(path) != "":
			return checkup.ServerMissing.Fail("Hermes starts the MCP server %s as %s, which is the release %s and not this one", name, command, otherRelease(path)).
				WithRemedy("Bring both copies to one release: run `sudo hermes-sre setup`, or with no service, install.sh as the user who runs Hermes.")
		default:
			result = checkup.ServerMissing.Pass("Hermes has the MCP server %s", name)
		}
	}
	return result
}

// otherRelease reads a copy's version without running it. It is "" for this release, and for any other program.
func otherRelease(path string) string {
	own, ok := debug.ReadBuildInfo()
	other, err := buildinfo.ReadFile(path)
	if !ok || err != nil || other.Main.Path != own.Main.Path || other.Main.Version == own.Main.Version {
		return ""
	}
	return other.Main.Version
}

func (e *examination) checkSkills() checkup.Result {
	shipped, err := e.shippedFiles()
	installed, recordErr := e.readRecord()
	err = errors.Join(err, recordErr)
	if err != nil {
		return checkup.SkillsMissing.Unreadable(err)
	}
	var missing, old []string
	for _, name := range slices.Sorted(maps.Keys(shipped)) {
		skill := strings.TrimPrefix(unitOf(name), "the skill ")
		switch content, err := readSmall(e.path(name)); {
		case err != nil:
			missing = append(missing, skill)
		// A file that is not as it was installed is the user's own edit.
		case digest(content) != digest(shipped[name]) && digest(content) == installed.Files[name]:
			old = append(old, skill)
		}
	}
	var faults []string
	if len(missing) > 0 {
		faults = append(faults, "lacks all or part of "+human.List(slices.Compact(missing), 3))
	}
	if len(old) > 0 {
		faults = append(faults, "has an out-of-date copy of "+human.List(slices.Compact(old), 3))
	}
	if len(faults) > 0 {
		return checkup.SkillsMissing.Fail("of the skills, Hermes %s", strings.Join(faults, ", and ")).WithRemedy(reinstall)
	}
	return checkup.SkillsMissing.Pass("the skills are installed and up to date")
}
