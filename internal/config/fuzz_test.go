package config

import (
	"regexp"
	"testing"
)

func FuzzSecrets(f *testing.F) {
	for _, text := range []string{"A=b\r\nexport B=\"c\\\"d\"\n# e\n", "A='open\nhunter2\n", "\xff\xfeA\x00=\x00b\x00"} {
		f.Add([]byte(text))
	}
	problems := regexp.MustCompile(`^(secrets\.env:\d+: (this line is not UTF-8 text; save the file as UTF-8|expected NAME=value on one line|the value must end with the quote that it starts with)\n?)+$`)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := parseSecrets("secrets.env", data); err != nil && !problems.MatchString(err.Error()) {
			t.Errorf("an error must name the line and quote none of it: %v", err)
		}
	})
}
