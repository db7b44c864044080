# Keep the namespace for onebrowser alone: whoever may create pods in one can mount its secrets.
apiVersion: v1
kind: Namespace
metadata:
  name: onebrowser
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: onebrowser }
---
# It has no rights, and its token is not mounted.
apiVersion: v1
kind: ServiceAccount
metadata: { name: onebrowser-worker }
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: onebrowser }
rules:
  - { apiGroups: [""], resources: [pods], verbs: [create, get, delete] }
  - { apiGroups: [""], resources: [podtemplates], resourceNames: [onebrowser-worker], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: onebrowser }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: onebrowser }
subjects:
  - { kind: ServiceAccount, name: onebrowser, namespace: onebrowser }
