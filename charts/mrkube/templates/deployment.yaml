apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "mrkube.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "mrkube.labels" . | nindent 4 }}
spec:
  # The old pod stays until the new one is ready. For that moment both work, which is safe: a job's
  # children have fixed names, and its status is written only over the version that was read.
  replicas: 1
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "mrkube.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "mrkube.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "mrkube.name" . }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations:
        {{- with .Values.tolerations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        {{- /* Kubernetes would leave the pod on a lost node for five minutes. */}}
        {{- range list "not-ready" "unreachable" }}
        - {key: node.kubernetes.io/{{ . }}, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
        {{- end }}
      {{- range $field := list "affinity" "priorityClassName" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      securityContext:
        {{- $pod := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
        {{- mergeOverwrite $pod (.Values.podSecurityContext | default dict) | toYaml | nindent 8 }}
      containers:
        - name: operator
          image: {{ include "mrkube.image" . | quote }}
          {{- with .Values.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          command: [python, -m, mrkube_operator]
          args:
            - {{ include "mrkube.installation" . | fromYaml | toJson | quote }}
          env:
            - name: MRKUBE_POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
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
            {{- $own := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
            {{- mergeOverwrite $own (.Values.securityContext | default dict) | toYaml | nindent 12 }}
