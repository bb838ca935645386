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

{{/* The namespaces that it serves, as a JSON list. It is empty for all of them. */}}
{{- define "mrkube.namespaces" -}}
{{- if and .Values.allNamespaces .Values.namespaces }}
{{- fail "set allNamespaces or namespaces, but not both" }}
{{- end }}
{{- $named := .Values.namespaces | default (list "default" .Release.Namespace | uniq) }}
{{- .Values.allNamespaces | default false | ternary list $named | toJson }}
{{- end }}

{{/* The operator's settings: see runtime/mrkube/pods/installation.py. */}}
{{- define "mrkube.installation" -}}
jobImage: {{ .Values.jobs.image | default (include "mrkube.image" .) | quote }}
namespaces: {{ include "mrkube.namespaces" . }}
env: {{ .Values.jobs.env | default list | toJson }}
coordinatorResources: {{ .Values.jobs.coordinatorResources | default dict | toJson }}
scratchRequest: {{ (.Values.jobs.scratch).request | default "" | quote }}
scratchVolume: {{ (.Values.jobs.scratch).volume | default dict | toJson }}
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
