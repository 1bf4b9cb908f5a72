package jvm

import (
	"fmt"
	"time"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
)

// A JVM thrashes when its heap is this full, and it spends this share of a window on collecting, both in percent.
const (
	fullHeap       = 85
	thrashingShare = 50
	window         = time.Second
)

// thrashing describes a JVM that does little but collect garbage, or returns "". It takes time only if the heap is full.
func thrashing(server *diagnose.Server) string {
	before, began := readCounters(server), server.Now()
	if before.tenured().Percent() < fullHeap {
		return ""
	}
	server.Pause(window)
	after := readCounters(server)
	spentBefore, wasCollecting := before.collecting()
	spentAfter, isCollecting := after.collecting()
	share := min(100*(spentAfter-spentBefore).Seconds()/server.Now().Sub(began).Seconds(), 100)
	// One collection of a large heap may outlast the window.
	if wasCollecting && isCollecting && spentAfter == spentBefore {
		share = 100
	}
	heap := after.tenured()
	if share < thrashingShare || heap.Percent() < fullHeap {
		return ""
	}
	return fmt.Sprintf("%s is running out of heap: it spends %.0f%% of its time on garbage collection (GC), "+
		"and its old generation stays %.0f%% full (%s)", server.Label, share, heap.Percent(), human.Bytes(heap.Limit))
}

func health(server *diagnose.Server) ([]diagnose.Trouble, error) {
	measureHeap(server)
	text := thrashing(server)
	if text == "" {
		return nil, nil
	}
	return []diagnose.Trouble{{
		Name: "garbage collection", Text: text, Lasting: 10 * time.Second, Cause: cause.RuntimeExhausted, Remedy: findTheLeak,
	}}, nil
}

// explain blames the collector for a client that waits. Such a JVM may never get as far as an OutOfMemoryError.
func explain(server *diagnose.Server) *diagnose.Fault {
	if !server.Client.Waits {
		return nil
	}
	text := thrashing(server)
	if text == "" {
		return nil
	}
	return &diagnose.Fault{
		Kind: cause.RuntimeExhausted, Confidence: incident.High, Summary: text, Remedy: findTheLeak, Plan: server.RestartOnce(),
		Evidence: []diagnose.Evidence{{Source: "JVM counters", Text: text}},
	}
}

func inspect(server *diagnose.Server) []string {
	figures := readCounters(server)
	if len(figures) == 0 {
		return nil
	}
	heap := figures.tenured()
	spent, _ := figures.collecting()
	return []string{fmt.Sprintf("JVM: old generation %s of %s, metaspace %s, %s, %s in garbage collection since its start",
		human.Bytes(heap.Used), human.Bytes(heap.Limit), human.Bytes(figures["sun.gc.metaspace.used"]),
		human.Count(int(figures["java.threads.live"]), "thread"), human.Duration(spent))}
}
