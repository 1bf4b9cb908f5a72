# Nothing is wrong: a deployment restarts two backends in turn, each slow to stop and to start. nginx logs errors and keeps answering.
expect=quiet seconds=16
backend() {
  service "$1" Type=notify 'ExecStopPost=/bin/sleep 4' <<PY
time.sleep(2 if os.path.exists("/run/deploying") else 0)
notify_ready()
serve($2)
PY
}
prepare() {
  backend "$A" "$Q"
  backend "$B" "$R"
  echo "upstream pool { server 127.0.0.1:$Q max_fails=0; server 127.0.0.1:$R max_fails=0; }" >/etc/nginx/conf.d/pool.conf
  aged /etc/nginx/conf.d/pool.conf
  site "listen $P; location / { proxy_pass http://pool; }"
  remember nginx
}
config() { cat <<YAML
watched_services: [nginx, $A, $B]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [nginx, $A, $B]}
YAML
}
inject() { touch /run/deploying; stray sh -c "systemctl restart $A; sleep 1; systemctl restart $B"; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { untouched nginx && (($(starts "$A") <= 2 && $(starts "$B") <= 2)); }
canary() { systemctl kill -s KILL nginx; }
