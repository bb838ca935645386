apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "mrkube.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "mrkube.labels" . | nindent 4 }}
  {{- with (.Values.serviceAccount).annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- $namespaces := include "mrkube.namespaces" . | fromJsonArray }}
{{- $kind := empty $namespaces | ternary "ClusterRole" "Role" }}
{{- range $namespace := $namespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ include "mrkube.name" $ }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "mrkube.labels" $ | nindent 4 }}
rules:
  - apiGroups: [mrkube.io]
    resources: [mapreducejobs]
    verbs: [get, list, watch, delete]
  - apiGroups: [mrkube.io]
    resources: [mapreducejobs/status]
    verbs: [patch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [secrets, services]
    verbs: [get, create, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, create, patch]
  - apiGroups: [""]
    resources: [resourcequotas, limitranges]
    verbs: [list]
  - apiGroups: [""]
    resources: [events]
    verbs: [list, create]
  {{- if $.Values.jobs.networkPolicy }}
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, create, patch, delete]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ include "mrkube.name" $ }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "mrkube.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ include "mrkube.name" $ }}
subjects:
  - kind: ServiceAccount
    name: {{ include "mrkube.name" $ }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
