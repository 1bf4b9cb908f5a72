package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"hermes-sre/internal/api"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/redact"
)

// hostParam is an argument of every tool. It says where the call goes, so no handler sees it.
var hostParam = param{name: "host", Type: "string", longest: 255}

// fleetTimeout allows for a briefing, which also polls this host, and leaves time to ask the one host instead.
const fleetTimeout = 25 * time.Second

// fleetHandler reads from the fleet's database what a tool would read from a host's history. An empty host stands for all.
type fleetHandler func(host string) handler

// takeHost removes the host from a call. It may also be given as a part of the incident's id, as in db1/INC-3.
func takeHost(request mcp.CallToolRequest) (host string, rest mcp.CallToolRequest, err error) {
	var given map[string]json.RawMessage
	if request.BindArguments(&given) != nil || given == nil {
		return "", request, nil // checkArguments has the words for that
	}
	checked, err := hostParam.check(given[hostParam.name])
	if err != nil {
		return "", request, api.BadRequest.Errorf("host %v", err)
	}
	_ = json.Unmarshal(checked, &host) // a string, or nothing
	delete(given, hostParam.name)
	if named, id := incident.SplitRef(request.GetString(incidentID, "")); named != "" {
		if host != "" && !strings.EqualFold(host, named) {
			return "", request, api.BadRequest.Errorf("host and incident_id name different hosts; give only one of them")
		}
		host = named
		given[incidentID], _ = json.Marshal(id) // a string
	}
	request.Params.Arguments = given
	return host, request, nil
}

// route carries out a call here, in the fleet's database, or on the host that it names.
func (t tool) route(ctx context.Context, engine api.Engine, name string, request mcp.CallToolRequest) (result, error) {
	arguments, err := checkArguments(t.params, request)
	if err != nil {
		return result{}, err
	}
	// No argument of a tool can approve anything.
	engine = api.Unprivileged(engine)
	if name != "" && (strings.EqualFold(name, hostName(ctx, engine)) || name == "localhost") || isRelayed(ctx) {
		return t.handler(ctx, engine, arguments)
	}
	if name != "" {
		answer := t.elsewhere(ctx, engine, name, arguments)
		answer.host = redact.Clean(name, 80)
		return answer, nil
	}
	if t.readsFleet() {
		return t.everywhere(ctx, engine, arguments)
	}
	return t.handler(ctx, engine, arguments)
}

// everywhere answers for the whole fleet, or else for this host. If there is a fleet, it then says that the others are missing.
func (t tool) everywhere(ctx context.Context, engine api.Engine, arguments []byte) (result, error) {
	answer, fleetErr := t.readFleet(ctx, engine, "", arguments)
	if fleetErr == nil {
		return answer, nil
	}
	answer, err := t.handler(ctx, engine, arguments)
	problem, _ := errors.AsType[*api.Problem](fleetErr)
	if (problem != nil && problem.Kind == api.NotNow) || errors.Is(fleetErr, context.DeadlineExceeded) {
		answer.text = "The fleet's database did not answer, so this covers " + hostName(ctx, engine) + " alone, " +
			"and says nothing about the other hosts. Give host to ask one of them. `hermes-sre fleet status` says why.\n" + answer.text
	}
	return answer, err
}

// elsewhere answers a failure as an ordinary result, since one host that is down must not have Hermes lock out the tools of all.
func (t tool) elsewhere(ctx context.Context, engine api.Engine, name string, arguments []byte) result {
	host, err := t.relay.find(name)
	if t.readsFleet() && (err != nil || !t.measures) {
		answer, fleetErr := t.readFleet(ctx, engine, name, arguments)
		if fleetErr == nil {
			return answer
		}
		if err != nil {
			err = fmt.Errorf("%w. Nor does a fleet's database have the answer: %w", err, fleetErr)
		}
	}
	if err != nil {
		return result{
			text: fmt.Sprintf("%s did nothing on %s: %s.\n", t.name, redact.Clean(name, 80), redact.Clean(err.Error(), 2000)), failed: true,
			next: fmt.Sprintf("leave out host for %s itself. To add a host, a person runs `hermes-sre hermes install --host NAME`.",
				hostName(ctx, engine)),
		}
	}
	answer, err := t.relay.call(ctx, host, t.name, arguments)
	if err == nil {
		return answer
	}
	next := "call it once more. If that ends the same way, tell a person; this says nothing about the services there."
	if t.effect >= changesHost {
		next = "call get_incident for that host before anything else, since the call may have arrived."
	}
	text := fmt.Sprintf("%s got no answer from %s: %s\n", t.name, host.Name(), redact.Clean(err.Error(), 500))
	return result{text: text, next: next, failed: true}
}

func (t tool) readsFleet() bool { return t.fromFleet != nil && !t.relay.standsAlone() }

// readFleet fails with api.NotFound if there is no fleet, and with api.NotNow if its database cannot be read.
func (t tool) readFleet(ctx context.Context, engine api.Engine, host string, arguments []byte) (result, error) {
	ctx, cancel := context.WithTimeout(ctx, fleetTimeout)
	defer cancel()
	return t.fromFleet(host)(ctx, engine, arguments)
}

// standsAlone is true of a simulation, which must reach neither another host nor the fleet's database.
func (r *relay) standsAlone() bool { return r == nil || r.hosts == nil }

// find picks one of the registered hosts. A page calls db1.example.com db1, so that will do where it is the only one.
func (r *relay) find(name string) (Host, error) {
	if r.standsAlone() {
		return nil, errors.New("this server knows no other host")
	}
	hosts, err := r.hosts()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, host := range hosts {
		if strings.EqualFold(host.Name(), name) {
			return host, nil
		}
		names = append(names, host.Name())
	}
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(host Host) bool {
		short, _, _ := strings.Cut(host.Name(), ".")
		return !strings.EqualFold(short, name)
	})
	if len(hosts) == 1 {
		return hosts[0], nil
	}
	return nil, fmt.Errorf("it is not among the other hosts that are registered: %s", cmp.Or(human.List(names, 40), "none"))
}
