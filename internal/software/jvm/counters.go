package jvm

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/program"
	"hermes-sre/internal/phase/diagnose"
)

const (
	maxCountersBytes = 1 << 20
	maxTmpEntries    = 5000
)

// counters are the figures that HotSpot keeps in a file for jstat. Reading them asks nothing of the JVM, which may be stuck.
type counters map[string]int64

// countersFile is where a JVM's counters were found.
type countersFile string

// readCounters returns nil for a JVM that keeps none, as with -XX:-UsePerfData.
func readCounters(server *diagnose.Server) counters {
	files, known := server.Local().Files(), diagnose.Memory[countersFile](server)
	if *known == "" {
		*known = findCounters(files, program.InnerPID(server.Survey().Observer(), server.Processes[0]))
	}
	if *known == "" {
		return nil
	}
	data, _, _ := host.ReadStart(files, string(*known), maxCountersBytes) // What cannot be read parses as nothing.
	return parseCounters(data)
}

func findCounters(files host.Files, pid int) countersFile {
	seen := 0
	for entry, err := range files.Entries("/tmp") {
		seen++
		if err != nil || seen > maxTmpEntries {
			break
		}
		if !strings.HasPrefix(path.Base(entry.Path), "hsperfdata_") {
			continue
		}
		if file, err := files.Stat(path.Join(entry.Path, strconv.Itoa(pid))); err == nil && file.Kind == host.Regular {
			return countersFile(file.Path)
		}
	}
	return ""
}

// parseCounters reads the 64-bit numbers. A header of 32 bytes says where the entries begin, and each entry gives its own length.
func parseCounters(data []byte) counters {
	const header, entryHeader, long = 32, 20, 'J'
	if len(data) < header || !bytes.HasPrefix(data, []byte{0xca, 0xfe, 0xc0, 0xc0}) {
		return nil
	}
	var order binary.ByteOrder = binary.BigEndian
	if data[4] == 1 {
		order = binary.LittleEndian
	}
	found := counters{}
	for rest := data[min(int(order.Uint32(data[24:])), len(data)):]; len(rest) >= entryHeader; {
		length, nameAt, valueAt := int(order.Uint32(rest)), int(order.Uint32(rest[4:])), int(order.Uint32(rest[16:]))
		if length < entryHeader || length > len(rest) || nameAt > length {
			break
		}
		if rest[12] == long && valueAt+8 <= length {
			name, _, _ := bytes.Cut(rest[nameAt:length], []byte{0})
			found[string(name)] = int64(order.Uint64(rest[valueAt:]))
		}
		rest = rest[length:]
	}
	return found
}

// tenured is the part of the heap that holds what outlives a collection.
func (c counters) tenured() host.Usage {
	const space = "sun.gc.generation.1.space.0."
	return host.Usage{Used: uint64(c[space+"used"]), Limit: uint64(c[space+"maxCapacity"])}
}

// collecting returns the time spent in collections that have ended, and whether one is under way.
func (c counters) collecting() (spent time.Duration, now bool) {
	const collectors = 3
	for n := range collectors {
		prefix := fmt.Sprintf("sun.gc.collector.%d.", n)
		spent += time.Duration(float64(c[prefix+"time"]) / float64(max(c["sun.os.hrt.frequency"], 1)) * float64(time.Second))
		now = now || c[prefix+"lastEntryTime"] > c[prefix+"lastExitTime"]
	}
	return spent, now
}
