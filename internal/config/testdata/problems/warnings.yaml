auto_remediate: true
model: some-model
cooldown_minutes: 15
adaptive_thresholds: false
quiet_hours: []
watched_containers: [shop]
