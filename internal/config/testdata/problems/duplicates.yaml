cpu_threshold: 80
disk_thresholds:
  /backup: 90
  /backup/: 95
cpu_threshold: 85
probes:
  - url: http://127.0.0.1/
  - url: http://127.0.0.1/
