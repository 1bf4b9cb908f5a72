# Who hears of what. The addresses and keys go in secrets.env, beside this file:
#
#   SLACK_WEBHOOK_URL=...
#   OUTAGES_SLACK_URL=...
#   PAGERDUTY_ROUTING_KEY=...
#   ALERTMANAGER_URL=http://alertmanager.example.com:9093
#   HERMES_SRE_HEARTBEAT_URL=...
#
# Then run: hermes-sre notify test
notify:
  - type: slack                  # every severity
  - type: slack
    name: outages
    url_env: OUTAGES_SLACK_URL
    severities: [P0]
  - type: pagerduty
    severities: [P0, P1]
  - type: alertmanager
  - type: hermes                 # through the chat that Hermes is connected to
    to: telegram

hermes:
  user: ops

cooldown_minutes: 15             # before the first repeat; each later one waits twice as long
quiet_hours:                     # P0 still gets through
  - {start: "23:00", end: "07:00", timezone: Europe/Berlin}

metrics_port: 9877
