# Lets hermes-sre watch one namespace: kubectl apply -n NAMESPACE -f read-only.yaml
# It grants no access to Secrets or ConfigMaps. A glob in watched_namespaces also needs a ClusterRole that lists namespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: hermes-sre-read}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list]}
  - {apiGroups: [apps], resources: [replicasets, statefulsets, daemonsets], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: hermes-sre-read}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hermes-sre-read}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: hermes-sre} # or a ServiceAccount
