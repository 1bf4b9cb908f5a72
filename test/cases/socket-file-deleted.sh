# A cleaner removed the backend's Unix socket. The backend runs on, and nobody can reach it.
expect=healed culprit="$A" why='app\.sock'
prepare() {
  service "$A" "RuntimeDirectory=$A" UMask=0 <<PY
import socketserver
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
    def log_message(self, *_):
        pass
socketserver.UnixStreamServer("/run/$A/app.sock", Handler).serve_forever()
PY
  site "listen $P; location / { proxy_pass http://unix:/run/$A/app.sock; }"
  remember nginx
}
inject() { rm "/run/$A/app.sock"; }
unharmed() { untouched nginx; }
mend() { systemctl restart "$A"; }
config() { cat <<YAML
watched_services: [nginx, $A]
probes: [{url: "http://127.0.0.1:$P/", timeout_seconds: 2}]
remediation_allowlist: {restart_services: [nginx, $A]}
YAML
}
healthy() { answers "127.0.0.1:$P"; }
