package logs

import "strings"

// This file finds the secrets that their shape gives away.

var tokenPrefixes = []string{
	"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", // GitHub, GitLab
	"xoxa-", "xoxb-", "xoxe-", "xoxp-", "xoxr-", "xoxs-", "xapp-", // Slack
	"sk-", "sk_live_", "sk_test_", "rk_live_", "whsec_", // Anthropic, OpenAI, Stripe
	"AIza", // Google
}

var webhookMarkers = []string{
	"hooks.slack.com/", "discord.com/api/webhooks/", "discordapp.com/api/webhooks/",
	"webhook.office.com/", "outlook.office.com/webhook/", "hooks.zapier.com/", "hc-ping.com/",
}

func tokenAt(text string, word span) span {
	name := word.of(text)
	switch {
	case len(name) < 6:
		return span{}
	case strings.HasSuffix(name, "-BEGIN"):
		return privateKey(text, word)
	case strings.HasPrefix(name, "eyJ") && byteAt(text, word.to) == '.':
		return webToken(text, word)
	case byteAt(text, word.to) == ':' && only(strings.TrimPrefix(name, "bot"), digit):
		return telegramToken(text, word)
	case len(name) == 20 && hasAnyPrefix(name, "AKIA", "ASIA") && only(name, upper|digit),
		len(name) >= 20 && hasAnyPrefix(name, tokenPrefixes...):
		return word
	}
	if word.from == 0 || text[word.from-1] == '\n' {
		if line := (span{word.from, lineEnd(text, word.from)}); isKeyMaterial(line.of(text)) {
			return line
		}
	}
	return span{}
}

func webToken(text string, header span) span {
	end := header.to
	for byteAt(text, end) == '.' && isAt(text, end+1, nameByte) {
		end = skip(text, end+1, nameByte)
	}
	if strings.Count(text[header.to:end], ".") < 2 && !strings.HasPrefix(text[header.to:], ".eyJ") {
		return span{}
	}
	return span{header.from, end}
}

// telegramToken tells 123456:AAH… from a number and a hash by its capitals.
func telegramToken(text string, bot span) span {
	secret := span{bot.to + 1, skip(text, bot.to+1, nameByte)}
	if value := secret.of(text); len(value) < 30 || len(value) > 50 || !has(value, upper) {
		return span{}
	}
	return secret
}

// privateKey masks a PEM block, or the rest of the text if the block never ends.
func privateKey(text string, begin span) span {
	label, _, _ := strings.Cut(ahead(text, begin.to), "-")
	if !strings.Contains(label, "PRIVATE KEY") {
		return span{}
	}
	_, closing, found := strings.Cut(text[begin.to:], "-END ")
	if dashes := strings.IndexByte(closing, '-'); found && dashes >= 0 {
		return span{begin.from, skip(text, len(text)-len(closing)+dashes, dash)}
	}
	return span{begin.from, len(text)}
}

// isKeyMaterial recognises a full line of a PEM or OpenSSH block, for when the block's first line was cut off.
func isKeyMaterial(line string) bool {
	return (len(line) == 64 || len(line) == 70) && isBase64(line) && has(line, upper) && has(line, lower)
}

func isBase64(text string) bool {
	for at := skip(text, 0, alnum); at < len(text); at = skip(text, at+1, alnum) {
		if text[at] != '+' && text[at] != '/' && text[at] != '=' {
			return false
		}
	}
	return true
}

func urlSecret(text string, scheme span) span {
	start := scheme.to + len("://")
	rest := ahead(text, start)
	rest = rest[:skipTo(rest, 0, space|quote)]
	if secret := userInfo(rest, scheme.of(text)); secret.found() && secret.of(rest) != redacted {
		return span{start + secret.from, start + secret.to}
	}
	for _, marker := range webhookMarkers {
		if at := strings.Index(rest, marker); at >= 0 {
			return span{start + at + len(marker), start + len(strings.TrimRight(rest, `\),.:;>`))}
		}
	}
	return span{}
}

// userInfo finds the credentials in what follows a URL's scheme.
func userInfo(rest, scheme string) span {
	authority := rest
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		authority = rest[:end]
	}
	colon, at := strings.IndexByte(authority, ':'), strings.LastIndexByte(authority, '@')
	switch {
	case at < 0 && colon >= 0 && authority[0] != '[' && !only(authority[colon+1:], digit):
		// What is not a port is a password with an unescaped slash in it.
		return span{colon + 1, strings.LastIndexByte(rest, '@')}
	case colon >= 0 && colon < at:
		return span{colon + 1, at}
	case at > 0 && strings.HasPrefix(scheme, "http"):
		return span{0, at} // a token in place of a user name
	}
	return span{}
}

// dsnPassword handles the Go MySQL driver's user:password@tcp(host).
func dsnPassword(text string, word span) span {
	if name := word.of(text); byteAt(text, word.from-1) != '@' || name != "tcp" && name != "unix" {
		return span{}
	}
	before := lineBefore(text, word.from-1)
	before = before[strings.LastIndexAny(before, " \t\"'")+1:]
	_, password, _ := strings.Cut(before, ":")
	return span{word.from - 1 - len(password), word.from - 1}
}
