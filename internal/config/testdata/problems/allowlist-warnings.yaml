watched_services: [nginx.service, shop-*]
remediation_allowlist:
  restart_services: [nginx, shop-api, redis]
  kill_processes: [a-very-long-process-name]
