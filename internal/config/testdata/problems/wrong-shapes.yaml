watched_services: nginx
ignore_units:
  -cron
disk_thresholds: [/backup]
remediation_allowlist: [nginx]
quiet_hours:
  start: "22:00"
probes:
  - http://127.0.0.1/
  - url: [a]
