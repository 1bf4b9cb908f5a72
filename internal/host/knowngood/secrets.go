package knowngood

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"hermes-sre/internal/text/lazyregexp"
)

const secretSetting = `(?:Environment|SetCredential\w*)[ \t]*=`

var (
	environmentFile = lazyregexp.New(`^/etc/(default|sysconfig)/|/(\.env(\.[\w.-]+)?|[^/]+\.env|env|envvars|environment)$`)
	keyEnding       = lazyregexp.New(`\.(key|pem|crt|cer|p12|pfx|jks|keytab)$`)
	keyName         = lazyregexp.New(`(?i)secret|passw|pgpass|credential|token|userlist|shadow|netrc|(key|pass|pw).?file|cookie$|^id_|^keys?\.|_key$|\.acl$`)
	// passwordHash matches a line of a list of accounts, whatever the list is called.
	passwordHash = lazyregexp.New(`(?m)^[\w.@-]+:(?:!?\$\w+\$|\{[A-Z\d-]+\}|[^:\s]+:[\da-f]{32}$|[*!x]+:\d+:)`)

	assignment = lazyregexp.New(`(?m)^[ \t]*(?:export[ \t]+)?([A-Za-z_]\w{0,63})[ \t]*=[ \t]*("(?s:[^"\\]|\\.)*"|'[^']*'|.*)`)
	// unitSecrets matches the settings of a unit file that hold values for its program, with their continuation lines.
	// systemd passes over comments between those, unless the setting is itself commented out.
	unitSecrets = lazyregexp.New(`(?m)^(?:[ \t]*` + secretSetting + `(?:.*\\\r?\n(?:[ \t]*[#;].*\n)*)*|` +
		`[ \t#;]*` + secretSetting + `(?:.*\\\r?\n)*).*`)
	unitVariable = lazyregexp.New(`(?:"[^"]*"|'[^']*'|[^\s"'])+`)
	variableName = lazyregexp.New(`^["']?([A-Za-z_]\w{0,63})[=:]`)
)

// holdsKeys reports whether a file is nothing but secrets, or has a private key in it.
func holdsKeys(file string, text []byte) bool {
	return keyEnding.MatchString(file) || keyName.MatchString(path.Base(file)) ||
		bytes.Contains(text, []byte("PRIVATE KEY-----")) || passwordHash.Match(text)
}

// variablesOf gives the digest of each variable of an environment file.
func (h hasher) variablesOf(text []byte) map[string]string {
	variables := map[string]string{}
	for _, found := range assignment.FindAllSubmatch(text, -1) {
		// The last line of a key that is not in quotes looks like a name and its padding.
		if name := string(found[1]); len(name) < 12 || strings.Contains(name, "_") || name == strings.ToUpper(name) {
			variables[name] = h.digest(slices.Concat(found[1], []byte("="), found[2]))
		}
	}
	return variables
}

// maskUnit replaces each setting that holds variables by its digest, on as many lines, and gives the digest of each variable.
func (h hasher) maskUnit(text []byte) (masked []byte, variables map[string]string) {
	variables = map[string]string{}
	for _, setting := range unitSecrets.FindAll(text, -1) {
		_, values, _ := bytes.Cut(setting, []byte("="))
		for _, word := range unitVariable.FindAll(values, -1) {
			if name := variableName.FindSubmatch(word); name != nil && !isComment(string(setting)) {
				variables[string(name[1])] = h.digest(word)
			}
		}
	}
	return unitSecrets.ReplaceAllFunc(text, h.maskSetting), variables
}

const maskedSetting = "# variables "

func (h hasher) maskSetting(setting []byte) []byte {
	return []byte(maskedSetting + h.digest(setting) + strings.Repeat("\n#", bytes.Count(setting, []byte("\n"))))
}

// unmaskUnit fills in the settings of a masked text from a file that has the very same ones. Otherwise it reports false.
func (h hasher) unmaskUnit(masked, from []byte) ([]byte, bool) {
	settings := unitSecrets.FindAll(from, -1)
	if len(settings) != bytes.Count(masked, []byte(maskedSetting)) {
		return nil, false
	}
	for _, setting := range settings {
		mask := h.maskSetting(setting)
		if !bytes.Contains(masked, mask) {
			return nil, false
		}
		masked = bytes.Replace(masked, mask, setting, 1)
	}
	return masked, true
}

// changedVariables words what became of the variables of a file, by their names alone.
func changedVariables(before, after map[string]string) (changes []string) {
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if digest, kept := after[name]; !kept {
			changes = append(changes, name+" was removed")
		} else if digest != before[name] {
			changes = append(changes, name+" has a new value")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		if _, had := before[name]; !had {
			changes = append(changes, name+" was added")
		}
	}
	return changes
}
