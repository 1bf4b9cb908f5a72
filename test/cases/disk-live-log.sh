# One log that is still being written fills a volume. Deleting it would free nothing, and its writer needs no restart.
log=/srv/$A/log/debug.log
expect=healed culprit="debug\.log|$B" why='debug\.log'
prepare() {
  volume "/srv/$A" size=60m
  mkdir "/srv/$A/log"
  fill "/srv/$A/log/audit.log" 2
  service "$B" <<PY
log = open("$log", "ab", buffering=0)
line = b"DEBUG cache lookup missed, asking the origin for the item again\n"
signal.signal(signal.SIGUSR1, lambda *_: log.write(line * ((55 << 20) // len(line))))
serve($P, lambda: log.write(line))
PY
  remember "$B"
}
config() { cat <<YAML
watched_services: [$B]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [$B], clean_log_dirs: [/srv/$A/log], truncate_logs: [/srv/$A/log/*.log]}
YAML
}
inject() { systemctl kill -s USR1 "$B"; }
healthy() { below "/srv/$A" 90 && answers "127.0.0.1:$P"; }
unharmed() { untouched "$B" && [[ -e $log && $(stat -c %s "/srv/$A/log/audit.log") == $((2 << 20)) ]]; }
mend() { : >"$log"; }
