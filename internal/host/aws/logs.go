package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"

	"hermes-sre/internal/host"
)

const (
	// A search that is not over after so many pages, or so many events beyond those wanted, starts again on a shorter span.
	mostPages, mostSpare = 10, 2000
	narrowing            = 12
	shortestSpan         = time.Second
)

type event struct {
	at           time.Time
	stream, text string
}

type search struct{ group, stream, pattern string }

// Log implements host.Cloud.
func (a *Account) Log(ctx context.Context, group, stream string, window host.LogWindow) ([]host.JournalEntry, error) {
	api, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	events, err := api.newestEvents(ctx, search{group: group, stream: stream}, window)
	if isNotFound(err) {
		return nil, fmt.Errorf("log %s %s: %w", group, stream, host.ErrNoSuchWorkload)
	}
	entries := make([]host.JournalEntry, len(events))
	for n, e := range events {
		// Lambda keeps a stack trace in one event by ending its lines with CR.
		entries[n] = host.LogLine(e.at, strings.ReplaceAll(e.text, "\r", "\n"))
	}
	return entries, brief(err)
}

// newestEvents works round a search that can only begin with the oldest event.
func (api *clients) newestEvents(ctx context.Context, s search, window host.LogWindow) ([]event, error) {
	now := time.Now()
	span := now.Sub(window.Since)
	if window.Since.IsZero() {
		span = 30 * 24 * time.Hour
	}
	for ; ; span /= narrowing {
		events, complete, err := api.eventsSince(ctx, s, now.Add(-span), window.Limit+mostSpare)
		switch {
		case err != nil:
			return nil, err
		case complete || (span < shortestSpan && len(events) > 0):
			slices.SortStableFunc(events, func(a, b event) int { return a.at.Compare(b.at) })
			return events[max(len(events)-window.Limit, 0):], nil
		case span < shortestSpan:
			return nil, errors.New("the search of " + s.group + " does not come to an end")
		}
	}
}

func (api *clients) eventsSince(ctx context.Context, s search, since time.Time, most int) (events []event, complete bool, err error) {
	query := &cloudwatchlogs.FilterLogEventsInput{LogGroupName: &s.group, StartTime: aws.Int64(since.UnixMilli())}
	if s.stream != "" {
		query.LogStreamNames = []string{s.stream}
	}
	if s.pattern != "" {
		query.FilterPattern = &s.pattern
	}
	for read := 0; !complete && read < mostPages && len(events) < most; read++ {
		page, err := api.filterLogEvents(ctx, query)
		if err != nil {
			return nil, false, err
		}
		complete = !follow(&query.NextToken, page.NextToken)
		for _, e := range page.Events {
			events = append(events, event{time.UnixMilli(aws.ToInt64(e.Timestamp)), aws.ToString(e.LogStreamName), aws.ToString(e.Message)})
		}
	}
	return events, complete, nil
}
