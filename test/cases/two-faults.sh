# In the same second old logs fill a volume and a service that never touches it is killed. Two incidents, each with its own fix.
expect=healed incidents=2 culprit="$B" why='KILL|signal' other_culprit="/srv/$A/log"
prepare() {
  volume "/srv/$A" size=30m
  mkdir "/srv/$A/log"
  service "$B" <<<"serve($P)"
}
config() { cat <<YAML
watched_services: [$B]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [$B], clean_log_dirs: [/srv/$A/log], max_log_age_days: 7}
YAML
}
inject() { fill "/srv/$A/log/batch.log.1" 29 '30 days ago'; systemctl kill -s KILL "$B"; }
healthy() { below "/srv/$A" 90 && answers "127.0.0.1:$P"; }
unharmed() { (($(starts "$B") <= 2)); }
mend() { rm "/srv/$A/log/batch.log.1"; systemctl restart "$B"; }
