package diagnose

import (
	"cmp"
	"fmt"
	"time"

	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
)

const (
	// A queue is harmless in front of workers that finish their requests within quickRequest.
	quickRequest = 300 * time.Millisecond
	// A reload, or a burst of requests, is over before longestBurst.
	longestBurst = 10 * time.Second
)

// fullPools holds the inodes of the listeners that were reported at the last look.
type fullPools map[uint64]bool

// PoolTroubles is the health check of a program that has Workers. It reports each pool for which connections wait.
func PoolTroubles(server *Server) (troubles []Trouble, err error) {
	server.Measure(BusyWorkers, server.busiestPool)
	pools, err := server.pools(hasQueue)
	reported := Memory[fullPools](server)
	before := *reported
	*reported = fullPools{}
	for _, p := range pools {
		if !p.isBackedUp() && (!before[p.listener.Inode] || server.Workers.EventLoop) {
			continue
		}
		(*reported)[p.listener.Inode] = true
		waiting := human.Count(p.listener.Queued, "connection")
		text := fmt.Sprintf("%s has no worker free (%s), with %s waiting", p.label(), p.limit(), waiting)
		if server.Workers.EventLoop {
			text = fmt.Sprintf("%s accepts no connection on %s, with %s waiting", p.label(), p.address(), waiting)
		}
		troubles = append(troubles, Trouble{
			Name: "pool " + cmp.Or(p.name, string(p.address())), Text: text, Lasting: longestBurst, Remedy: server.Workers.IfBusy, Pool: p.address(),
		})
	}
	return troubles, err
}

// BusyWorkers is the gauge of every program that has Workers.
var BusyWorkers = Gauge{
	Name: "busy workers", Precedes: cause.Table{cause.WorkersBusy, cause.WorkersStuck, cause.WaitingOnDependency},
	Threshold: 90, Lasting: LongestPeak, Sign: "{} of its workers stay busy",
}

// busiestPool counts a worker as busy for each connection that its pool has accepted.
func (v *Server) busiestPool() (highest float64, text string) {
	if v.Workers.EventLoop {
		return 0, ""
	}
	pools, _ := v.pools(isListener) // PoolTroubles reports sockets that cannot be read.
	limits := map[string]Setting{}
	if v.at.to.kind == unitNode {
		limits = v.settingBySection(v.Workers.Setting)
	}
	for _, p := range pools {
		// A server starts further workers on demand, up to its setting.
		most := max(p.size(), int(numberIn(limits[p.name].Value)))
		busy := min(len(p.sample().accepted), most)
		if percent := 100 * float64(busy) / float64(most); percent >= highest {
			highest = percent
			text = fmt.Sprintf("%s has %d of its %s busy (%s)", p.label(), busy, human.Count(most, "worker"), v.Workers.Setting)
		}
	}
	return highest, text
}

// isBackedUp reports whether connections wait for longer than a moment.
func (p pool) isBackedUp() bool {
	const samples, longQueue = 3, 20 // for each worker
	first := p.sample()
	last := first
	for range samples {
		p.server.Pause(quickRequest / samples)
		last = p.sample()
		if last.queued == 0 {
			return false
		}
	}
	if p.server.Workers.EventLoop {
		return !last.movedOn(first)
	}
	kept := last.keptFrom(first)
	return kept > 0 && 3*kept >= len(p.workers) || len(last.accepted) > 0 && last.queued >= longQueue*len(p.workers)
}

// PoolState gives a line on each pool of a program that has Workers.
func PoolState(server *Server) (lines []string) {
	pools, err := server.pools(isListener)
	server.Saw("sockets", err)
	for _, p := range pools {
		lines = append(lines, p.state())
	}
	return lines
}
