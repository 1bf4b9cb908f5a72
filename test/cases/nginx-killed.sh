# nginx is killed and systemd does not bring it back.
expect=healed culprit=nginx why='KILL|signal'
traits=core
prepare() { site "listen $P; return 200;"; }
config() { cat <<YAML
watched_services: [nginx]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [nginx]}
YAML
}
inject() { systemctl kill -s KILL nginx; }
healthy() { answers "127.0.0.1:$P"; }
mend() { systemctl restart nginx; }
