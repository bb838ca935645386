{{- /* By this, the command line knows that a namespace is served, and how to make a pod there. */}}
{{- $namespaces := include "mrkube.namespaces" . | fromJsonArray }}
{{- range $namespaces | default (list "kube-public") }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: mrkube-installation
  namespace: {{ quote . }}
  labels: {{- include "mrkube.labels" $ | nindent 4 }}
data:
  installation.json: {{ omit (include "mrkube.installation" $ | fromYaml) "namespaces" "operatorPeer" | toJson | quote }}
{{- end }}
{{- if not $namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mrkube-installation
  namespace: kube-public
  labels: {{- include "mrkube.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [mrkube-installation]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mrkube-installation
  namespace: kube-public
  labels: {{- include "mrkube.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: mrkube-installation
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
{{- end }}
