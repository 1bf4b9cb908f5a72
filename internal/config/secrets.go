package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"hermes-sre/internal/text/lazyregexp"
)

// SecretsFileName is the file beside the config that holds NAME=value lines.
const SecretsFileName = "secrets.env"

// Secret is a key, or a URL that is as good as one. However it is printed, it shows as a mask.
type Secret string

const mask = "<secret>"

// Reveal gives the value, for the request that needs it.
func (s Secret) Reveal() string { return string(s) }

// Format implements fmt.Formatter.
func (Secret) Format(out fmt.State, _ rune) { _, _ = io.WriteString(out, mask) }

// MarshalText masks it in JSON, YAML and logs.
func (Secret) MarshalText() ([]byte, error) { return []byte(mask), nil }

// Secrets gives the value of a variable, or "".
type Secrets func(name string) Secret

// copiedVariable is set by the system service's unit. It asks for ExportSecrets.
const copiedVariable = "HERMES_SRE_SECRETS_COPIED"

// ExportSecrets copies the file beside a config into the environment of the system service, where the clients of AWS,
// Kubernetes and proxies look. In any other process it does nothing.
func ExportSecrets(configPath string) {
	if os.Getenv(copiedVariable) == "" {
		return
	}
	stored, _ := readSecrets(filepath.Join(filepath.Dir(configPath), SecretsFileName)) // LoadSecrets reports what is wrong
	for name, value := range stored {
		_ = os.Setenv(name, value.Reveal()) // only a value with a zero byte is refused
	}
}

// LoadSecrets looks in the environment first, and then in the file beside the config. The service prefers the file, which
// may be newer. If the file cannot be used, the error says why, and the environment still answers.
func (c *Config) LoadSecrets() (Secrets, error) {
	var stored map[string]Secret
	var err error
	if c.Path != "" {
		stored, err = readSecrets(filepath.Join(filepath.Dir(c.Path), SecretsFileName))
	}
	return func(name string) Secret {
		if value, ok := stored[name]; ok && os.Getenv(copiedVariable) != "" {
			return value
		}
		return cmp.Or(Secret(strings.TrimSpace(os.Getenv(name))), stored[name])
	}, err
}

func readSecrets(path string) (map[string]Secret, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	data, err := Read(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("this user may not read %s; run the command as the file's owner to use its keys", path)
	} else if err != nil {
		return nil, err
	}
	secrets, err := parseSecrets(path, data)
	if info != nil && len(secrets) > 0 && info.Mode().Perm()&0o004 != 0 {
		err = errors.Join(err, fmt.Errorf("every user can read %s; run: chmod 600 %s", path, path))
	}
	return secrets, err
}

var (
	assignment  = lazyregexp.New(`^(?:export\s+)?([A-Za-z_]\w*)\s*=(.*)$`)
	quotedValue = lazyregexp.New(`^(?:"(.*?)"|'(.*?)')(?:\s+#.*)?$`)
	comment     = lazyregexp.New(`\s+#.*`)
	escaped     = lazyregexp.New("\\\\([\"\\\\$`])")
)

// parseSecrets reads NAME=value lines, and keeps the good ones. An error never quotes a line.
func parseSecrets(path string, data []byte) (secrets map[string]Secret, err error) {
	secrets = map[string]Secret{}
	for n, line := range strings.Split(toUTF8(data), "\n") {
		line = strings.TrimSpace(line)
		if strings.Contains(line, "\x00") {
			return secrets, errors.Join(err, fmt.Errorf("%s:%d: this line %s", path, n+1, notUTF8))
		}
		if line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		if !utf8.ValidString(line) {
			err = errors.Join(err, fmt.Errorf("%s:%d: this line %s", path, n+1, notUTF8))
			continue
		}
		name, value, complaint := parseAssignment(line)
		if complaint != "" {
			err = errors.Join(err, fmt.Errorf("%s:%d: %s", path, n+1, complaint))
			continue
		}
		secrets[name] = Secret(value)
	}
	return secrets, err
}

// parseAssignment takes off the quotes around a value, and a comment after it, as a shell would.
func parseAssignment(line string) (name, value, complaint string) {
	parts := assignment.FindStringSubmatch(line)
	if parts == nil {
		return "", "", "expected NAME=value on one line"
	}
	name, value = parts[1], strings.TrimSpace(parts[2])
	if inside := quotedValue.FindStringSubmatch(value); inside != nil {
		return name, escaped.ReplaceAllString(inside[1], "$1") + inside[2], ""
	}
	if strings.HasPrefix(value, "{") { // JSON, which may have a # in a string
		return name, value, ""
	}
	value = strings.TrimSpace(comment.ReplaceAllString(parts[2], ""))
	switch {
	case strings.IndexAny(value, `"'`) == 0:
		return "", "", "the value must end with the quote that it starts with"
	case strings.ContainsAny(value, "“”‘’\u00a0\u200b"):
		return "", "", "the value holds curly quotes or a special space, as pasted text often does; type it again"
	}
	return name, value, ""
}

// FleetURLVariable holds the URL of the fleet's database. Setting it makes the host a member.
const FleetURLVariable = "HERMES_SRE_FLEET_URL"

// AlertsTokenVariable holds the token that Alertmanager must show.
const AlertsTokenVariable = "HERMES_SRE_ALERTS_TOKEN"

// CheckAlertsToken says why a token will not do.
func CheckAlertsToken(token Secret) error {
	const shortest = 16
	if len(token) < shortest {
		return fmt.Errorf("alerts_port needs a token of at least %d characters in %s; `openssl rand -hex 32` makes one", shortest, AlertsTokenVariable)
	}
	return nil
}
