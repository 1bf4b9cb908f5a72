// Package wake tells a goroutine that there is work for it.
package wake

// Signal holds at most one call, so those that come while its receiver is busy count as one.
type Signal chan struct{}

// New returns a signal that has not been sent.
func New() Signal { return make(Signal, 1) }

// Send never waits.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}
