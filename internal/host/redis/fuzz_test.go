package redis

import (
	"fmt"
	"strings"
	"testing"
)

func FuzzInfo(f *testing.F) {
	f.Add("# Keyspace\r\ndb0:keys=12,expires=0\r\nrole:master\r\nerrorstat_OOM:count=3", uint64(1<<20))
	f.Add("7:1\ndb-1:keys=1\nused_memory:=", uint64(0))
	f.Fuzz(func(t *testing.T, before string, used uint64) {
		info := parseInfo(fmt.Sprintf("%s\r\nused_memory:%d\r\ndb3:keys=%[2]d,expires=1\r\n", before, used))
		if info.Memory.Used != used || info.Keys[3] != used {
			t.Errorf("got %+v", info)
		}
		for database := range info.Keys {
			if database < 0 || database != 3 && !strings.Contains(before, "db") {
				t.Errorf("found database %d", database)
			}
		}
	})
}
