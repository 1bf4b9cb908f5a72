package notify

import (
	"encoding/base64"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/text/redact"
)

// verdict is what a failed delivery says about the next one.
type verdict int

const (
	transient verdict = iota // The service is down or busy, so it is tried again soon.
	rejected                 // The message itself may be at fault, so a short one is tried.
	refused                  // The address or the key is wrong, and a person must correct it.
	permanent                // The service says that the same request would fail again, so only a new message brings another try.
	revoked                  // The service asks not to be called at this address again.
)

// failure is a delivery that did not work.
type failure struct {
	verdict    verdict
	retryAfter time.Duration
	reason     string
}

func (f *failure) Error() string { return f.reason }

func failureOf(err error) *failure {
	if known, ok := errors.AsType[*failure](err); ok {
		return known
	}
	// The text of a url.Error quotes the URL, which is a secret.
	if request, ok := errors.AsType[*url.Error](err); ok {
		if request.Timeout() {
			return &failure{reason: "no answer in time"}
		}
		err = request.Err
	}
	return &failure{reason: err.Error()}
}

// minSecretLength keeps common words in a URL, such as "api", from being masked in an explanation.
const minSecretLength = 6

// scrub removes every part of an address and a key from an error, since a server may echo what it was sent.
func scrub(err error, address, key config.Secret) error {
	if err == nil {
		return nil
	}
	parts := []string{address.Reveal(), key.Reveal()}
	if parsed, err := url.Parse(address.Reveal()); err == nil {
		password, _ := parsed.User.Password()
		parts = append(parts, parsed.Hostname(), parsed.User.Username(), password,
			base64.StdEncoding.EncodeToString([]byte(parsed.User.Username()+":"+password)))
		query, _ := url.QueryUnescape(parsed.RawQuery)
		pieces := strings.Join([]string{parsed.Path, parsed.EscapedPath(), parsed.RawQuery, query, key.Reveal()}, "/")
		parts = append(parts, strings.FieldsFunc(pieces, func(char rune) bool { return strings.ContainsRune("/&=:", char) })...)
	}
	slices.SortFunc(parts, func(a, b string) int { return len(b) - len(a) })
	clean := *failureOf(err)
	for _, part := range parts {
		if len(part) >= minSecretLength || (part != "" && part == key.Reveal()) {
			clean.reason = strings.ReplaceAll(clean.reason, part, "…")
		}
	}
	clean.reason = redact.Clean(clean.reason, 300)
	return &clean
}
