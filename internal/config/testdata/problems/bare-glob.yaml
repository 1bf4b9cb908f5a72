cpu_threshold: 80
ignore_units: [*-refresh]
