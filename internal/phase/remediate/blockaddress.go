package remediate

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"hermes-sre/internal/config"
	"hermes-sre/internal/host"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/text/human"
)

const sshPort = 22

// BlockAddress drops one client's packets for a time.
var BlockAddress = Action{
	Name: incident.BlockAddress,
	Allow: config.List{
		Key: "block_addresses", Rules: []config.Rule{config.AddressRange}, Except: neverBlock, Limits: []config.Limit{blockMinutes},
	},
	Permits: "may block, for %g minutes, addresses in",
	Doc: Doc{
		Target: "One address",
		Does:   "Drops its packets for `block_minutes`, in an nftables table of our own",
		Never:  "Loopback, an own address, a gateway, a resolver, an SSH peer, a regular client, an address with no open connection",
	},
	Describe:  "the address",
	Transient: true,
	Resolve:   resolveAddress,
	Prepare:   prepareBlock,
	Undo:      unblock,
	Obstacle: func(_ context.Context, env Env, _ string) error {
		return env.Machine.Permitted(host.Privilege{Firewall: true})
	},
}

const neverBlock = "never_block"

var blockMinutes = config.Limit{Key: "block_minutes", Default: 60, Lowest: 0.01, Highest: 30 * 24 * 60}

func resolveAddress(v *View, step incident.Step) Target {
	address, err := netip.ParseAddr(step.Target)
	if err != nil {
		return Unresolved(step, "the target must be one IP address, such as 203.0.113.9")
	}
	address = address.Unmap().WithZone("")
	step.Target = address.String()
	if what := v.unblockable(address); what != "" {
		return Unresolved(step, "%s is %s, which is never blocked", address, what)
	}
	return Target{
		Step: step, Entry: netip.PrefixFrom(address, address.BitLen()).String(),
		CoveredBy: func(entry string) bool { return config.MatchAddress([]string{entry}, address) },
	}
}

func prepareBlock(v *View, step incident.Step) Task {
	address := netip.MustParseAddr(step.Target) // resolveAddress wrote it
	duration := time.Duration(blockMinutes.In(v.Config) * float64(time.Minute))
	return Task{
		Step: step, Need: host.Privilege{Firewall: true},
		Preview: PreviewOf("drop every packet from %s for %s. That locks out everybody who shares the address", address, human.Duration(duration)),
		Run: func(context.Context) (string, error) {
			return "blocked until " + human.Clock(v.Now().Add(duration), v.Now()), v.Machine.Block(address, duration)
		},
	}
}

// unblockable says what makes an address one that no setting allows to be blocked, or returns "".
func (v *View) unblockable(address netip.Addr) string {
	needed := v.Addresses()
	connections := slices.DeleteFunc(slices.Clone(v.Sockets()), func(socket host.Socket) bool {
		return socket.Remote.Addr().WithZone("") != address || (socket.State != host.Established && socket.State != host.CloseWait)
	})
	switch {
	case v.IsOwn(address):
		return "one of this machine's own addresses"
	case !address.IsGlobalUnicast():
		return "a link-local or multicast address"
	case slices.Contains(needed.Gateways, address):
		return "a gateway"
	case slices.Contains(needed.Resolvers, address):
		return "a resolver"
	case config.MatchAddress(v.Config.Allowlist[neverBlock], address):
		return "listed in never_block"
	case v.Env.Known != nil && v.Env.Known(v.Ctx).Traffic.IsRegular(address):
		return "a client that carried a large share of the traffic while all was well"
	case slices.ContainsFunc(connections, v.isSSH):
		return "connected over SSH"
	case len(v.Blind()) > 0:
		return "an address that cannot be checked (" + v.Blind()[0].Source + " cannot be read)"
	case len(connections) == 0:
		return "an address with no open connection"
	}
	return ""
}

func (v *View) isSSH(socket host.Socket) bool {
	return socket.Local.Port() == sshPort || slices.ContainsFunc(v.HoldersOf(socket), isSSHServer)
}

func unblock(_ context.Context, env Env, step incident.Step) (string, error) {
	address, err := netip.ParseAddr(step.Target)
	if err != nil {
		return "", err
	}
	return "", env.Machine.Unblock(address)
}
