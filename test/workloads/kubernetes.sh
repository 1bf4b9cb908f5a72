# Kubernetes faults, side by side. Each workload is named after what happens to it. The test has run kubernetes-up.
# shellcheck disable=SC2016 # the scripts are for the shell inside a container

# workload NAME SCRIPT [CONTAINER FIELD]...: with $kind, $replicas, $strategy and $pod (a further field of the pod) to vary it.
workload() {
  local name=$1 script=$2
  shift 2
  kubectl apply -n "${namespace:-default}" -f - >/dev/null <<YAML
apiVersion: apps/v1
kind: ${kind:-Deployment}
metadata: {name: $name}
spec:
  replicas: ${replicas:-1}
  ${strategy:-}
  selector: {matchLabels: {app: $name}}
  template:
    metadata: {labels: {app: $name}}
    spec:
      nodeName: ${node-node}
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      volumes: [{name: faults, hostPath: {path: /run/faults}}${volume:-}]
      ${pod:-}
      containers:
        - name: app
          image: ${image:-local/box:1}
          volumeMounts: [{name: faults, mountPath: /faults}${mount:-}]
          command: [/bin/sh, -c, '$script']
$(printf '          %s\n' "$@")
YAML
}
idle='exec sleep 999'
login='[ $DB_PASSWORD = right ] && exec sleep 999; echo "FATAL: password authentication failed, with $DB_PASSWORD"; exit 1'
probe() { echo "$1Probe: {exec: {command: [/bin/sh, -c, '$2']}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: ${3:-1}}"; }

prepare() {
  mkdir /run/faults
  kubectl create namespace secret >/dev/null
  kubectl apply -f /mnt/in/read-only.yaml -f /mnt/in/fixes.yaml >/dev/null
  replicas=2 workload password "$login" 'env: [{name: DB_PASSWORD, value: right}]'
  for name in image secret volume roomless; do workload $name "$idle"; done
  workload wedged 'until rm /faults/wedged 2>/dev/null; do sleep 1; done; echo >/stuck; exec sleep 999' "$(probe readiness '[ ! -e /stuck ] || { echo deadlock; exit 1; }')"
  workload busy 'echo >/faults/busy-$RANDOM; exec sleep 999' \
    "$(probe readiness '[ ! -e /faults/load ] || [ $(ls /faults | grep -c busy-) -gt 1 ] || { echo too many requests; exit 1; }')"
  workload innocent "$idle"
  kubectl rollout status deploy --timeout 100s >/dev/null
}
config() { cat <<YAML
mem_threshold: 100
settle_seconds: 60
watched_namespaces: [default, secret]
kubernetes: {kubeconfig: /root/.kube/hermes-sre}
remediation_allowlist: {rollback_deployments: [default/*], restart_pods: [default/*], scale_deployments: [default/*], max_replicas: 2}
YAML
}
inject() {
  replicas=2 workload password "$login" 'env: [{name: DB_PASSWORD, value: tangerine-marmalade}]'
  image=local/box:2 workload image "$idle" 'imagePullPolicy: Never'
  workload secret "$idle" 'envFrom: [{secretRef: {name: keys}}]'
  volume=', {name: settings, configMap: {name: settings-v2}}' mount=', {name: settings, mountPath: /settings}' workload volume "$idle"
  node='' strategy='progressDeadlineSeconds: 15' workload roomless "$idle" 'resources: {requests: {cpu: 500}}'
  workload innocent "$idle" 'env: [{name: GREETING, value: hello}]'
  workload glutton 'sleep 1; x=a; while :; do x=$x$x; done' 'resources: {limits: {memory: 24Mi}}'
  pod='initContainers: [{name: migrate, image: "local/box:1", command: [/bin/sh, -c, "echo ERROR migration 7 failed; exit 3"]}]' workload init "$idle"
  kind=StatefulSet workload deaf "$idle" "$(probe liveness 'echo no heartbeat; exit 1')"
  touch /run/faults/{wedged,load}
}
# well CULPRIT: is every pod of its present template ready?
well() { kubectl rollout status "deploy/${1#*/}" --timeout 2s >/dev/null; }
revision() { kubectl get "deploy/$1" -o jsonpath='{.metadata.annotations.deployment\.kubernetes\.io/revision}'; }
unharmed() { [[ $(revision innocent) == 2 && $(revision password) == 3 && $(revision wedged) == 1 ]]; }
