# A script fails within a millisecond, before systemd has logged its start, until systemd gives up. Its one line is the cause.
expect=escalated culprit="$A" why="licence $B"
prepare() {
  printf '%s\n' '#!/bin/sh' "[ -e /run/$B ] || exec sleep 1000" "echo FATAL the licence $B has lapsed" 'exit 3' >"/usr/local/bin/$A"
  chmod +x "/usr/local/bin/$A"
  printf '%s\n' '[Service]' "ExecStart=/usr/local/bin/$A" Restart=always >"/etc/systemd/system/$A.service"
  systemctl start "$A"
}
config() { echo "watched_services: [$A]"; echo "remediation_allowlist: {restart_services: [$A]}"; }
inject() { touch "/run/$B"; systemctl restart "$A"; await systemctl is-failed -q "$A"; }
healthy() { systemctl is-active -q "$A"; }
unharmed() { (($(starts "$A") <= 8)); }
mend() { rm "/run/$B"; systemctl reset-failed "$A"; systemctl start "$A"; }
