# Nothing is wrong: a cache warms up as fast as a leak would, to under half of the host's memory, and stays there.
expect=quiet seconds=10
traits=alone
prepare() {
  service "$A" <<PY
cache = []
def warm():
    for _ in range(16):
        cache.append(b"x" * (50 << 20))
        time.sleep(0.1)
signal.signal(signal.SIGUSR1, lambda *_: threading.Thread(target=warm).start())
serve($P)
PY
  remember "$A"
}
config() { echo "watched_services: [$A]"; echo "remediation_allowlist: {restart_services: [$A]}"; }
inject() { systemctl kill -s USR1 "$A"; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { untouched "$A"; }
