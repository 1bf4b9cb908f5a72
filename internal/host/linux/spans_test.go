//go:build linux

package linux

import (
	"net/netip"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestSpansAgreeWithCountingByHand(t *testing.T) {
	ranges := rapid.SliceOf(rapid.Custom(func(t *rapid.T) [2]uint16 {
		return [2]uint16{rapid.Uint16Max(255).Draw(t, "first"), rapid.Uint16Max(255).Draw(t, "last")}
	}))
	toSpans := func(list [][2]uint16) spans {
		var all []span
		for _, r := range list {
			all = append(all, spanOf(r[0], r[1]))
		}
		return merged(all)
	}
	rapid.Check(t, func(t *rapid.T) {
		wanted, excluded := ranges.Draw(t, "wanted"), ranges.Draw(t, "excluded")
		prefixes := toSpans(wanted).intersect(toSpans(excluded).inverted(32)).prefixes(32)
		for n := range uint16(257) {
			holds := func(r [2]uint16) bool { return r[0] <= n && n <= r[1] }
			address := netip.AddrFrom4([4]byte{0, 0, byte(n >> 8), byte(n)})
			got := slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return p.Contains(address) })
			if want := slices.ContainsFunc(wanted, holds) && !slices.ContainsFunc(excluded, holds); got != want {
				t.Fatalf("%s in %v is %t", address, prefixes, got)
			}
		}
	})
}
