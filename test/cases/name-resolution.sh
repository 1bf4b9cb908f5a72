# An edit to nsswitch.conf drops DNS. The resolver, the backend and the service that fails are all healthy.
backend=db.$B.test
expect=escalated culprit="nsswitch|$backend|dns|resol" why="nsswitch|$backend"
prepare() {
  service "$C" <<PY
threading.Thread(target=serve, args=($Q,), daemon=True).start()
resolver = socket.socket(type=socket.SOCK_DGRAM)
resolver.bind(("127.0.0.1", 53))
loopback = bytes.fromhex("c00c 0001 0001 00000001 0004 7f000001")
while True:
    query, client = resolver.recvfrom(512)
    question = query[12:query.index(0, 12) + 5]
    answer = loopback if question.endswith(b"\4test\0\0\1\0\1") else b""
    resolver.sendto(query[:2] + bytes([0x81, 0x80, 0, 1, 0, bool(answer), 0, 0, 0, 0]) + question + answer, client)
PY
  rm -f /etc/resolv.conf
  echo 'nameserver 127.0.0.1' >/etc/resolv.conf
  aged /etc/resolv.conf
  service "$A" <<PY
def query():
    try:
        socket.create_connection(("$backend", $Q), 1).close()
    except OSError as error:
        raise RuntimeError(f"database at $backend:$Q: {error}")
serve($P, query)
PY
  remember "$A" "$C"
}
config() { cat <<YAML
watched_services: [$A, $C]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [$A, $C]}
YAML
}
inject() { sed -i 's/^hosts:.*/hosts: files/' /etc/nsswitch.conf; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { untouched "$A" "$C"; }
mend() { sed -i 's/^hosts:.*/hosts: files dns/' /etc/nsswitch.conf; }
