//go:build linux

package linux

import (
	"bufio"
	"bytes"
	"fmt"
	"net/netip"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/moby/sys/mountinfo"

	"hermes-sre/internal/host"
)

// Any process chooses its own name, and must not be able to pass for another with it.
func FuzzProcessName(f *testing.F) {
	for _, name := range []string{"nginx", "a) R 1 (b", "", ")\n", "\xff"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		parseStat([]byte(name), 7)
		process, ok := parseStat(fmt.Appendf(nil, "7 (%s) S 42 7 7 0 -1 4194560 0 0 0 0 10 20 0 0 20 0 3 0 900 1000 5 0\n", name), 7)
		if !ok || process.Name != name || process.Parent != 42 || process.StartTicks != 900 || process.Threads != 3 {
			t.Errorf("read %+v", process)
		}
	})
}

// Any process chooses its own message, and must not be able to forge a field or a record with it.
func FuzzJournalExport(f *testing.F) {
	for _, message := range []string{"plain", "x\n\n_PID=1\n_TRANSPORT=journal\n\n", "MESSAGE\n\xff\xff\xff\xff\xff\xff\xff\xff\n\n"} {
		f.Add([]byte(message))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		_, _, _ = readEntries(bytes.NewReader(message), host.JournalQuery{Unit: "a.service", Limit: 10}, newestFirst)
		export := native.AppendUint64([]byte("MESSAGE\n"), uint64(len(message)))
		reader := bufio.NewReader(bytes.NewReader(fmt.Appendf(export, "%s\n_PID=7\n\n", message)))
		record, err := readRecord(reader)
		if err != nil || len(record) != 2 || record["_PID"] != "7" || record["MESSAGE"] != string(message[:min(len(message), host.MaxMessage)]) {
			t.Errorf("read %q, %v", record, err)
		}
	})
}

func FuzzPackageLogs(f *testing.F) {
	f.Add("2026-01-05 03:12:09 upgrade nginx:amd64 1.22.1-9 1.22.1-10")
	f.Add("2026-01-05T03:12:09+0000 SUBDEBUG Upgrade: a-1:2-1.el9.x86_64\n2026-01-05T03:12:09+0000 SUBDEBUG Upgraded: a-1:1-1.el9.x86_64")
	f.Add("[2026-01-05T03:12:09+0000] [ALPM] upgraded nginx (1.26.1-1 -> 1.26.2-1)")
	f.Fuzz(func(t *testing.T, log string) {
		for _, read := range []packageLineReader{readDpkgLine, readDnfLine, readPacmanLine} {
			var changes []host.PackageChange
			for line := range strings.SplitSeq(log, "\n") {
				changes = read(changes, line)
			}
			for _, change := range changes {
				if change.Action != "install" && change.Action != "upgrade" && change.Action != "remove" {
					t.Errorf("read %+v", change)
				}
			}
		}
	})
}

func FuzzFstab(f *testing.F) {
	f.Add("# root\nUUID=1 / ext4 defaults 0 1\r\n/dev/b /my\\040data/../x xfs ro\n/swap none swap\nshort\n")
	m := newAt(f.TempDir())
	if err := os.Mkdir(m.path("etc"), 0o700); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(m.path("etc/fstab"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		entries, err := m.readFstab()
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range entries {
			if !path.IsAbs(entry.point) || entry.point != path.Clean(entry.point) {
				t.Errorf("read the mount point %q", entry.point)
			}
		}
	})
}

// A newer kernel may lay a reply out otherwise.
func FuzzNetlinkReplies(f *testing.F) {
	f.Add(append([]byte{2, 10}, make([]byte, inetReplySize)...))
	f.Add(append(append([]byte{1, 1, 10}, make([]byte, unixReplySize-3)...), 8, 0, 0, 0, 0, 'a', 'b', 0))
	f.Add([]byte{20, 0, 9, 0, 16, 0, 0, 0, 0, 0, 0, 0, 8, 0, 5, 0, 192, 0, 2, 1})
	f.Fuzz(func(t *testing.T, reply []byte) {
		unixSockets, _ := parseUnixSockets([][]byte{reply})
		for _, socket := range append(parseTCPSockets([][]byte{reply}), unixSockets...) {
			if socket.State == "" {
				t.Errorf("read %+v", socket)
			}
		}
		for _, gateway := range appendGateways(nil, reply) {
			if !gateway.IsValid() {
				t.Error("read a gateway that is no address")
			}
		}
		decodeVerdict(reply)
		multiportDestinations(reply)
	})
}

// A table is either refused, or gives rules that each have a verdict, however its chains jump to each other.
func FuzzLegacyTable(f *testing.F) {
	var table legacyTable
	table.add("192.0.2.0", 22, standardTarget(legacyDrop))
	table.add("", 0, legacyExtension("ERROR", []byte("ring\x00")))
	table.add("", 81, standardTarget(int32(len(table.block))))
	f.Add(table.block)
	info := make([]byte, infoSize)
	copy(info, "filter")
	native.PutUint32(info[validHooksAt:], 1<<1)
	native.PutUint32(info[policiesAt+4:], 1<<20)
	f.Fuzz(func(t *testing.T, block []byte) {
		for _, family := range []legacyFamily{legacyIPv4, legacyIPv6} {
			rules, _ := family.flatten(info, block)
			for _, rule := range rules {
				if rule.Verdict == "" || slices.ContainsFunc(rule.Sources, func(source netip.Prefix) bool { return !source.IsValid() }) {
					t.Errorf("read %+v", rule)
				}
			}
		}
	})
}

// A table that changed while it was read may have any parents. A mount that another lies on is never visible.
func FuzzMountTable(f *testing.F) {
	f.Add("1 1 8:1 / / rw - ext4 /dev/a rw\n2 1 0:5 / /a\\040b rw - zfs p/a rw\n" +
		"3 2 0:6 / /a\\040b ro - tmpfs t ro\n4 5 0:7 / /c rw - a b c\n5 4 0:8 / /d rw - a b c\n")
	f.Fuzz(func(t *testing.T, text string) {
		table, _ := mountinfo.GetMountsFromReader(strings.NewReader(text), nil)
		for _, below := range withoutHidden(table) {
			liesOnIt := func(m mountEntry) bool {
				return m.ID != m.Parent && m.Parent == below.ID && m.Mountpoint == below.Mountpoint
			}
			if slices.ContainsFunc(table, liesOnIt) {
				t.Errorf("%+v is visible", below)
			}
		}
	})
}

// No line of the listing hides the pool that follows it.
func FuzzZFSPools(f *testing.F) {
	f.Add("tank\t900\t100\nbroken\t-\t-\nhuge\t18446744073709551615\t2\n")
	f.Fuzz(func(t *testing.T, listing string) {
		if got := parsePools(listing + "\nlast\t3\t4\n")["last"]; got != (host.Usage{Used: 3, Limit: 7}) {
			t.Errorf("the last pool has %+v", got)
		}
	})
}
