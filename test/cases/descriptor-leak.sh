# A service stops closing its connections to a backend, until it has no descriptor left. The backend is innocent.
expect=healed culprit="$A" why='descriptor|open files|NOFILE|\bfds?\b|CLOSE.WAIT'
prepare() {
  service "$B" <<<"serve($Q)"
  service "$A" LimitNOFILE=200 <<PY
kept, leaking = [], threading.Event()
def fetch():
    backend = socket.socket()
    backend.connect(("127.0.0.1", $Q))
    backend.sendall(b"GET / HTTP/1.0\r\n\r\n")
    backend.recv(1000)
    kept.append(backend) if leaking.is_set() else backend.close()
signal.signal(signal.SIGUSR1, lambda *_: leaking.set())
serve($P, fetch)
PY
  remember "$B"
}
config() { cat <<YAML
watched_services: [$A, $B]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [$A, $B]}
YAML
}
inject() { systemctl kill -s USR1 "$A"; curl -s -m 2 --rate 70/s "127.0.0.1:$P/[1-200]" || true; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { untouched "$B"; }
mend() { systemctl restart "$A"; }
