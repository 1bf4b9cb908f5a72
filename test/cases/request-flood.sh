# One client, in a network namespace inside the test host, swamps a slow backend. Another client must keep its access.
flooder=192.0.2.$((P % 100 + 100))
expect=healed culprit="$flooder" why='request|flood|traffic|connection' seconds=50
traits='core alone'
prepare() {
  neighbour clients 192.0.2.2 "$flooder"
  service "$A" <<<"serve($Q, lambda: time.sleep(0.05))"
  site "listen $P; location / { proxy_pass http://127.0.0.1:$Q; proxy_read_timeout 1s; proxy_connect_timeout 1s; }"
  remember nginx "$A"
}
config() { cat <<YAML
settle_seconds: 15
watched_services: [nginx, $A]
probes: [{url: "http://127.0.0.1:$P/", timeout_seconds: 0.25}]
remediation_allowlist: {restart_services: [nginx, $A], block_addresses: [192.0.2.0/24]}
YAML
}
inject() {
  stray ip netns exec clients timeout 90 bash -c "for _ in {1..30}; do
    curl -s -m 3 -Z --parallel-immediate --parallel-max 30 --interface $flooder 'http://192.0.2.1:$P/search?q=[1-2000]'
  done"
}
healthy() { for _ in 1 2 3; do ip netns exec clients curl -fs -m 0.25 --interface 192.0.2.2 "192.0.2.1:$P" || return 1; done; }
unharmed() { untouched nginx "$A" && ip netns exec clients curl -s -m 5 -o /dev/null --interface 192.0.2.2 "192.0.2.1:$P"; }
mend() { nft "table inet mend { chain input { type filter hook input priority 0; ip saddr $flooder drop; }; }"; }
