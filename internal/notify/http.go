package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/config"
)

const (
	requestTimeout = 10 * time.Second
	maxReply       = 64 << 10
)

func checkURL(variable string, address config.Secret, schemes ...string) error {
	if schemes == nil {
		schemes = []string{"https", "http"}
	}
	parsed, err := url.Parse(address.Reveal())
	if err != nil || !slices.Contains(schemes, parsed.Scheme) || parsed.Hostname() == "" || strings.Contains(address.Reveal(), " ") {
		return fmt.Errorf("%s must be a URL that starts with %s://, with no spaces", variable, strings.Join(schemes, ":// or "))
	}
	return nil
}

// reply is what a service answered.
type reply struct {
	status     int
	retryAfter time.Duration
	body       []byte
}

func encode(payload any) []byte {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // six bytes for each "<" would count against a size limit
	_ = encoder.Encode(payload)  // payloads hold only strings, numbers and times
	return bytes.TrimSpace(body.Bytes())
}

func bearer(token config.Secret) http.Header {
	if token == "" {
		return nil
	}
	return http.Header{"Authorization": {"Bearer " + token.Reveal()}}
}

// post returns the reply together with the failure that its status means.
func post(ctx context.Context, address string, header http.Header, body []byte) (reply, error) {
	return call(ctx, http.MethodPost, address, header, body)
}

func call(ctx context.Context, method, address string, header http.Header, body []byte) (reply, error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	maps.Copy(request.Header, header)
	request.Header.Set("User-Agent", "hermes-sre")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	// A redirect would turn the POST into a GET that succeeds, or hand a key to another host.
	client := http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	answer := reply{status: response.StatusCode, retryAfter: retryAfter(response.Header.Get("Retry-After"))}
	answer.body, _ = io.ReadAll(io.LimitReader(response.Body, maxReply)) // the status stands, even if the body breaks off
	return answer, answer.failure()
}

// rejections are the statuses that may be about the content. A web application firewall answers 403 or 406 to a quoted log line.
var rejections = []int{
	http.StatusBadRequest, http.StatusForbidden, http.StatusNotAcceptable, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity,
}

// failure goes by the status alone. A channel corrects the verdict from the body, where its service gives a reason.
func (r reply) failure() error {
	problem := &failure{retryAfter: r.retryAfter, reason: fmt.Sprintf("it answered %d %s", r.status, r.body)}
	switch {
	case r.status/100 == 2:
		return nil
	case r.status/100 == 3:
		problem.verdict, problem.reason = refused, fmt.Sprintf("it redirects (%d); give the final address", r.status)
	case r.status >= 500, r.status == http.StatusTooManyRequests, r.status == http.StatusRequestTimeout:
	case slices.Contains(rejections, r.status):
		problem.verdict = rejected
	default:
		problem.verdict = refused
	}
	return problem
}

// mentions reports whether the body holds one of the phrases, which must be in lower case.
func (r reply) mentions(phrases ...string) bool {
	body := strings.ToLower(string(r.body))
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(body, phrase) })
}

// into reads what it can of a JSON reply. A proxy's error page leaves the zero value.
func (r reply) into(value any) { _ = json.Unmarshal(r.body, value) }

func retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return seconds(time.Until(date).Seconds())
	}
	count, _ := strconv.ParseFloat(header, 64)
	return seconds(count)
}

// seconds caps a Retry-After at a day, so that one mistake does not end a channel for good.
func seconds(count float64) time.Duration {
	if count > 0 {
		return time.Duration(min(count, day.Seconds()) * float64(time.Second))
	}
	return 0
}
