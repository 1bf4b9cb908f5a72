# A stray process spins and ignores SIGTERM. An idle process of the same name is innocent.
expect=healed culprit="$A" why='cpu'
traits='core alone'
prepare() {
  cp /bin/dash "/usr/local/bin/$A"
  stray "$A" -c 'echo $$ >/run/idle.pid; while :; do sleep 1000; done'
}
config() { cat <<YAML
cpu_threshold: $((80 / $(nproc)))
remediation_allowlist: {kill_processes: [$A]}
YAML
}
inject() { stray "$A" -c 'trap "" TERM; echo $$ >/run/busy.pid; while :; do :; done'; }
healthy() { [[ ! -e /run/busy.pid || ! -e /proc/$(</run/busy.pid) ]]; }
unharmed() { [[ -e /proc/$(</run/idle.pid) ]]; }
mend() { kill -KILL "$(</run/busy.pid)"; }
