# What the fixes need on top of read-only.yaml: kubectl apply -n NAMESPACE -f read-only.yaml -f fixes.yaml
# Whoever may patch a Deployment can run anything in its namespace, so name the Deployments in resourceNames where you can.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: hermes-sre-fix}
rules:
  - {apiGroups: [apps], resources: [deployments], verbs: [patch]} # rollback_deployment, scale_deployment
  - {apiGroups: [""], resources: [pods], verbs: [delete]} # restart_pod
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: hermes-sre-fix}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: hermes-sre-fix}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: User, name: hermes-sre} # or a ServiceAccount
