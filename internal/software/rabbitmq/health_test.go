package rabbitmq_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/hosttest"
	"hermes-sre/internal/host/sim"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/software/rabbitmq"
	"hermes-sre/internal/software/softwaretest"
)

// broker is a site whose rabbitmqctl prints what a test sets.
type broker struct {
	*softwaretest.Site
	prints string
	runs   int
}

func newBroker(t *testing.T) *broker {
	b := &broker{Site: softwaretest.NewSite(t, rabbitmq.Program, sim.Spec{Name: "rabbitmq-server", Port: 5672})}
	b.Set(func(facts *sim.Facts) {
		facts.Programs = map[string]func(host.Command) host.Output{"rabbitmqctl": func(host.Command) host.Output {
			b.runs++
			return host.Output{Stdout: []byte(b.prints)}
		}}
	})
	b.hasJobs(0, 1, false)
	return b
}

func (b *broker) hasJobs(ready, consumers int, keeps bool) {
	b.prints = fmt.Sprintf("node rabbit@web1 2\nqueue am9icw== c2hvcA== %d 0 %d %t\nok\n", ready, consumers, keeps)
}

func TestAnAlarmComesWithItsFiguresAndTheLongestQueue(t *testing.T) {
	b := newBroker(t)
	b.prints = string(hosttest.Must(os.ReadFile("testdata/state.txt"))(t))
	b.Server.Main().Slow(time.Hour)
	found := b.Diagnose().Cause
	want := "it uses 121 MiB of memory, and vm_memory_high_watermark allows 24 MiB; queue jobs holds 500 messages and has 0 consumers"
	if found.Kind != rabbitmq.Alarm.Name || !strings.Contains(found.Summary, want) {
		t.Errorf("got %+v", found)
	}
	if state := b.State(); !slices.Contains(state, "queue mail out holds 0 messages and has 0 consumers") {
		t.Errorf("it shows %q", state)
	}
}

func TestOneCheckShowsAnAlarmThatNoProbeDoes(t *testing.T) {
	b := newBroker(t)
	b.prints = string(hosttest.Must(os.ReadFile("testdata/state.txt"))(t))
	if found := b.Diagnose().Cause; found.Kind != rabbitmq.Alarm.Name {
		t.Errorf("got %+v", found)
	}
}

func TestTheLogStandsInForRabbitmqctl(t *testing.T) {
	b := newBroker(t)
	b.prints = "Error: unable to perform an operation on node"
	b.Server.Log("[info] <0.291.0> Free disk space is insufficient. Free bytes: 41943040. Limit: 50000000")
	b.Server.Log("[warning] <0.287.0> disk resource limit alarm set on node rabbit@web1.")
	b.Troubles()
	b.Advance(time.Minute)
	if got := b.Troubles(); len(got) != 1 || !strings.Contains(got[0].Text, "40 MiB of disk is free, and disk_free_limit asks for 48 MiB") {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyAQueueThatGrowsUnreadIsATrouble(t *testing.T) {
	for name, c := range map[string]struct {
		lengths   []int
		consumers int
		keeps     bool
		want      bool
	}{
		"its worker has gone":    {lengths: []int{5, 20, 40, 40}, want: true},
		"its worker is slow":     {lengths: []int{500, 2000, 4000}, consumers: 1},
		"its messages expire":    {lengths: []int{500, 2000, 4000}, keeps: true},
		"one burst":              {lengths: []int{5000, 5000, 5000}},
		"a job fetches from it":  {lengths: []int{300, 600, 20, 300}},
		"a stray message or two": {lengths: []int{1, 2, 3}},
	} {
		b := newBroker(t)
		troubles := b.Troubles()
		for _, length := range c.lengths {
			b.hasJobs(length, c.consumers, c.keeps)
			b.Advance(5 * time.Minute)
			troubles = b.Troubles()
		}
		named := len(troubles) == 1 && troubles[0].Severity == incident.P2 &&
			strings.Contains(troubles[0].Text, "queue jobs in shop of rabbitmq-server has no consumer, and has grown from 0 to 40 messages")
		if c.want != named || !c.want && len(troubles) > 0 {
			t.Errorf("%s: got %+v", name, troubles)
		}
	}
}

func TestACalmBrokerIsSeldomAsked(t *testing.T) {
	b := newBroker(t)
	for range 10 {
		b.Troubles()
		b.Advance(30 * time.Second)
	}
	if b.runs != 2 {
		t.Errorf("rabbitmqctl ran %d times in five minutes", b.runs)
	}
	b.Server.Log("[warning] <0.287.0> disk resource limit alarm set on node rabbit@web1.")
	if b.Troubles(); b.runs != 3 {
		t.Error("an alarm in the log did not have it asked at once")
	}
}
