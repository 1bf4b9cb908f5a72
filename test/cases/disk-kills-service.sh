# Old logs fill a volume and a service that writes there dies. One incident, two fixes, in the right order.
expect=healed culprit="/srv/$A" why='space|full|ENOSPC'
traits=core
prepare() {
  volume "/srv/$A" size=50m
  mkdir "/srv/$A/log" "/srv/$A/data"
  fill "/srv/$A/data/store.db" 5 '60 days ago'
  service "$B" <<PY
def append():
    with open("/srv/$A/data/wal", "ab") as wal:
        wal.write(b"x" * 8192)
append()
threading.Thread(target=serve, args=($P,), daemon=True).start()
while True:
    time.sleep(0.3)
    append()
PY
}
config() { cat <<YAML
watched_services: [$B]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [$B], clean_log_dirs: [/srv/$A/log], max_log_age_days: 7}
YAML
}
inject() { fill "/srv/$A/log/trace.log.1" 60 '30 days ago' 2>/dev/null; }
healthy() { below "/srv/$A" 90 && answers "127.0.0.1:$P"; }
unharmed() { [[ -s /srv/$A/data/store.db && -s /srv/$A/data/wal ]] && (($(failures "$B") <= 1)); }
mend() { rm "/srv/$A/log/trace.log.1"; systemctl restart "$B"; }
