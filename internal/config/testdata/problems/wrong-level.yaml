restart_services: [nginx]
clean_log_dir: [/var/log/shop]
remediation_allowlist:
  auto_remediate: true
