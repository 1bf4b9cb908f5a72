package setup

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"hermes-sre/internal/cli/starter"
)

// Terminal asks a person. No answer, or the end of the input, always means no.
type Terminal struct {
	In  *bufio.Reader
	Out io.Writer
}

// Choose shows the offers, and returns those that the person picks.
func (t Terminal) Choose(ctx context.Context, offers []starter.Offer) ([]starter.Entry, error) {
	if len(offers) == 0 {
		return nil, nil
	}
	fmt.Fprintln(t.Out, "These fixes suit this host. None is allowed unless you choose it. The service")
	for n, offer := range offers {
		fmt.Fprintf(t.Out, "%4d  %s\n", n+1, offer.Permits)
	}
	for {
		answer, err := t.ask(ctx, `Which do you allow? Type numbers such as "1 3-5", "all", or nothing for none: `)
		if err != nil {
			return nil, err
		}
		chosen, err := pick(offers, answer)
		if err == nil {
			fmt.Fprintln(t.Out)
			return chosen, nil
		}
		fmt.Fprintln(t.Out, err)
	}
}

func pick(offers []starter.Offer, answer string) (chosen []starter.Entry, err error) {
	switch answer {
	case "none", "no", "n":
		return nil, nil
	case "all":
		answer = fmt.Sprint("1-", len(offers))
	}
	for word := range strings.FieldsSeq(strings.ReplaceAll(answer, ",", " ")) {
		from, to, isRange := strings.Cut(word, "-")
		if !isRange {
			to = from
		}
		first, _ := strconv.Atoi(from)
		last, _ := strconv.Atoi(to)
		if first < 1 || last < first || last > len(offers) {
			return nil, fmt.Errorf("%q is no number or range from 1 to %d", word, len(offers))
		}
		for _, offer := range offers[first-1 : last] {
			chosen = append(chosen, offer.Entry)
		}
	}
	return chosen, nil
}

// Confirm asks whether to take the steps that were shown.
func (t Terminal) Confirm(ctx context.Context) (bool, error) {
	answer, err := t.ask(ctx, "\nGo ahead? [y/N] ")
	return slices.Contains([]string{"y", "yes"}, answer), err
}

// ask returns at Ctrl-C, which does not end a read from the terminal.
func (t Terminal) ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(t.Out, question)
	answer := make(chan string, 1)
	go func() {
		line, _ := t.In.ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case line := <-answer:
		return line, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
