//go:build linux

package linux

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// ruleSet is a set or a verdict map. A plain set has at most one part, with no verdict.
type ruleSet struct {
	readable bool // the library cannot read every type of key
	parts    []setPart
}

type setPart struct {
	keys    spans
	verdict expr.Verdict
}

func readSet(source ruleSource, table *nftables.Table, name string) ruleSet {
	set, err := source.GetSetByName(table, name)
	if err != nil {
		return ruleSet{}
	}
	elements, err := source.GetSetElements(set)
	if err != nil {
		return ruleSet{}
	}
	// An interval is two elements: its start, and the first value beyond it. One may end where the next starts.
	slices.SortFunc(elements, func(a, b nftables.SetElement) int {
		if order := bytes.Compare(a.Key, b.Key); order != 0 || a.IntervalEnd == b.IntervalEnd {
			return order
		}
		if a.IntervalEnd {
			return -1
		}
		return 1
	})
	byValue := map[string][]span{}
	for i, element := range elements {
		if element.IntervalEnd {
			continue
		}
		keys := span{numberOf(element.Key), numberOf(element.Key)}
		if set.Interval {
			keys.last = allOnes(8 * len(element.Key))
			if i+1 < len(elements) {
				keys.last = plus(numberOf(elements[i+1].Key), -1)
			}
		}
		byValue[string(element.Val)] = append(byValue[string(element.Val)], keys)
	}
	result := ruleSet{readable: true}
	for _, value := range slices.Sorted(maps.Keys(byValue)) {
		result.parts = append(result.parts, setPart{merged(byValue[value]), decodeVerdict([]byte(value))})
	}
	return result
}

func (s ruleSet) keys() spans {
	var all []span
	for _, part := range s.parts {
		all = append(all, part.keys...)
	}
	return merged(all)
}

// decodeVerdict reads the value of a verdict map, which the library leaves raw.
func decodeVerdict(value []byte) expr.Verdict {
	verdict := expr.Verdict{Kind: expr.VerdictContinue}
	attributes, _ := netlink.UnmarshalAttributes(value) // any other value holds no verdict
	for _, attribute := range attributes {
		switch {
		case attribute.Type == unix.NFTA_VERDICT_CODE && len(attribute.Data) == 4:
			verdict.Kind = expr.VerdictKind(int32(binary.BigEndian.Uint32(attribute.Data)))
		case attribute.Type == unix.NFTA_VERDICT_CHAIN:
			verdict.Chain = unix.ByteSliceToString(attribute.Data)
		}
	}
	return verdict
}
