package diagnose

import (
	"context"
	"time"

	"hermes-sre/internal/host"
)

const (
	longestTrace = 2 * time.Second
	// Samples follow each other quickly at first, since most requests are over in milliseconds.
	firstSample, slowestSample = 2 * time.Millisecond, 200 * time.Millisecond
)

// repeat sends a probe once more, and calls look again and again while it is under way.
// It gives the request up once look reports that it has seen enough.
func (s *scene) repeat(request host.Probe, look func() (enough bool)) host.ProbeResult {
	request.Timeout = min(request.Timeout, longestTrace)
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	done := make(chan host.ProbeResult, 1)
	go func() { done <- s.Machine.Probe(ctx, request) }()
	// This paces real I/O, so it does not use the machine's clock.
	for wait := firstSample; ; wait = min(2*wait, slowestSample) {
		select {
		case result := <-done:
			return result
		case <-time.After(wait):
		}
		if look() {
			cancel()
			return <-done
		}
	}
}

// During is Repeat for a fault that shows only while a request is under way.
// It calls look again and again meanwhile, until that reports that it has seen enough.
func (v *Server) During(look func() (enough bool)) {
	if v.at.trace == nil || v.at.trace.passive {
		for n := 0; n < 10 && v.scene.Pause(slowestSample) && !look(); n++ {
		}
	} else if !look() {
		v.scene.repeat(v.at.trace.Request, look)
	}
}
