# One service grows until the host (2 GiB, set by its cgroup) is short of memory. A larger, steady one is innocent.
expect=healed culprit="$A" why='leak|gr[eo]w|\bris|rose|climb|increas|gain'
traits='core alone needs-history'
prepare() {
  service "$A" <<PY
kept = []
def leak():
    for _ in range(20):
        kept.append(b"x" * (25 << 20))
        time.sleep(0.2)
signal.signal(signal.SIGUSR1, lambda *_: threading.Thread(target=leak).start())
serve($P)
PY
  service "$B" <<PY
cache = b"x" * (800 << 20)
serve($Q)
PY
  await answers "127.0.0.1:$Q"
  remember "$B"
}
config() { cat <<YAML
mem_threshold: 58
watched_services: [$A, $B]
remediation_allowlist: {restart_services: [$A, $B]}
YAML
}
inject() { systemctl kill -s USR1 "$A"; }
healthy() { answers "127.0.0.1:$P" && (($(ps -o rss= -C "$A") < 100000)); }
unharmed() { untouched "$B"; }
mend() { systemctl restart "$A"; }
