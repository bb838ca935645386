apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "mrkube.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "mrkube.labels" . | nindent 4 }}
spec:
  # There is no leader election. Running jobs carry on while the operator is away.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels: {{- include "mrkube.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "mrkube.labels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ include "mrkube.name" . }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: {{ include "mrkube.image" . | quote }}
          command: [python, -m, mrkube_operator]
          args:
            - {{ include "mrkube.installation" . | fromYaml | toJson | quote }}
          ports:
            - name: health
              containerPort: 8080
            - name: metrics
              containerPort: 9090
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            readOnlyRootFilesystem: true
