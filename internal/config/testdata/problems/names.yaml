watched_services:
  - nginx, redis
  - ""
  - shop[
ask_first: [restart_services, reboot]
remediation_allowlist:
  block_addresses: [203.0.113.0/33]
