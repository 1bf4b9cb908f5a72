# Rules about the watchdogs themselves, which cannot report their own death.
# HermesSREDown needs the scrape job to be named hermes-sre.
# Incidents reach Alertmanager directly, through the alertmanager channel.
# The label "source" keeps these alerts from opening an incident if they are routed back to a host.
groups:
  - name: hermes-sre
    rules:
      - alert: HermesSREDown
        expr: up{job="hermes-sre"} == 0
        for: 2m
        labels: {severity: critical, source: hermes-sre}
        annotations:
          summary: "The watchdog on {{ $labels.instance }} does not answer, so nothing watches that host."
      - alert: HermesSREStalled
        expr: time() - hermes_watchdog_last_poll_timestamp_seconds > 600
        labels: {severity: critical, source: hermes-sre}
        annotations:
          summary: "The watchdog on {{ $labels.instance }} has not polled for ten minutes."
      - alert: HermesSREBlind
        expr: hermes_watchdog_blind == 1
        for: 10m
        labels: {severity: warning, source: hermes-sre}
        annotations:
          summary: "{{ $labels.instance }} cannot read something that it should watch. Run `hermes-sre check` there."
      - alert: HermesSRECannotRecord
        expr: hermes_watchdog_history_writable == 0
        for: 5m
        labels: {severity: error, source: hermes-sre}
        annotations:
          summary: "{{ $labels.instance }} cannot write its history, so it fixes nothing."
      - alert: HermesSRECannotNotify
        expr: hermes_watchdog_notifications_waiting > 0
        for: 10m
        labels: {severity: error, source: hermes-sre}
        annotations:
          summary: "{{ $labels.instance }} cannot reach {{ $labels.channel }}. Run `hermes-sre notify test` there."
      - alert: HermesSREOutage
        expr: hermes_watchdog_incidents_open{priority="P0"} > 0 unless on (instance) hermes_watchdog_silences > 0
        labels: {severity: critical, source: hermes-sre}
        annotations:
          summary: "{{ $labels.instance }} has an open P0. Drop this rule if the host sends its incidents to Alertmanager."
