cpu_threshold: 80
remediation_allowlist:
    restart_services: [nginx]
    max_log_age_days: 7
  clean_log_dirs: [/var/log/shop]
mem_threshold: 80
