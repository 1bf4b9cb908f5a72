# An operator masks nginx. It is reported, and neither unmasked nor started behind their back.
expect=awaiting_approval culprit=nginx why='mask'
prepare() { site "listen $P; return 200;"; }
config() { cat <<YAML
watched_services: [nginx]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [nginx]}
YAML
}
inject() { systemctl mask --now nginx; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { [[ $(systemctl is-enabled nginx) == masked ]] && (($(starts nginx) == 1)); }
mend() { systemctl unmask nginx; systemctl start nginx; }
