watched_containers: [/shop]
watched_ecs_services: ["*/shop"]
watched_lambdas: ["arn:aws:lambda:eu-west-1:1:function:resize"]
watched_namespaces: [default]
kubernetes: {kubeconfig: ~/.kube/config}
aws: {endpoint_url: "127.0.0.1:5000"}
redis_servers: [{address: "redis://:hunter2@cache:6379"}]
remediation_allowlist:
  rollback_deployments: [shop, prod/shop]
  max_lambda_timeout_seconds: 1000
  flush_caches: ["127.0.0.1:6379", "127.0.0.1:6379/*"]
