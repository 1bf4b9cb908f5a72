# The certificate that nginx serves has expired, and so has the one on disk. Only a renewal helps.
source /mnt/in/tls.sh
expect=escalated culprit="nginx|site\.crt|cert|:$P" why='expire'
prepare() { tls_site; remember nginx; }
config() { cat <<YAML
watched_services: [nginx]
probes: [{url: "https://127.0.0.1:$P/", ca_file: /etc/ssl/$A/ca.crt}]
remediation_allowlist: {restart_services: [nginx], reload_services: [nginx]}
YAML
}
inject() { serve_expired; }
healthy() { trusted; }
unharmed() { untouched nginx && (($(reloads nginx) <= 2)); }
mend() { certify '1 hour ago' '1 year'; systemctl reload nginx; }
