package redis

import (
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/host"
)

// info is the state of a server. Its counters run from the server's start.
type info struct {
	// memory is what counts against maxmemory, which leaves out the buffers of replicas and of the append-only file.
	memory  host.Usage
	policy  string
	evicted uint64
	// errors counts the replies with each error code, such as OOM. Servers before 6.2 do not count them.
	errors     map[string]uint64
	saveFailed bool
	replica    bool
	keys       map[int]uint64 // by database
	// fields holds every field as it was sent.
	fields map[string]string
}

func (i info) number(field string) uint64 { return firstNumber(i.fields[field]) }

func (i info) seconds(field string) time.Duration {
	return time.Duration(i.number(field)) * time.Second
}

func (i info) allKeys() (total uint64) {
	for _, count := range i.keys {
		total += count
	}
	return total
}

// parseInfo reads the reply to INFO, whose fields are named alike in Redis and in Valkey.
func parseInfo(text string) info {
	state := info{keys: map[int]uint64{}, errors: map[string]uint64{}, fields: map[string]string{}}
	var notCounted uint64
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		state.fields[name] = value
		if code, ok := strings.CutPrefix(name, "errorstat_"); ok {
			state.errors[code] = firstNumber(value)
		}
		switch name {
		case "used_memory":
			state.memory.Used = firstNumber(value)
		case "mem_not_counted_for_evict":
			notCounted = firstNumber(value)
		case "maxmemory":
			state.memory.Limit = firstNumber(value)
		case "maxmemory_policy":
			state.policy = value
		case "evicted_keys":
			state.evicted = firstNumber(value)
		case "rdb_last_bgsave_status", "aof_last_write_status":
			state.saveFailed = state.saveFailed || value != "ok"
		case "role":
			state.replica = value != "master"
		default:
			if database, err := strconv.ParseUint(strings.TrimPrefix(name, "db"), 10, 31); err == nil && strings.HasPrefix(name, "db") {
				state.keys[int(database)] = firstNumber(value)
			}
		}
	}
	state.memory.Used -= min(notCounted, state.memory.Used)
	return state
}

// firstNumber reads "12", and "keys=12,expires=0".
func firstNumber(value string) uint64 {
	value, _, _ = strings.Cut(value, ",")
	number, _ := strconv.ParseUint(value[strings.IndexByte(value, '=')+1:], 10, 64) // A figure that is missing is zero.
	return number
}
