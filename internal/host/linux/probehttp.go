//go:build linux

package linux

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
)

const (
	maxProbeBody = 64 << 10
	// maxSearchedBody applies to a probe that looks for a text, and to a trial.
	maxSearchedBody = 1 << 20
	maxProbeReply   = 2 << 20 // headers and framing included
)

// streamTypes begin the content types whose body is not meant to end.
var streamTypes = []string{
	"text/event-stream", "application/x-ndjson", "application/stream+json", "application/json-seq", "multipart/x-mixed-replace", "audio/", "video/",
}

// exchange sends one request and judges the answer. For a redirect that should be followed, it sets a.next.
func (a *probeAttempt) exchange(conn net.Conn, to hop) (host.ProbeFailure, error) {
	request := a.newRequest(to)
	if err := request.Write(conn); err != nil {
		return replyFailure(err), err
	}
	reader := bufio.NewReader(io.LimitReader(conn, maxProbeReply))
	response, err := readFinalResponse(reader, request) //nolint:bodyclose // the connection is closed instead
	if err != nil {
		return replyFailure(err), withoutQuotedReply(err)
	}
	a.result.Status = response.StatusCode
	if a.Trial {
		return a.measure(response)
	}
	if a.Status != response.StatusCode {
		a.cookies.SetCookies(to.target, response.Cookies())
		a.next = a.redirectOf(response, to)
	}
	if err := a.JudgeStatus(response.StatusCode, a.result.Redirects); err != nil && a.next == nil {
		return host.BadStatus, err
	}
	if a.next == nil && a.ExpectBody == "" && isStream(response) {
		a.streamBegan = time.Now()
		return "", nil
	}
	body, err := a.readBody(response)
	if err != nil {
		return replyFailure(err), fmt.Errorf("read the body: %w", withoutQuotedReply(err))
	}
	if a.next != nil {
		return "", nil
	}
	a.result.HasContent = !host.IsBlank(body)
	return a.JudgeBody(response.StatusCode, body)
}

// measure takes the answer to a trial as it comes, be it an error or a redirect.
func (a *probeAttempt) measure(response *http.Response) (host.ProbeFailure, error) {
	body, err := a.readBody(response)
	a.result.Size, a.result.HasContent = max(int64(len(body)), response.ContentLength), !host.IsBlank(body)
	a.result.Partial = response.ContentLength < 0 && (len(body) == maxSearchedBody || !a.streamBegan.IsZero())
	if err := a.JudgeStatus(response.StatusCode, 0); err != nil {
		return host.BadStatus, err
	}
	if err != nil {
		return replyFailure(err), fmt.Errorf("read the body: %w", withoutQuotedReply(err))
	}
	if response.StatusCode/100 == 3 {
		a.result.Location = response.Header.Get("Location")
		return "", nil
	}
	return a.JudgeBody(response.StatusCode, body)
}

func (a *probeAttempt) newRequest(to hop) *http.Request {
	request := &http.Request{Method: http.MethodGet, URL: to.target, Close: true, Header: http.Header{"Accept": {"*/*"}}}
	if user := to.target.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	if to.trusted {
		for name, value := range a.Headers {
			request.Header.Set(name, value)
		}
	}
	request.Header.Set("User-Agent", strings.TrimSpace(request.UserAgent()+" "+host.ProbeAgent))
	request.Header.Del("Accept-Encoding") // a compressed body could not be searched
	for _, cookie := range a.cookies.Cookies(to.target) {
		request.AddCookie(cookie)
	}
	return request
}

// redirectOf returns where a response leads, if that is on the same host. Credentials never go from HTTPS to HTTP.
// The probe's headers go to no other port either, except on the way to HTTPS.
func (a *probeAttempt) redirectOf(response *http.Response, from hop) *hop {
	to, err := response.Location()
	if err != nil || response.StatusCode/100 != 3 || !strings.EqualFold(to.Hostname(), from.target.Hostname()) {
		return nil
	}
	_, fromAddress, _ := parseTarget(from.target.String())
	_, toAddress, err := parseTarget(to.String())
	if err != nil || to.Scheme == "tcp" {
		return nil
	}
	// The name is never looked up, since the probe's URL says where the site is.
	next := &hop{target: to, address: from.address}
	if !strings.EqualFold(toAddress, fromAddress) {
		machine, _, _ := net.SplitHostPort(from.address)
		_, port, _ := net.SplitHostPort(toAddress)
		next.address = net.JoinHostPort(machine, port)
	}
	samePort := next.address == from.address
	// One port cannot speak both protocols. An application says this when a proxy in front of it ends TLS.
	behindProxy := samePort && to.Scheme != from.target.Scheme
	if behindProxy || (a.StaysOnPort && !samePort) {
		return nil
	}
	to.User = nil
	if from.target.Scheme == "http" || to.Scheme == "https" {
		to.User = from.target.User
	}
	next.trusted = from.trusted && (samePort || (from.target.Scheme == "http" && to.Scheme == "https"))
	return next
}

func isStream(response *http.Response) bool {
	contentType := strings.ToLower(response.Header.Get("Content-Type"))
	return slices.ContainsFunc(streamTypes, func(prefix string) bool { return strings.HasPrefix(contentType, prefix) })
}

// readBody returns the start of a body. It fails for one that stalls or is cut short, and not for a stream that goes on.
func (a *probeAttempt) readBody(response *http.Response) ([]byte, error) {
	limit := int64(maxProbeBody)
	if a.ExpectBody+a.RejectBody != "" || a.Trial {
		limit = maxSearchedBody
	}
	var body []byte
	var lastData time.Time
	began, reader, chunk := time.Now(), io.LimitReader(response.Body, limit), make([]byte, 8<<10)
	for reads := 0; ; {
		n, err := reader.Read(chunk)
		if n > 0 {
			body, reads, lastData = append(body, chunk[:n]...), reads+1, time.Now()
		}
		stillFlows := response.ContentLength < 0 && reads > 1 && time.Since(lastData) < a.timeout()/2
		switch {
		case errors.Is(err, io.EOF):
			return body, nil
		case isStream(response) && bytes.Contains(body, []byte(a.ExpectBody)), timedOut(err) && (stillFlows || isStream(response)):
			a.streamBegan = began
			return body, nil
		case err != nil:
			return nil, err
		}
	}
}

// readFinalResponse passes over interim responses. The body is left unclosed, as closing would read all of it.
func readFinalResponse(reader *bufio.Reader, request *http.Request) (*http.Response, error) {
	for {
		response, err := http.ReadResponse(reader, request)
		if err != nil || response.StatusCode >= http.StatusOK || response.StatusCode == http.StatusSwitchingProtocols {
			return response, err
		}
	}
}

// withoutQuotedReply drops the bytes that net/http quotes: a server may echo the request, secrets and all.
func withoutQuotedReply(err error) error {
	text, _, _ := strings.Cut(err.Error(), `"`)
	return errors.New(strings.TrimRight(text, ": "))
}
