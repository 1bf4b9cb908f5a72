package redis

import (
	"fmt"
	"time"

	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
)

const slowEntriesShown = 3

func inspect(server *diagnose.Server) []string {
	l := newLook(server)
	l.reading = l.read(true)
	if !l.Saw(l.Name+" at "+string(l.Address), l.blindness()) {
		return nil
	}
	if l.err != nil {
		return append([]string{"it answers: " + l.err.Error()}, l.clientLines()...)
	}
	state := l.info
	lines := []string{state.identity(), state.memoryLine(), state.savingLine()}
	if len(state.errors) > 0 {
		lines = append(lines, state.errorsLine())
	}
	if state.number("loading") > 0 {
		lines = append(lines, "loading: "+state.progress())
	}
	lines = append(lines, fmt.Sprintf("clients: %d of at most %d, %d blocked, %d refused so far",
		state.number("connected_clients"), state.number("maxclients"), state.number("blocked_clients"), state.number("rejected_connections")))
	lines = append(lines, l.clientLines()...)
	for _, replica := range state.replicas() {
		lines = append(lines, fmt.Sprintf("replica %s: %s, %s behind", replica.address, replica.state, human.Duration(replica.lag)))
	}
	for _, entry := range l.slow[:min(len(l.slow), slowEntriesShown)] {
		lines = append(lines, fmt.Sprintf("slow command: %s from %s took %s, at %s",
			entry.command, entry.address, human.Duration(entry.took), human.Clock(entry.ended, l.Now())))
	}
	return lines
}

func (l *look) clientLines() []string {
	holders, _ := l.holders()
	var held []string
	for _, each := range holders {
		held = append(held, fmt.Sprintf("%s %d", each.name, each.connections))
	}
	if len(held) == 0 {
		return nil
	}
	return []string{"connections by client: " + human.List(held, 5)}
}

func (i info) identity() string {
	name := "Redis " + i.fields["redis_version"]
	if version, ok := i.fields["valkey_version"]; ok {
		name = "Valkey " + version
	}
	if i.replica {
		return fmt.Sprintf("%s, a replica of %s, whose link is %s", name, i.primary(), i.fields["master_link_status"])
	}
	return name + ", a primary"
}

func (i info) memoryLine() string {
	line := fmt.Sprintf("memory: %s in %s", human.Bytes(i.memory.Used), human.Count(i.allKeys(), "key"))
	if i.memory.Limit == 0 {
		return line + ", with no maxmemory"
	}
	return fmt.Sprintf("%s, of a maxmemory of %s, policy %s, %d evicted", line, human.Bytes(i.memory.Limit), i.policy, i.evicted)
}

func (i info) errorsLine() string {
	var counts []string
	for _, code := range human.LargestFirst(i.errors) {
		counts = append(counts, fmt.Sprintf("%s %d", code, i.errors[code]))
	}
	return "error replies so far: " + human.List(counts, 8)
}

func (i info) savingLine() string {
	result := "ok"
	if i.saveFailed {
		result = "failing"
	}
	return fmt.Sprintf("saving: %s, with %s since %s", result,
		human.Count(i.number("rdb_changes_since_last_save"), "change"), human.Stamp(time.Unix(int64(i.number("rdb_last_save_time")), 0)))
}
