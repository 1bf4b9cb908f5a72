# The process behind nginx gets SIGSTOP. Its unit stays active and its port still takes connections.
expect=healed culprit="$A" why='stopped|SIGSTOP|state T\b|suspend|frozen|paused'
prepare() {
  service "$A" <<<"serve($Q)"
  site "listen $P; location / { proxy_pass http://127.0.0.1:$Q; proxy_read_timeout 500ms; proxy_connect_timeout 500ms; }"
  remember nginx
}
config() { cat <<YAML
watched_services: [nginx, $A]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [nginx, $A]}
YAML
}
inject() { kill -STOP "$(systemctl show -P MainPID "$A")"; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { untouched nginx; }
mend() { systemctl kill -s CONT "$A"; }
