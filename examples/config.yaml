# A web server that mends its usual faults by itself, and asks before it kills or blocks anything.
watched_services: [nginx, shop, redis-server]
critical_services: [nginx]
probes:
  - url: "http://127.0.0.1/health"
disk_thresholds: {/backup: 97}

auto_remediate: true
ask_first: [kill_process, block_address]
remediation_allowlist:
  restart_services: [nginx, shop, redis-server]
  reload_services: [nginx]
  clean_log_dirs: [/var/log/nginx, /var/log/shop]
  truncate_logs: [/var/log/shop/*.log]
  kill_processes: [convert, ffmpeg]
  block_addresses: [0.0.0.0/0, "::/0"]
  never_block: [10.0.0.0/8]
