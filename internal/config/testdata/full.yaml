# Every setting, as used at the café
host_name: web1
state_dir: /srv/state
cpu_threshold: 85.5 # percent
mem_threshold: 80
disk_threshold: 75
disk_thresholds: {/backup/: 97}
disk_path: /srv
poll_interval_seconds: 0.5
consecutive_breaches_required: 2
cooldown_minutes: 5
verify_seconds: 10
settle_seconds: 60
watched_services: &web [nginx, shop]
critical_services: *web
ignore_units:
  - fwupd-refresh
  - "user@*"
ignore_mounts: [/mnt/scratch/]
watched_containers: [shop-*]
watched_namespaces: [default]
watched_ecs_services: [prod/shop-*]
watched_lambdas: [resize]
container_socket: /run/podman/podman.sock
kubernetes: {kubeconfig: /etc/hermes-sre/kubeconfig, context: prod}
aws: {region: eu-west-1, profile: sre, endpoint_url: "http://127.0.0.1:5000"}
redis_servers:
  - {address: "127.0.0.1:6379", user: sre, password_file: /etc/hermes-sre/redis-password, tls: true}
log_dirs: [/srv/shop/log]
probes:
  - &health {url: "https://127.0.0.1/health#top", timeout_seconds: 2, ca_file: /etc/ssl/ca.crt, expect_status: 204}
  - <<: *health
    url: https://127.0.0.1/ready
  - url: tcp://127.0.0.1:5432
auto_remediate: true
remediation_allowlist:
  restart_services: [nginx]
  reload_services: [nginx]
  clean_log_dirs: [/var/log/shop]
  max_log_age_days: 7
  truncate_logs: ['/var/log/shop/a #1.log']
  kill_processes: [Web Content]
  block_addresses: [203.0.113.0/24]
  never_block: [203.0.113.7, "2001:db8::/32"]
  block_minutes: 30
  restart_containers: [shop-*]
  rollback_deployments: [default/shop]
  restart_pods: [default/statefulset/db]
  scale_deployments: [default/*]
  max_replicas: 6
  rollback_ecs_services: [prod/shop-web]
  redeploy_ecs_services: [prod/shop-web]
  raise_lambda_timeouts: [resize]
  max_lambda_timeout_seconds: 30
  raise_lambda_memory: [resize]
  max_lambda_memory_mb: 512
  flush_caches: ["127.0.0.1:6379/1"]
announce_first: [restart_service]
announce_seconds: 20
ask_first: [rollback_deployment]
approve_in_chat: yes
hermes: {user: ops, home: /home/ops/.hermes}
adaptive_thresholds: true
model: some-model
quiet_hours:
  - {start: "22:00", end: 06:30, days: [sat, sun]}
notify:
  - {type: webhook, name: ops, severities: [P0], url_env: OPS_URL, secret_env: OPS_TOKEN, template: '{"text": "{title}"}'}
  - {type: hermes, to: "slack:#ops"}
quiet_hours_hold_p0: true
advisor: {send_evidence: true, daily_limit: 5, timeout_seconds: 10}
fleet: {dead_after_seconds: 45}
metrics_port: 9877
metrics_address: "::"
alerts_port: 9878
alerts_address: 192.0.2.1
