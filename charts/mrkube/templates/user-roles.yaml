{{- if .Values.aggregateRoles -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-view
  labels: {{- include "mrkube.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [mrkube.io]
    resources: [mapreducejobs, mapreducejobs/status, mapreducejobs/scale]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-edit
  labels: {{- include "mrkube.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [mrkube.io]
    resources: [mapreducejobs, mapreducejobs/scale]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
{{- end }}
