package redis

import (
	"fmt"
	"strconv"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
)

const inConfig = "Set `{name} {value}` in {file}, and with `CONFIG SET` for the running server"

var remedies = []diagnose.Remedy{{
	Prevents: cause.Table{CacheFull}, Name: "maxmemory", Value: "1gb", Raise: true, Read: readLimitOrPolicy,
	Change: inConfig + ". If it is only a cache, set `maxmemory-policy allkeys-lru` instead.",
}, {
	Prevents: cause.Table{CacheEvicting}, Name: "maxmemory", Value: "1gb", Raise: true, Read: readLimit,
	Change: inConfig + ", if the machine has that much to spare.",
}, {
	Prevents: cause.Table{cause.MemoryLeak, cause.MemoryLarge, cause.OOMKilled}, Name: "maxmemory", Value: "1gb", Read: readLimit,
	Change: inConfig + ". Choose at most half of the memory that it may use, since a save can take as much again.",
}, {
	Prevents: cause.Table{ClientLimit}, Name: "timeout", Value: "300", Read: diagnose.InConfig,
	Change: inConfig + ", so that it closes connections that were left open.",
}}

func readLimit(server *diagnose.Server, name string) (diagnose.Setting, error) {
	setting, _, err := readMemory(server, name)
	return setting, err
}

func readLimitOrPolicy(server *diagnose.Server, name string) (diagnose.Setting, error) {
	setting, policy, err := readMemory(server, name)
	setting.Moot = strings.HasPrefix(policy, "allkeys-") || setting.Unlimited
	return setting, err
}

// readMemory asks the server for maxmemory and its policy, and the config for the file.
func readMemory(server *diagnose.Server, name string) (setting diagnose.Setting, policy string, err error) {
	setting, _ = diagnose.InConfig(server, name) // In a container, the file goes unnamed.
	got := newLook(server).read(false)
	setting.Value, setting.Unlimited = strconv.FormatUint(got.info.memory.Limit, 10), got.info.memory.Limit == 0
	return setting, got.info.policy, got.err
}

var (
	memoryGauge = diagnose.Gauge{
		Name: "maxmemory in use", Precedes: cause.Table{CacheFull, CacheEvicting}, Threshold: nearlyFull, Sign: "it uses {} of maxmemory",
	}
	clientGauge = diagnose.Gauge{
		Name: "maxclients in use", Precedes: cause.Table{ClientLimit}, Threshold: nearlyFull, Lasting: diagnose.LongestPeak,
		Sign: "its clients reach {} of maxclients",
	}
)

func (l *look) measure() {
	l.Measure(memoryGauge, func() (float64, string) {
		memory := l.info.memory
		return memory.Percent(), fmt.Sprintf("%s uses %.0f%% of its maxmemory of %s", l.Label, memory.Percent(), human.Bytes(memory.Limit))
	})
	l.Measure(clientGauge, func() (float64, string) {
		return host.Percent(l.info.number("connected_clients"), l.info.number("maxclients")), l.clientCount()
	})
}

func (l *look) clientCount() string {
	return fmt.Sprintf("%s has %d of at most %d clients", l.Label, l.info.number("connected_clients"), l.info.number("maxclients"))
}
