apiVersion: v1
kind: Service
metadata:
  name: {{ include "mrkube.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "mrkube.labels" . | nindent 4 }}
spec:
  selector: {{- include "mrkube.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9090}
{{- if .Values.metrics.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "mrkube.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "mrkube.labels" . | nindent 4 }}
    {{- range $name, $value := .Values.metrics.serviceMonitor.labels }}
    {{ quote $name }}: {{ quote $value }}
    {{- end }}
spec:
  selector:
    matchLabels: {{- include "mrkube.selector" . | nindent 6 }}
  endpoints:
    # A job's namespace is not the operator's.
    - {port: metrics, honorLabels: true}
{{- end }}
