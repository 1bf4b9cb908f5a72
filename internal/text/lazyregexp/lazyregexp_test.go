package lazyregexp_test

import (
	"slices"
	"testing"

	"hermes-sre/internal/text/lazyregexp"
)

func TestABadPatternFailsEveryTestThatLinksIt(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("a bad pattern was accepted")
		}
	}()
	lazyregexp.New("(")
}

func TestAnyOfHasTheGroupsInOrder(t *testing.T) {
	either := lazyregexp.AnyOf(lazyregexp.New(`port (\d+)`), lazyregexp.New(`user (\w+)`))
	if got := either.FindStringSubmatch("no user shop"); !slices.Equal(got, []string{"user shop", "", "shop"}) {
		t.Errorf("got %q", got)
	}
}
