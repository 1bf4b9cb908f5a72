remediation_allowlist:
	max_log_age_days: 7
cpu_threshold: 800
watched_services: [“nginx”]
ignore_units:
  – cron
host_name: web​1
