# A typo in a config file stops nginx. No restart can help: name the file, and do not hammer the unit.
expect=escalated culprit="nginx|$A" why="$A\.conf"
traits=core
prepare() { site "listen $P; return 200;"; }
config() { cat <<YAML
watched_services: [nginx]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [nginx]}
YAML
}
inject() { echo "proxy_read_timout 30;" >"/etc/nginx/conf.d/$A.conf"; systemctl restart nginx || true; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { (($(failures nginx) <= 2)) && [[ -e /etc/nginx/conf.d/$A.conf ]]; }
mend() { rm "/etc/nginx/conf.d/$A.conf"; systemctl restart nginx; }
