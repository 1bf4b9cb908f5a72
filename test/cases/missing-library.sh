# Redis has lost a shared library. systemd retries until its start limit, which is the last thing logged and not the cause.
expect=escalated culprit='redis|liblzf' why='liblzf'
prepare() { systemctl start redis-server; }
config() { cat <<YAML
watched_services: [redis-server]
probes: [{url: "tcp://127.0.0.1:6379"}]
remediation_allowlist: {restart_services: [redis-server]}
YAML
}
inject() {
  mkdir /var/tmp/removed
  mv /usr/lib/*/liblzf.so.* /var/tmp/removed
  systemctl restart redis-server || true
}
healthy() { [[ $(redis-cli ping) == PONG ]]; }
# One start makes up to six failures: five tries and the start limit.
unharmed() { (($(failures redis-server) <= 12)); }
mend() { mv /var/tmp/removed/* /usr/lib; systemctl reset-failed redis-server; systemctl start redis-server; }
