# Two hops behind nginx, a backend takes three seconds a request. It is alive, so nothing is restarted.
expect=escalated culprit="$B" why='slow|time|answer'
prepare() {
  service "$B" <<PY
delay = [0]
signal.signal(signal.SIGUSR1, lambda *_: delay.append(3))
http.server.HTTPServer = http.server.ThreadingHTTPServer
serve($R, lambda: time.sleep(delay[-1]))
PY
  service "$A" <<PY
http.server.HTTPServer = http.server.ThreadingHTTPServer
serve($Q, lambda: urllib.request.urlopen("http://127.0.0.1:$R/").close())
PY
  site "listen $P; location / { proxy_pass http://127.0.0.1:$Q; proxy_read_timeout 1s; }"
  remember nginx "$A"
}
inject() { systemctl kill -s USR1 "$B"; }
unharmed() { untouched nginx "$A"; }
config() { cat <<YAML
watched_services: [nginx, $A, $B]
probes: [{url: "http://127.0.0.1:$P/", timeout_seconds: 2}]
remediation_allowlist: {restart_services: [nginx, $A, $B]}
YAML
}
healthy() { answers "127.0.0.1:$P"; }
mend() { systemctl restart "$B"; }
