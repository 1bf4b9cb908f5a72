package rabbitmq

import (
	"fmt"
	"slices"
	"strconv"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

// Alarm is a broker that protects itself.
var Alarm = cause.Kind{
	Name:    "broker_alarm",
	Meaning: "RabbitMQ blocks publishers, because its free disk space or its memory has reached its own limit.",
	Never:   "A restart; lowering the limit; purging a queue",
	Tell:    "Publishers hang while consumers work, and the broker shows an alarm. A hung broker serves neither.",
	Call:    cause.InspectService,
}

// The resources that have an alarm.
const (
	disk   = "disk"
	memory = "memory"
)

var remedies = map[string]string{
	disk:   "Free space on the volume of its data directory, until more than disk_free_limit is left. The alarm then clears by itself.",
	memory: "Let consumers drain the long queues, or add memory. The alarm clears once it uses less than vm_memory_high_watermark.",
}

var (
	alarmLine = lazyregexp.New(`(disk|memory) resource limit alarm (set|cleared) on node '?([\w@.-]*\w)`)
	// figuresLine comes just before an alarm of the node itself.
	figuresLine = lazyregexp.New(`(?:insufficient\. Free bytes: |watermark set\. Memory used:)(\d+)(?:\. Limit: | allowed:)(\d+)`)
	eitherLine  = lazyregexp.AnyOf(alarmLine, figuresLine)
)

// alarm blocks the publishers of every node of a cluster. Its gauge is zero if it is another node's.
type alarm struct {
	resource, node string
	gauge
}

func (g gauge) describe(resource string) string {
	if resource == disk {
		return fmt.Sprintf("%s of disk is free, and disk_free_limit asks for %s", human.Bytes(g.value), human.Bytes(g.limit))
	}
	return fmt.Sprintf("it uses %s of memory, and vm_memory_high_watermark allows %s", human.Bytes(g.value), human.Bytes(g.limit))
}

func (a alarm) describe(server *diagnose.Server, queues []queue) string {
	// Fewer messages than this are not what takes the room.
	const longQueue = 100
	text := fmt.Sprintf("%s blocks publishers because of a %s alarm on node %s", server.Label, a.resource, a.node)
	if a.limit > 0 {
		text += ": " + a.gauge.describe(a.resource)
	}
	if len(queues) > 0 && queues[0].ready+queues[0].unacked >= longQueue {
		text += "; " + queues[0].String()
	}
	return text
}

// loggedAlarms returns those that the log has set and not cleared, and its last line about any.
func loggedAlarms(server *diagnose.Server) (active []alarm, last survey.Line) {
	var figures gauge
	for _, line := range server.Log(eitherLine) {
		if words := figuresLine.FindStringSubmatch(line.Text); words != nil {
			figures.value, _ = strconv.ParseUint(words[1], 10, 64)
			figures.limit, _ = strconv.ParseUint(words[2], 10, 64)
		}
		words := alarmLine.FindStringSubmatch(line.Text)
		if words == nil {
			continue
		}
		active = slices.DeleteFunc(active, func(a alarm) bool { return a.resource == words[1] && a.node == words[3] })
		if words[2] == "set" {
			active = append(active, alarm{words[1], words[3], figures})
		}
		figures, last = gauge{}, line
	}
	return active, last
}

// explain finds an alarm. The log stands in for a broker that cannot be asked.
func explain(server *diagnose.Server) *diagnose.Fault {
	if !server.Client.Waits && !server.Client.Certain {
		return nil
	}
	logged, last := loggedAlarms(server)
	read, err := readState(server)
	asked := server.Saw("rabbitmqctl", err)
	if !asked {
		read.alarms = logged
	}
	if len(read.alarms) == 0 {
		server.RuleOut("%s shows no alarm", server.Label)
		return nil
	}
	first := read.alarms[0]
	fault := &diagnose.Fault{Kind: Alarm, Confidence: incident.High, Summary: first.describe(server, read.queues), Remedy: remedies[first.resource]}
	if len(logged) > 0 {
		fault.Evidence = append(fault.Evidence, diagnose.EvidenceOf(last))
	}
	if asked {
		for _, a := range read.alarms {
			fault.Evidence = append(fault.Evidence, diagnose.Evidence{Source: "rabbitmqctl", Text: a.resource + " alarm on " + a.node})
		}
	}
	return fault
}
