{{- define "mrkube.name" -}}
{{ .Release.Name }}-operator
{{- end }}

{{- define "mrkube.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "mrkube.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "mrkube.labels" -}}
{{ include "mrkube.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The operator's settings: see operator/mrkube_operator/installation.py. */}}
{{- define "mrkube.installation" -}}
jobImage: {{ .Values.jobs.image | default (include "mrkube.image" .) | quote }}
namespaces: {{ toJson .Values.namespaces }}
podDefaults:
  securityContext: {{ toJson .Values.jobs.securityContext }}
  {{- with .Values.jobs.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
{{- if .Values.jobs.networkPolicy }}
operatorPeer:
  namespaceSelector:
    matchLabels:
      kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}
  podSelector:
    matchLabels: {{- include "mrkube.selector" . | nindent 6 }}
{{- end }}
{{- end }}
