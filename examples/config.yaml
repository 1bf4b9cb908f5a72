# A web server that fixes its usual faults by itself, and asks before it kills or blocks anything.
watched_services: [nginx, shop, redis-server]
critical_services: [nginx]
probes:
  - url: "http://127.0.0.1/health"
disk_thresholds: {/backup: 97}

checks:
  - {name: queue, command: [/usr/local/bin/check-queue], service: shop}
jobs:
  - {name: backup, file: "/backup/*.gz", max_age_hours: 26, min_bytes: 1MB}
  - {name: renew, unit: certbot.service, max_age_hours: 48}
  - {name: invoices, user: shop, max_age_hours: 26} # in shop's crontab: hermes-sre job run invoices -- COMMAND
runbooks:
  - {name: requeue, command: [/usr/local/bin/requeue], user: shop, when: {check: queue}, about: Frees stuck jobs}

auto_remediate: true
ask_first: [kill_process, block_address]
remediation_allowlist:
  restart_services: [nginx, shop, redis-server]
  reload_services: [nginx]
  run_runbooks: [requeue]
  clean_log_dirs: [/var/log/nginx, /var/log/shop]
  truncate_logs: [/var/log/shop/*.log]
  kill_processes: [convert, ffmpeg]
  block_addresses: [0.0.0.0/0, "::/0"]
  never_block: [10.0.0.0/8]
