package remediate

import (
	"slices"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/text/match"
)

// IsVital reports whether a unit or a program keeps the machine reachable or watched. Only its exact name allows a fix on it.
func IsVital(name string) bool {
	vital := []string{
		"ssh", "sshd*", "ssh@*", "dropbear*", "dbus*", "systemd", "systemd-*", "getty@*", "serial-getty@*", "user@*", "rescue", "emergency",
		"network", "networking", "ifup*", "NetworkManager*", "dhcpcd*", "dhclient*", "wpa_supplicant*", "nftables", "firewalld", "ufw",
		"wg-quick@*", "tailscaled", "openvpn*",
		"docker", "dockerd", "containerd*", "crio", "podman*", "conmon", "kubelet", "k3s*", "snap.docker.*",
		"hermes", "hermes-gateway*", "hermes-sre*",
	}
	for _, suffix := range []string{".service", ".socket", ".target"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return slices.ContainsFunc(vital, func(pattern string) bool { return match.Name(pattern, name) })
}

// exactIfVital gives the reason for Target.ExactOnly, or "".
func exactIfVital(vital bool) string {
	if vital {
		return "no glob matches what the machine depends on"
	}
	return ""
}

// ExactOnlyFor gives the reason for Target.ExactOnly, or "", for a target that has some names and runs some processes.
func (v *View) ExactOnlyFor(names []string, processes []host.Process) string {
	runsVital := func(process host.Process) bool { return IsVital(process.Name) || v.isHermes(process.PID) }
	return exactIfVital(slices.ContainsFunc(names, IsVital) || slices.ContainsFunc(processes, runsVital))
}
