//go:build linux

package linux

import (
	"math/big"
	"net/netip"
	"slices"

	"hermes-sre/internal/host"
)

// span is a range of ports or addresses that includes both ends. Its numbers are never changed in place.
type span struct{ first, last *big.Int }

// spans are sorted and do not overlap.
type spans []span

func numberOf(bigEndian []byte) *big.Int { return new(big.Int).SetBytes(bigEndian) }

func plus(n *big.Int, delta int64) *big.Int { return new(big.Int).Add(n, big.NewInt(delta)) }

// allOnes is the highest number that fits in so many bits.
func allOnes(bits int) *big.Int { return plus(new(big.Int).Lsh(big.NewInt(1), uint(bits)), -1) }

func spanOf(first, last uint16) span { return span{big.NewInt(int64(first)), big.NewInt(int64(last))} }

// merged puts any list in order.
func merged(list []span) (result spans) {
	slices.SortFunc(list, func(a, b span) int { return a.first.Cmp(b.first) })
	for _, next := range list {
		switch end := len(result) - 1; {
		case next.first.Cmp(next.last) > 0:
		case end < 0 || next.first.Cmp(result[end].last) > 0:
			result = append(result, next)
		case next.last.Cmp(result[end].last) > 0:
			result[end].last = next.last
		}
	}
	return result
}

func (s spans) inverted(bits int) spans {
	var gaps []span
	next := new(big.Int)
	for _, part := range s {
		gaps = append(gaps, span{next, plus(part.first, -1)})
		next = plus(part.last, 1)
	}
	return merged(append(gaps, span{next, allOnes(bits)}))
}

func (s spans) intersect(other spans) (common spans) {
	for len(s) > 0 && len(other) > 0 {
		if s[0].last.Cmp(other[0].last) > 0 {
			s, other = other, s
		}
		first := slices.MaxFunc([]*big.Int{s[0].first, other[0].first}, (*big.Int).Cmp)
		if first.Cmp(s[0].last) <= 0 {
			common = append(common, span{first, s[0].last})
		}
		s = s[1:]
	}
	return common
}

// widened turns values of a field's leading bits into values of the whole field.
func (s spans) widened(byBits int) spans {
	wide := make(spans, len(s))
	for i, part := range s {
		last := new(big.Int).Lsh(part.last, uint(byBits))
		wide[i] = span{new(big.Int).Lsh(part.first, uint(byBits)), last.Or(last, allOnes(byBits))}
	}
	return wide
}

func (s spans) ports() (ports []host.PortRange) {
	for _, part := range s {
		ports = append(ports, host.PortRange{First: uint16(part.first.Uint64()), Last: uint16(part.last.Uint64())})
	}
	return ports
}

func (s spans) prefixes(bits int) (prefixes []netip.Prefix) {
	for _, part := range s {
		for next := part.first; next.Cmp(part.last) <= 0; {
			// The largest block that fits in what is left, and that may start here.
			free := plus(new(big.Int).Sub(part.last, next), 1).BitLen() - 1
			if next.Sign() != 0 {
				free = min(free, int(next.TrailingZeroBits()))
			}
			address, _ := netip.AddrFromSlice(next.FillBytes(make([]byte, bits/8)))
			prefixes = append(prefixes, netip.PrefixFrom(address, bits-free))
			next = plus(new(big.Int).Add(next, allOnes(free)), 1)
		}
	}
	return prefixes
}
