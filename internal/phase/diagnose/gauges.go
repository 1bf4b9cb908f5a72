package diagnose

import (
	"cmp"
	"context"
	"strings"
	"time"

	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/detect"
)

// Gauge is a figure of a server that rises before some kinds of fault. It is read only once such a fault has taught a warning.
type Gauge struct {
	// Name is unique among all gauges and troubles. It is stored with the warning, so it must not change once it is released.
	Name     string
	Precedes cause.Table
	// Threshold is the percentage at which the fault begins, and the warning is set below it.
	// A gauge with no limit of its own has none, and warns at 100.
	Threshold float64
	// Sign completes "A warning opens when" in a skill. "{}" stands for the level.
	Sign string
	// Lasting is how long it must stay at the level.
	Lasting time.Duration
}

// LongestPeak is the Lasting of a gauge that follows the load.
const LongestPeak = longestBurst

// Measure reads a gauge, during a health check, if a warning was learned for it on this server.
// read gives the percentage and a sentence that names the server, or no sentence if there is nothing to measure.
func (v *Server) Measure(gauge Gauge, read func() (percent float64, text string)) {
	// An open warning ends only well below its level, so that a figure that wavers opens one incident.
	const margin = 5
	level, wanted := v.scene.Poll.Levels[v.owner.Subject(gauge.Name)]
	if !wanted {
		return
	}
	if v.IsOpen(gauge.Name) {
		level -= margin
	}
	if percent, text := read(); text != "" && percent >= level {
		v.rising = append(v.rising, Trouble{Name: gauge.Name, Text: text, Lasting: gauge.Lasting, Early: true, Percent: percent})
	}
}

// ReadGauges returns the percentage of each of the gauges that the servers of an owner have, by its name.
func ReadGauges(ctx context.Context, in Input, owner detect.Owner, gauges []Gauge) map[string]float64 {
	in.Poll.Levels = map[string]float64{}
	for _, gauge := range gauges {
		in.Poll.Levels[owner.Subject(gauge.Name)] = 0
	}
	readings := map[string]float64{}
	for server, explainer := range newScene(ctx, in).serversAt(visit{edge: edge{to: nodeOf(owner)}}) {
		if explainer.Health == nil {
			continue
		}
		server.owner = owner
		_, _ = explainer.Health(server) // A server that cannot be asked measures nothing.
		for _, reading := range server.rising {
			readings[reading.Name] = max(readings[reading.Name], reading.Percent)
		}
	}
	return readings
}

// OwnerAtFault reports false if the thing at fault is neither a unit nor a container.
func OwnerAtFault(finding incident.Finding) (detect.Owner, bool) {
	switch root := nodeAtFault(finding); root.kind {
	case unitNode:
		return detect.Owner{Unit: root.id}, true
	case containerNode:
		return detect.Owner{Container: root.id}, true
	}
	return detect.Owner{}, false
}

// nodeAtFault looks through an address to the server behind it.
func nodeAtFault(finding incident.Finding) node {
	kind, id, _ := strings.Cut(cmp.Or(finding.Server, finding.Root), ":")
	return node{nodeKind(kind), id}
}
