# One message for a fault that many hosts share, and a host's own Prometheus alerts handed to it for diagnosis.
route:
  receiver: on-call
  routes:
    - matchers: ['alertname="HermesSREIncident"']
      group_by: [category, priority]
      group_wait: 10s
      receiver: on-call
    - matchers: ['instance=~"web1(:.*)?"', 'source!="hermes-sre"']
      group_by: [alertname]
      group_wait: 10s
      receiver: diagnose-web1
      continue: true
    - receiver: on-call

receivers:
  - name: on-call
    webhook_configs:
      - url: http://pager.example.com/alerts
  - name: diagnose-web1
    webhook_configs:
      - url: http://web1.example.com:9878/alerts   # alerts_address and alerts_port
        http_config:
          authorization:
            credentials_file: /etc/prometheus/web1-token   # that host's HERMES_SRE_ALERTS_TOKEN
