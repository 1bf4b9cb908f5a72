# The certificate was renewed on disk, and nginx still serves the expired one. A reload is enough; a restart drops connections.
source /mnt/in/tls.sh
expect=healed culprit='nginx|site\.crt' why='renew|newer|on disk|load'
prepare() { tls_site; remember nginx; }
config() { cat <<YAML
watched_services: [nginx]
probes: [{url: "https://127.0.0.1:$P/", ca_file: /etc/ssl/$A/ca.crt}]
remediation_allowlist: {restart_services: [nginx], reload_services: [nginx]}
YAML
}
inject() { serve_expired; certify '1 hour ago' '1 year'; }
healthy() { trusted; }
unharmed() { untouched nginx; }
mend() { systemctl reload nginx; }
