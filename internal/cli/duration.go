package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// span is a flag for a length of time. It also takes days, which Go's own does not.
type span time.Duration

func (s *span) Set(text string) error {
	length, err := time.ParseDuration(text)
	if number, isDays := strings.CutSuffix(text, "d"); isDays {
		var days float64
		if days, err = strconv.ParseFloat(number, 64); days <= 36_500 {
			length = time.Duration(days * float64(24*time.Hour))
		}
	}
	if err != nil || length <= 0 {
		return errors.New("give a length of time, such as 30m, 2h or 7d")
	}
	*s = span(length)
	return nil
}

func (s *span) String() string {
	if *s == 0 {
		return ""
	}
	return time.Duration(*s).String()
}

func (*span) Type() string { return "duration" }

func (s *span) seconds() float64 { return time.Duration(*s).Seconds() }
