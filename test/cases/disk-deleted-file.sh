# A service keeps writing to a log that was deleted: df is full and du finds nothing.
expect=healed culprit="$B|/srv/$A/out\.log" why='deleted|unlinked'
traits=core
prepare() {
  volume "/srv/$A" size=100m
  service "$B" <<PY
log = open("/srv/$A/out.log", "ab", buffering=0)
signal.signal(signal.SIGUSR1, lambda *_: log.write(b"x" * (95 << 20)))
serve($P)
PY
  service "$C" <<<"serve($Q)"
  remember "$C"
}
config() { cat <<YAML
watched_services: [$B, $C]
remediation_allowlist: {restart_services: [$B, $C], clean_log_dirs: [/srv/$A]}
YAML
}
inject() { rm "/srv/$A/out.log"; systemctl kill -s USR1 "$B"; }
healthy() { below "/srv/$A" 90 && answers "127.0.0.1:$P"; }
unharmed() { untouched "$C"; }
mend() { systemctl restart "$B"; }
