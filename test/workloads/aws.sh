# ECS and Lambda faults, side by side, on moto. aws.py arranges them.
prepare() {
  install -D -m 600 /dev/stdin /root/.aws/credentials <<<$'[sre]\naws_access_key_id = testing\naws_secret_access_key = testing'
  install -D -m 600 /dev/stdin /etc/hermes-sre/secrets.env <<<'AWS_EC2_METADATA_DISABLED=true'
  systemctl set-environment AWS_EC2_METADATA_DISABLED=true
  systemd-run -q -u moto -E PYTHONPATH=/mnt/in/moto python3 /mnt/in/aws.py
  for _ in 1 2 3; do await test -e /run/aws-ready && break; done
}
config() { cat <<YAML
poll_interval_seconds: 2
settle_seconds: 30
aws: {region: eu-west-1, profile: sre, endpoint_url: "http://127.0.0.1:4566"}
watched_ecs_services: [prod/*]
watched_lambdas: ["*"]
remediation_allowlist:
  rollback_ecs_services: [prod/*]
  redeploy_ecs_services: [prod/*]
  raise_lambda_timeouts: ["*"]
  raise_lambda_memory: ["*"]
YAML
}
inject() { curl -fsS -X POST 127.0.0.1:4566/test/inject; }
well() { curl -fsS "127.0.0.1:4566/test/well/${1#*/}"; }
unharmed() { [[ $(curl -fsS 127.0.0.1:4566/test/limits) == 'calm 3 128, hopeless 3 128, hungry 3 256, idle 3 128, raising 3 128, slow-new 12 128, slow-old 12 128' ]]; }
