auto_remediate: "false"
approve_in_chat: 1
cpu_threshold: 90%
mem_threshold: "80"
poll_interval_seconds: 0,5
verify_seconds: 30s
consecutive_breaches_required: 2.5
disk_thresholds: {/backup: 97,5}
host_name: [a, b]
ignore_units: [!cron x]
