# A service that takes one request at a time waits, with no timeout, for a backend whose threads are stuck. It only looks hung.
expect=healed culprit="$B" why='answer|hung'
prepare() {
  service "$B" <<PY
stall = []
signal.signal(signal.SIGUSR1, lambda *_: stall.append(1))
http.server.HTTPServer = http.server.ThreadingHTTPServer
serve($Q, lambda: stall and threading.Event().wait())
PY
  service "$A" <<<"serve($P, lambda: urllib.request.urlopen('http://127.0.0.1:$Q/').close())"
  remember "$A"
}
inject() { systemctl kill -s USR1 "$B"; }
unharmed() { untouched "$A"; }
config() { cat <<YAML
watched_services: [$A, $B]
probes: [{url: "http://127.0.0.1:$P/", timeout_seconds: 2}]
remediation_allowlist: {restart_services: [$A, $B]}
YAML
}
healthy() { answers "127.0.0.1:$P"; }
mend() { systemctl restart "$B" "$A"; }
