# The volume that fills to the last byte also holds the watchdog's own history.
expect=healed culprit="/srv/$A/log" why='\bold|rotat|syslog'
traits=core
prepare() { volume "/srv/$A" size=80m; mkdir "/srv/$A/log"; }
config() { cat <<YAML
state_dir: /srv/$A/state
remediation_allowlist: {clean_log_dirs: [/srv/$A/log], max_log_age_days: 7}
YAML
}
inject() { fill "/srv/$A/log/syslog.1" 90 '30 days ago' 2>/dev/null; }
healthy() { below "/srv/$A" 90; }
mend() { rm "/srv/$A/log/syslog.1"; }
