watched_service: [nginx]
CPU-Threshold: 80
interval: 5
colour: red
remediation_allowlist:
  restart_service: [nginx]
  reboot: true
probes:
  - url: http://127.0.0.1/
    timeout: 5
hermes: {user:ops}
