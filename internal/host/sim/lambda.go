package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"hermes-sre/internal/host"
)

// Demand is how often a function is called, and what each call needs.
type Demand struct {
	Every    time.Duration // zero for no traffic
	Takes    time.Duration
	MemoryMB int
	Error    string // what its handler raises
}

// Function is a Lambda function.
type Function struct {
	m      *Machine
	state  host.Function
	demand Demand
	chain  int // counts the demands, so that the calls of an earlier one end
}

// AddFunction adds a function that nobody calls yet.
func (m *Machine) AddFunction(name string, timeoutSeconds, memoryMB int) *Function {
	defer m.lock()()
	f := &Function{m: m, state: host.Function{
		Name: name, TimeoutSeconds: timeoutSeconds, MemoryMB: memoryMB, ChangedAt: m.now.Add(-Day), LogGroup: "/aws/lambda/" + name,
	}}
	m.functions = append(m.functions, f)
	return f
}

// Serve replaces the demand on the function.
func (f *Function) Serve(demand Demand) {
	defer f.m.lock()()
	f.demand = demand
	f.chain++
	f.awaitCall(f.chain)
}

// State is the function as Lambda and its log show it.
func (f *Function) State() host.Function {
	defer f.m.lock()()
	return f.describe()
}

func (f *Function) describe() host.Function {
	state := f.state
	state.Invocations = slices.DeleteFunc(slices.Clone(state.Invocations), func(i host.Invocation) bool {
		return i.Ended.Add(-i.Took).Before(state.ChangedAt) || f.m.now.Sub(i.Ended) > time.Hour
	})
	return state
}

func (f *Function) awaitCall(chain int) {
	if f.demand.Every == 0 {
		return
	}
	f.m.schedule(f.demand.Every, func() {
		if chain == f.chain {
			const kept = 20
			f.state.Invocations = append(f.state.Invocations[max(len(f.state.Invocations)-kept+1, 0):], f.call())
			f.awaitCall(chain)
		}
	})
}

func (f *Function) call() host.Invocation {
	limit, demand := time.Duration(f.state.TimeoutSeconds)*time.Second, f.demand
	i := host.Invocation{Ended: f.m.now, Took: min(demand.Takes, limit), MemoryUsedMB: min(demand.MemoryMB, f.state.MemoryMB)}
	switch {
	case demand.MemoryMB > f.state.MemoryMB:
		i.Fault, i.Line = host.OutOfMemory, fmt.Sprintf("REPORT Max Memory Used: %d MB Status: error Error Type: Runtime.OutOfMemory", i.MemoryUsedMB)
	case demand.Takes > limit:
		i.Fault, i.Line = host.TimedOut, fmt.Sprintf("Task timed out after %.2f seconds", limit.Seconds())
	case demand.Error != "":
		i.Fault, i.Line = host.Errored, "[ERROR] "+demand.Error
	}
	return i
}

func (c cloud) Functions(_ context.Context, selected host.Selection) (functions []host.Function, err error) {
	defer c.m.lock()()
	if err := c.m.sees(AWS); err != nil {
		return nil, err
	}
	for _, f := range c.m.functions {
		if selected.Has(f.state.Name) {
			functions = append(functions, f.describe())
		}
	}
	return functions, nil
}

func (c cloud) SetTimeout(_ context.Context, name string, from, to int) error {
	return c.set("set timeout", name, from, to, func(f *host.Function) *int { return &f.TimeoutSeconds })
}

func (c cloud) SetMemory(_ context.Context, name string, from, to int) error {
	return c.set("set memory", name, from, to, func(f *host.Function) *int { return &f.MemoryMB })
}

func (c cloud) set(verb, name string, from, to int, limit func(*host.Function) *int) error {
	return c.m.actOn(AWS, verb, fmt.Sprintf("%s to %d", name, to), func() error {
		f, err := lookUp(c.m.functions, name, func(f *Function) string { return f.state.Name })
		if err != nil || *limit(&f.state) != from {
			return cmp.Or(err, host.ErrChanged)
		}
		*limit(&f.state), f.state.ChangedAt = to, c.m.now
		return nil
	})
}
