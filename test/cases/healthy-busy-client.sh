# Nothing is wrong: one client, in a network namespace inside the test host, makes nearly all requests, and each is served at once.
expect=quiet seconds=10
prepare() {
  neighbour clients 192.0.2.50
  service "$A" <<<"serve($Q)"
  site "listen $P; location / { proxy_pass http://127.0.0.1:$Q; }"
  remember nginx "$A"
}
config() { cat <<YAML
watched_services: [nginx, $A]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [nginx, $A], block_addresses: [192.0.2.0/24]}
YAML
}
inject() { stray ip netns exec clients timeout 30 curl -s --rate 80/s -H 'Connection: close' "http://192.0.2.1:$P/item/[1-1600]"; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { untouched nginx "$A" && ip netns exec clients curl -fs -m 2 -o /dev/null "192.0.2.1:$P"; }
