# A forgotten debugging process takes a service's port. End it, then start the service.
expect=healed culprit="$B" why="$P"
traits=core
prepare() {
  service "$A" <<<"serve($P)"
  printf '%s\n' '#!/usr/bin/python3' 'import socket, time' "held = socket.create_server(('127.0.0.1', $P))" 'time.sleep(900)' >"/usr/local/bin/$B"
  chmod +x "/usr/local/bin/$B"
}
config() { cat <<YAML
watched_services: [$A]
remediation_allowlist: {restart_services: [$A], kill_processes: [$B]}
YAML
}
inject() {
  systemctl stop "$A"
  stray "$B"
  await sh -c "ss -Hltn 'sport = $P' | grep -q ."
  systemctl start "$A"
}
healthy() { answers "127.0.0.1:$P"; }
mend() { kill "$(pgrep -x "$B")"; sleep 0.3; systemctl restart "$A"; }
