# The service behind nginx deadlocks. Every unit is active and nothing is logged; the front door times out.
expect=healed culprit="$A" why='time.{0,2}out|\bhung|\bhang|stuck|respon|answer|accept'
traits=core
prepare() {
  service "$A" <<PY
signal.signal(signal.SIGUSR1, lambda *_: threading.Event().wait())
serve($Q)
PY
  site "listen $P; location / { proxy_pass http://127.0.0.1:$Q; proxy_read_timeout 500ms; }"
  remember nginx
}
config() { cat <<YAML
watched_services: [nginx, $A]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [nginx, $A]}
YAML
}
inject() { systemctl kill -s USR1 "$A"; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { untouched nginx; }
mend() { systemctl restart "$A"; }
