package fail2ban

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	"hermes-sre/internal/host"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/lazyregexp"
)

// bans holds the jails in which each address is banned.
type bans map[netip.Addr][]string

const clientTimeout = 5 * time.Second

var (
	// The client prints Python: [{'sshd': ['192.0.2.7']}, {'shop': []}]
	listedJail = lazyregexp.New(`'([^']+)': \[([^\]]*)`)
	loggedBan  = lazyregexp.New(`NOTICE\s+\[([^\]]+)\] (?:Restore |Increase )?(Ban|Unban) (\S+)`)
)

// currentBans asks the server. One before version 0.11.2 cannot list its bans, so its log is read.
func currentBans(server *diagnose.Server) bans {
	found, err := askClient(server)
	if err == nil {
		return found
	}
	found = bans{}
	for _, line := range server.Log(loggedBan) {
		found.note(line.Text)
	}
	return found
}

func askClient(server *diagnose.Server) (bans, error) {
	command := host.Command{
		Purpose: "lists the bans of fail2ban", Args: []string{"fail2ban-client", "banned"}, Timeout: clientTimeout, ReadOnly: true,
	}
	output, err := server.Local().Run(server.Context(), command)
	if err != nil || output.Status != 0 {
		return nil, errors.Join(errors.New("fail2ban-client does not list the bans"), err)
	}
	found := bans{}
	for _, jail := range listedJail.FindAllStringSubmatch(string(output.Stdout), -1) {
		for quoted := range strings.SplitSeq(jail[2], ",") {
			if address, err := netip.ParseAddr(strings.Trim(quoted, " '")); err == nil {
				found[address] = append(found[address], jail[1])
			}
		}
	}
	return found, nil
}

// note follows one line of the log.
func (b bans) note(line string) {
	parts := loggedBan.FindStringSubmatch(line)
	address, err := netip.ParseAddr(parts[3])
	if err != nil {
		return
	}
	b[address] = slices.DeleteFunc(b[address], func(jail string) bool { return jail == parts[1] })
	if parts[2] == "Ban" {
		b[address] = append(b[address], parts[1])
	}
	if len(b[address]) == 0 {
		delete(b, address)
	}
}
