package redis_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestAReplyThatAnnouncesTooMuchIsRefused(t *testing.T) {
	for name, reply := range map[string]string{
		"a string":               "$99999999999999",
		"an array":               "*99999999999999",
		"more than a number":     "$" + strings.Repeat("9", 30),
		"a string in an array":   "*2\r\n:1\r\n$99999999999999",
		"arrays in one another":  strings.Repeat("*1\r\n", 100_000),
		"a line that never ends": "+" + strings.Repeat("x", 2<<20),
		"strings that add up":    "*3" + strings.Repeat("\r\n"+bulk(strings.Repeat("x", 400<<10)), 3),
	} {
		if blind := fmt.Sprint(newSite(t, replies{"": reply}).Blind()); !strings.Contains(blind, "its reply is too long") {
			t.Errorf("%s: could not read %s", name, blind)
		}
	}
}

func TestDataThatLooksLikeALengthIsRead(t *testing.T) {
	site := newSite(t, replies{"INFO": info("redis_version:7.2.4 $99999999999999 *99999999999999 role:master")})
	if state := site.State(); len(state) == 0 || state[0] != "Redis 7.2.4, a primary" {
		t.Errorf("got %q", state)
	}
}
