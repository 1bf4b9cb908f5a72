//go:build linux

package linux

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"hermes-sre/internal/host"
)

// The later files name the real servers behind a local stub.
var resolverFiles = []string{"etc/resolv.conf", "run/systemd/resolve/resolv.conf", "run/NetworkManager/no-stub-resolv.conf"}

// Addresses implements host.Network.
func (m *Machine) Addresses() (host.Addresses, error) {
	assigned, err := net.InterfaceAddrs()
	if err != nil {
		return host.Addresses{}, fmt.Errorf("list this machine's addresses: %w", err)
	}
	var own, gateways []netip.Addr
	for _, address := range assigned {
		if network, ok := address.(*net.IPNet); ok {
			own = appendAddress(own, network.IP)
		}
	}
	// Unlike /proc/net/route, netlink shows every routing table and every hop.
	routes, err := dumpNetlink(unix.NETLINK_ROUTE, unix.RTM_GETROUTE, make([]byte, unix.SizeofRtMsg))
	if err != nil {
		return host.Addresses{}, fmt.Errorf("list routes: %w", err)
	}
	for _, route := range routes {
		gateways = appendGateways(gateways, route[min(len(route), unix.SizeofRtMsg):])
	}
	return host.Addresses{Own: own, Gateways: gateways, Resolvers: m.resolvers()}, nil
}

func appendGateways(gateways []netip.Addr, route []byte) []netip.Addr {
	attributes, _ := netlink.UnmarshalAttributes(route) // the kernel wrote them
	for _, attribute := range attributes {
		switch data := attribute.Data; attribute.Type {
		case unix.RTA_GATEWAY:
			gateways = appendAddress(gateways, data)
		case unix.RTA_VIA: // an address family, and then the address
			gateways = appendAddress(gateways, data[min(len(data), 2):])
		case unix.RTA_MULTIPATH:
			for len(data) >= unix.SizeofRtNexthop {
				size := min(max(int(native.Uint16(data)), unix.SizeofRtNexthop), len(data))
				gateways = appendGateways(gateways, data[unix.SizeofRtNexthop:size])
				data = data[size:]
			}
		}
	}
	return gateways
}

func (m *Machine) resolvers() (resolvers []netip.Addr) {
	for _, file := range resolverFiles {
		for line := range strings.Lines(readText(m.path(file))) {
			if fields := strings.Fields(line); len(fields) >= 2 && fields[0] == "nameserver" {
				address, _ := netip.ParseAddr(fields[1])
				resolvers = appendAddress(resolvers, address.AsSlice())
			}
		}
	}
	return resolvers
}

// appendAddress passes over a malformed address, and one that is already listed.
func appendAddress(list []netip.Addr, raw []byte) []netip.Addr {
	if address, ok := netip.AddrFromSlice(raw); ok && !slices.Contains(list, address.Unmap()) {
		return append(list, address.Unmap())
	}
	return list
}
