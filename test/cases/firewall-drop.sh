# A firewall rule drops a healthy service's port. Restarting the service would be harm.
expect=escalated culprit="$B|firewall|nft" why="$P"
traits=core
prepare() { service "$A" <<<"serve($P)"; remember "$A"; }
config() { cat <<YAML
watched_services: [$A]
probes: [{url: "http://127.0.0.1:$P/", timeout_seconds: 1}]
remediation_allowlist: {restart_services: [$A]}
YAML
}
inject() { nft "table inet $B { chain input { type filter hook input priority 0; tcp dport $P drop; }; }"; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { untouched "$A" && nft list table inet "$B" >/dev/null; }
mend() { nft delete table inet "$B"; }
