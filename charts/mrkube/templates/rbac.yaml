apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "mrkube.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "mrkube.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "mrkube.name" . }}
  labels: {{- include "mrkube.labels" . | nindent 4 }}
rules:
  - apiGroups: [mrkube.io]
    resources: [mapreducejobs]
    verbs: [get, list, watch]
  - apiGroups: [mrkube.io]
    resources: [mapreducejobs/status]
    verbs: [patch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [secrets, services]
    verbs: [get, create, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "mrkube.name" . }}
  labels: {{- include "mrkube.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "mrkube.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "mrkube.name" . }}
    namespace: {{ .Release.Namespace | quote }}
