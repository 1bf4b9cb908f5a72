package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// keyOf is empty for a field that the file cannot set.
func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
	return strings.TrimPrefix(key, "-")
}

func fieldFor(section reflect.Type, key string) (reflect.StructField, bool) {
	for field := range section.Fields() {
		if key != "" && keyOf(field) == key {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

func keysOf(section reflect.Type) (keys []string) {
	for field := range section.Fields() {
		if key := keyOf(field); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

func collectKeys(into map[string][]string, name string, section reflect.Type) map[string][]string {
	into[name] = keysOf(section)
	for field := range section.Fields() {
		inner := field.Type
		if inner.Kind() == reflect.Slice {
			inner = inner.Elem()
		}
		if inner.Kind() == reflect.Struct && keyOf(field) != "" {
			collectKeys(into, child(name, keyOf(field)), inner)
		}
	}
	return into
}

// unknownSetting explains a key that its section does not have.
func unknownSetting(sectionKeys map[string][]string, section, key string) string {
	if section == "notify" && slices.Contains([]string{"url", "webhook_url", "token", "key", "secret", "password"}, key) {
		return fmt.Sprintf("%s is a secret, so it does not go in this file; put it in %s, and name its variable in url_env or secret_env", Quoted(key), SecretsFileName)
	}
	sections := slices.Sorted(maps.Keys(sectionKeys))
	for _, other := range sections {
		if slices.Contains(sectionKeys[other], key) {
			return fmt.Sprintf("%s belongs %s, not %s; move it, or check its indentation", Quoted(key), place(other), place(section))
		}
	}
	message := "unknown setting " + Quoted(key)
	if section != "" {
		message += " " + place(section)
	}
	if name, _, joined := strings.Cut(key, ":"); joined && slices.Contains(sectionKeys[section], name) {
		return message + "; put a space after the colon"
	}
	if near := nearest(key, sectionKeys[section]); near != "" {
		return fmt.Sprintf("%s; did you mean %q?", message, near)
	}
	for _, other := range sections {
		if near := nearest(key, sectionKeys[other]); near != "" {
			return fmt.Sprintf("%s; did you mean %q, %s?", message, near, place(other))
		}
	}
	if section == "" {
		return message + "; remove it, or make it a comment with #"
	}
	return message + "; expected " + oneOf(sectionKeys[section])
}

func place(section string) string {
	if section == "" {
		return "at the top level"
	}
	return "under " + section
}

// nearest returns the choice that a word is a misspelling or a part of, or else "".
func nearest(word string, choices []string) string {
	const longestWord = 64
	word = strings.ToLower(word)
	if len(word) > longestWord {
		return ""
	}
	best, fewestEdits := "", max(1, (len(word)+3)/4)+1
	for _, choice := range choices {
		if edits := levenshtein.ComputeDistance(word, choice); edits < fewestEdits {
			best, fewestEdits = choice, edits
		}
	}
	if best != "" || len(word) < 3 {
		return best
	}
	for _, choice := range choices {
		if strings.Contains(choice, word) || strings.HasPrefix(word, choice) {
			return choice
		}
	}
	return ""
}

func oneOf(choices []string) string {
	last := len(choices) - 1
	if last == 0 {
		return choices[0]
	}
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}
