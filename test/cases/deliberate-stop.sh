# An operator stops a service for a restore. It is reported, and not started behind their back.
expect=awaiting_approval culprit="$A" why='stop'
traits=core
prepare() { service "$A" <<<"serve($P)"; }
config() { cat <<YAML
watched_services: [$A]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [$A]}
YAML
}
inject() { systemctl stop "$A"; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { (($(starts "$A") == 1)); }
mend() { systemctl start "$A"; }
