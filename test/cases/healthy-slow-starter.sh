# Nothing is wrong: a restarted service takes twelve seconds to open its port, well within its start timeout.
expect=quiet seconds=14
prepare() {
  service "$A" Type=notify TimeoutStartSec=60 <<PY
if os.path.exists("/run/$A.cold"):
    print("replaying the journal")
    time.sleep(12)
notify_ready()
serve($P)
PY
}
config() { cat <<YAML
watched_services: [$A]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [$A]}
YAML
}
inject() { touch "/run/$A.cold"; systemctl restart --no-block "$A"; }
healthy() { [[ $(systemctl is-active "$A") == activating ]] || await answers "127.0.0.1:$P"; }
unharmed() { (($(stops "$A") == 1 && $(starts "$A") <= 2 && $(failures "$A") == 0)); }
