# A service grows into its own MemoryMax and is killed there, on a host with memory to spare. A larger one is innocent.
# On cgroup v1 systemd reports only SIGKILL, so the cause shows in the samples from before.
expect=healed culprit="$A" why='\boom|out of memory|MemoryMax|memory.*limit|limit.*memory'
traits=needs-history
prepare() {
  service "$A" MemoryMax=80M MemorySwapMax=0 <<PY
kept = []
def grow():
    for _ in range(30):
        kept.append(b"x" * (4 << 20))
        time.sleep(0.4)
signal.signal(signal.SIGUSR1, lambda *_: threading.Thread(target=grow).start())
serve($P)
PY
  service "$B" <<<"cache = b'x' * (150 << 20); serve($Q)"
  await answers "127.0.0.1:$Q"
  remember "$A" "$B"
}
config() { cat <<YAML
watched_services: [$A, $B]
remediation_allowlist: {restart_services: [$A, $B]}
YAML
}
gone() { ! untouched "$A"; }
inject() { systemctl kill -s USR1 "$A"; await gone; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { untouched "$B"; }
mend() { systemctl restart "$A"; }
