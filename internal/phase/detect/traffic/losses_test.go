package traffic

import (
	"testing"
	"time"
)

func TestALongOutageIsCountedInBoundedMemoryWithoutEarlierFailures(t *testing.T) {
	const polls, interval = 100_000, 5 * time.Second
	onset := time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)
	losses := Losses{}.Add(onset.Add(-interval), 1_000_000)
	for n := range polls {
		losses = losses.Add(onset.Add(time.Duration(n)*interval), 1)
	}
	if got := losses.Since(onset); got > polls || got < polls*95/100 || len(losses) > mostLosses {
		t.Errorf("counted %d of %d, in %d entries", got, polls, len(losses))
	}
}
