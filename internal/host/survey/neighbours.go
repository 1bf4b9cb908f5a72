package survey

import (
	"net/netip"
	"slices"
	"strings"

	"hermes-sre/internal/host"
)

const noHardware = "00:00:00:00:00:00"

// Neighbours gives the hardware address that answers for each IPv4 address on this machine's links. It is empty if that cannot be read.
func Neighbours(files host.Files) map[netip.Addr]string {
	neighbours := map[netip.Addr]string{}
	table, _, _ := host.ReadStart(files, "/proc/net/arp", 256<<10)
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		if len(fields) < 4 || fields[3] == noHardware {
			continue
		}
		if address, err := netip.ParseAddr(fields[0]); err == nil {
			neighbours[address] = fields[3]
		}
	}
	return neighbours
}

// HardwareAddresses lists those of this machine's interfaces, by the interfaces' names, as far as they can be read.
func HardwareAddresses(files host.Files) (addresses []string) {
	var interfaces []string
	for file, err := range files.Entries("/sys/class/net") {
		if err == nil {
			interfaces = append(interfaces, file.Path)
		}
	}
	slices.Sort(interfaces)
	for _, name := range interfaces {
		data, _, _ := host.ReadStart(files, name+"/address", 128)
		if address := strings.TrimSpace(string(data)); len(address) == len(noHardware) && address != noHardware {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
