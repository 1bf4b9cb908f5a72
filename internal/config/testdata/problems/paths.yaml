state_dir: ~/state
disk_path: ""
disk_thresholds: {backup: 90}
remediation_allowlist:
  clean_log_dirs:
    - /
    - /*
    - /var/..
    - logs
    - /var/log/[a
