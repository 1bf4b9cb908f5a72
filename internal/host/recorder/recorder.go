// Package recorder is the flight recorder: recent samples of the host, its units and its top processes.
package recorder

import (
	"slices"
	"sync"
	"time"

	"hermes-sre/internal/host"
)

// Capacity is how many samples stay in memory: 90 minutes at the default poll interval.
const Capacity = 360

// Owners and processes are most of a sample's size. Beyond detailedFor, only one sample in each detailEvery keeps them.
const detailedFor, detailEvery = 10 * time.Minute, time.Minute

// Sample is the machine at one moment.
type Sample struct {
	At     time.Time `json:"at"`
	BootID string    `json:"boot_id,omitempty"`
	// A figure that could not be read is nil.
	CPU    *float64           `json:"cpu_percent,omitempty"`
	Load   *float64           `json:"load,omitempty"`
	Memory *Memory            `json:"memory,omitempty"`
	Disks  map[string]DiskUse `json:"disks,omitempty"`
	// Owners and Processes hold the largest and the busiest, and are nil when the process table was not read.
	// An owner is a unit, or all the processes of one name outside any unit.
	Owners    map[string]Use `json:"owners,omitempty"`
	Processes map[string]Use `json:"processes,omitempty"`
	// FailingProbes lets a later diagnosis tell when a probe last passed.
	FailingProbes []string `json:"failing_probes,omitempty"`
}

// Memory is the host's memory, in bytes.
type Memory struct {
	Used     uint64 `json:"used"`
	Limit    uint64 `json:"limit"`
	Shared   uint64 `json:"shared"`
	Kernel   uint64 `json:"kernel"`
	OOMKills uint64 `json:"oom_kills"`
}

// DiskUse is one file system, in bytes.
type DiskUse struct {
	Used  uint64 `json:"used"`
	Limit uint64 `json:"limit"`
}

// Use is what a process or an owner takes.
type Use struct {
	Memory    uint64  `json:"memory"`
	CPU       float64 `json:"cpu_percent,omitempty"` // of one core
	Processes int     `json:"processes,omitempty"`
	// StartTicks is that of the oldest process. It tells one run from the next.
	StartTicks uint64 `json:"start_ticks"`
}

// OwnerOf names the owner that a process is counted under.
func OwnerOf(process host.Process) string {
	if process.Unit != "" {
		return process.Unit
	}
	if process.Container != "" {
		return "container " + process.Container
	}
	return process.Name
}

// Recorder keeps the newest samples. The zero value is ready, and safe for concurrent use.
type Recorder struct {
	mu      sync.Mutex
	samples Series
}

// Add forgets the oldest sample when the recorder is full, and samples from the future after the clock was set back.
func (r *Recorder) Add(sample Sample) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.samples = slices.DeleteFunc(r.samples, func(s Sample) bool { return s.At.After(sample.At) })
	if len(r.samples) == Capacity {
		r.samples = slices.Delete(r.samples, 0, 1)
	}
	r.samples = append(r.samples, sample)
	r.thinBefore(sample.At.Add(-detailedFor))
}

func (r *Recorder) thinBefore(t time.Time) {
	var keptAt time.Time
	for n := 0; r.samples[n].At.Before(t); n++ {
		sample := &r.samples[n]
		if sample.At.Sub(keptAt) < detailEvery {
			sample.Owners, sample.Processes = nil, nil
		} else if sample.Owners != nil {
			keptAt = sample.At
		}
	}
}

// After continues older samples, such as those on disk, with the ones in memory.
// It leaves out those that were stored before the clock was set back, and now lie in the future.
func (r *Recorder) After(older Series) Series {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := slices.Concat(older, r.samples)
	if len(r.samples) > 0 {
		newest := r.samples[len(r.samples)-1].At
		all = slices.DeleteFunc(all, func(s Sample) bool { return s.At.After(newest) })
	}
	slices.SortStableFunc(all, func(a, b Sample) int { return a.At.Compare(b.At) })
	return slices.CompactFunc(all, func(a, b Sample) bool { return a.At.Equal(b.At) })
}
