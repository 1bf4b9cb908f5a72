# nginx -> gateway -> Redis, with no dependency declared anywhere. Redis dies; only the front door is probed.
expect=healed culprit=redis why="redis|6379"
traits=core
prepare() {
  mkdir -p /etc/systemd/system/redis-server.service.d
  printf '[Service]\nRestart=no\n' >/etc/systemd/system/redis-server.service.d/no-restart.conf
  service "$A" <<PY
def ping():
    try:
        socket.create_connection(("127.0.0.1", 6379), 1).close()
    except OSError as error:
        raise RuntimeError(f"cache at 127.0.0.1:6379: {error}")
serve($Q, ping)
PY
  systemctl start redis-server
  site "listen $P; location / { proxy_pass http://127.0.0.1:$Q; }"
  remember nginx "$A"
}
config() { cat <<YAML
watched_services: [nginx, $A, redis-server]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [nginx, $A, redis-server]}
YAML
}
inject() { systemctl kill -s KILL redis-server; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { untouched nginx "$A"; }
mend() { systemctl restart redis-server; }
