package redis

import (
	"fmt"
	"io"
	"net"
	"os"
	"reflect"
	"strings"
	"testing"

	"hermes-sre/internal/host"
)

// The recording is of a server that has just refused a write.
func TestARealServersInfoIsRead(t *testing.T) {
	recorded, err := os.ReadFile("testdata/info-7.0.txt")
	if err != nil {
		t.Fatal(err)
	}
	text := strings.ReplaceAll(string(recorded), "\n", "\r\n")
	want := info{memory: host.Usage{Used: 991272, Limit: 921600}, policy: "noeviction", keys: map[int]uint64{0: 1, 3: 1}}
	got := parseInfo(text)
	if got.errors["OOM"] != 1 || got.number("maxclients") == 0 {
		t.Errorf("got the errors %v and the fields %v", got.errors, got.fields)
	}
	got.errors, got.fields = nil, nil
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	withReplicas := parseInfo(strings.Replace(text, "mem_not_counted_for_evict:0", "mem_not_counted_for_evict:491272", 1))
	if withReplicas.memory.Used != 500000 {
		t.Errorf("the buffers of replicas count against maxmemory: %+v", withReplicas.memory)
	}
}

func FuzzInfo(f *testing.F) {
	f.Add("# Keyspace\r\ndb0:keys=12,expires=0\r\nrole:master\r\nerrorstat_OOM:count=3", uint64(1<<20))
	f.Add("7:1\ndb-1:keys=1\nused_memory:=", uint64(0))
	f.Fuzz(func(t *testing.T, before string, used uint64) {
		state := parseInfo(fmt.Sprintf("%s\r\nused_memory:%d\r\nmem_not_counted_for_evict:0\r\ndb3:keys=%[2]d,expires=1\r\n", before, used))
		if state.memory.Used != used || state.keys[3] != used {
			t.Errorf("got %+v", state)
		}
		for database := range state.keys {
			if database < 0 || database != 3 && !strings.Contains(before, "db") {
				t.Errorf("found database %d", database)
			}
		}
	})
}

func TestErrorsAreListedCommonestFirst(t *testing.T) {
	got := parseInfo("errorstat_ERR:count=2\r\nerrorstat_WRONGTYPE:count=40\r\n").errorsLine()
	if !strings.Contains(got, ": WRONGTYPE 40") || !strings.HasSuffix(got, "ERR 2") {
		t.Errorf("got %q", got)
	}
}

// replay is a connection that gives some bytes.
type replay struct {
	net.Conn
	from io.Reader
}

func (r replay) Read(p []byte) (int, error) { return r.from.Read(p) }

func FuzzBoundedConn(f *testing.F) {
	f.Add("*2\r\n$3\r\n$99\r\n$-1\r\n+OK\r\n")
	f.Add("*99999999999\r\n")
	f.Fuzz(func(t *testing.T, sent string) {
		passed, _ := io.ReadAll(newBoundedConn(replay{from: strings.NewReader(sent)}))
		if !strings.HasPrefix(sent, string(passed)) {
			t.Errorf("passed on %q", passed)
		}
	})
}
