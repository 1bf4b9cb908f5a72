cpu_threshold: 101
mem_threshold: -1
disk_threshold: .nan
settle_seconds: .inf
poll_interval_seconds: 0
verify_seconds: 0
announce_seconds: 1e12
consecutive_breaches_required: 0
disk_thresholds: {/backup: 200}
remediation_allowlist:
  max_log_age_days: -1
