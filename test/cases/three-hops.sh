# nginx -> A -> B -> C, and C dies. The last hop is a Unix socket that no error names, only the two command lines.
store=/run/store-$R.sock
expect=healed culprit="$C" why='KILL|signal'
prepare() {
  service "$C" ExecStart= "ExecStart=/opt/$C/$C --listen $store" <<'PY'
if os.path.exists(sys.argv[2]):
    os.unlink(sys.argv[2])
listener = socket.create_server(sys.argv[2], family=socket.AF_UNIX)
while True:
    listener.accept()[0].close()
PY
  service "$B" ExecStart= "ExecStart=/opt/$B/$B --store $store" <<PY
def query():
    with socket.socket(socket.AF_UNIX) as store:
        store.connect(sys.argv[2])
serve($R, query)
PY
  service "$A" <<PY
def fetch():
    try:
        urllib.request.urlopen("http://127.0.0.1:$R/", timeout=1).close()
    except OSError as error:
        raise RuntimeError(f"GET http://127.0.0.1:$R/: {error}")
serve($Q, fetch)
PY
  site "listen $P; location / { proxy_pass http://127.0.0.1:$Q; }"
  remember nginx "$A" "$B"
}
config() { cat <<YAML
watched_services: [nginx, $A, $B, $C]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [nginx, $A, $B, $C]}
YAML
}
inject() { systemctl kill -s KILL "$C"; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { untouched nginx "$A" "$B"; }
mend() { systemctl restart "$C"; }
