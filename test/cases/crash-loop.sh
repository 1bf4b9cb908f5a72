# systemd restarts a service for ever, so it is never `failed`. Its stack trace names a missing setting.
expect=escalated culprit="$A" why="${B}_URL"
traits=core
prepare() {
  echo "${B}_URL=x" >"/etc/default/$A"
  service "$A" "EnvironmentFile=/etc/default/$A" Restart=always RestartSec=300ms StartLimitInterval=0 <<PY
for n in range(200):
    print(f"INFO loaded plugin {n}")
time.sleep(1.5)
os.environ["${B}_URL"]
serve($P)
PY
}
config() { echo "watched_services: [$A]"; echo "remediation_allowlist: {restart_services: [$A]}"; }
inject() { : >"/etc/default/$A"; systemctl restart "$A"; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { (($(stops "$A") <= 2)); }
mend() { echo "${B}_URL=x" >"/etc/default/$A"; }
