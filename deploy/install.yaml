# Generated from charts/mrkube by deploy/render.sh. Do not edit.
# The CRD is apart, in charts/mrkube/crds.
apiVersion: v1
kind: Namespace
metadata:
  name: mrkube-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: mrkube-operator
  namespace: "mrkube-system"
  labels:
    app.kubernetes.io/name: mrkube
    app.kubernetes.io/instance: "mrkube"
    app.kubernetes.io/version: "0.2.0"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: mrkube-installation
  namespace: "default"
  labels:
    app.kubernetes.io/name: mrkube
    app.kubernetes.io/instance: "mrkube"
    app.kubernetes.io/version: "0.2.0"
data:
  installation.json: "{\"coordinatorResources\":{},\"env\":[],\"jobImage\":\"mrkube:0.2.0\",\"podDefaults\":{\"securityContext\":{}},\"scratchRequest\":\"\",\"scratchVolume\":{}}"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: mrkube-installation
  namespace: "mrkube-system"
  labels:
    app.kubernetes.io/name: mrkube
    app.kubernetes.io/instance: "mrkube"
    app.kubernetes.io/version: "0.2.0"
data:
  installation.json: "{\"coordinatorResources\":{},\"env\":[],\"jobImage\":\"mrkube:0.2.0\",\"podDefaults\":{\"securityContext\":{}},\"scratchRequest\":\"\",\"scratchVolume\":{}}"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mrkube-view
  labels:
    app.kubernetes.io/name: mrkube
    app.kubernetes.io/instance: "mrkube"
    app.kubernetes.io/version: "0.2.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [mrkube.io]
    resources: [mapreducejobs, mapreducejobs/status, mapreducejobs/scale]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: mrkube-edit
  labels:
    app.kubernetes.io/name: mrkube
    app.kubernetes.io/instance: "mrkube"
    app.kubernetes.io/version: "0.2.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [mrkube.io]
    resources: [mapreducejobs, mapreducejobs/scale]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mrkube-operator
  namespace: "default"
  labels:
    app.kubernetes.io/name: mrkube
    app.kubernetes.io/instance: "mrkube"
    app.kubernetes.io/version: "0.2.0"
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
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mrkube-operator
  namespace: "mrkube-system"
  labels:
    app.kubernetes.io/name: mrkube
    app.kubernetes.io/instance: "mrkube"
    app.kubernetes.io/version: "0.2.0"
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
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mrkube-operator
  namespace: "default"
  labels:
    app.kubernetes.io/name: mrkube
    app.kubernetes.io/instance: "mrkube"
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: mrkube-operator
subjects:
  - kind: ServiceAccount
    name: mrkube-operator
    namespace: "mrkube-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mrkube-operator
  namespace: "mrkube-system"
  labels:
    app.kubernetes.io/name: mrkube
    app.kubernetes.io/instance: "mrkube"
    app.kubernetes.io/version: "0.2.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: mrkube-operator
subjects:
  - kind: ServiceAccount
    name: mrkube-operator
    namespace: "mrkube-system"
---
apiVersion: v1
kind: Service
metadata:
  name: mrkube-operator
  namespace: "mrkube-system"
  labels:
    app.kubernetes.io/name: mrkube
    app.kubernetes.io/instance: "mrkube"
    app.kubernetes.io/version: "0.2.0"
spec:
  selector:
    app.kubernetes.io/name: mrkube
    app.kubernetes.io/instance: "mrkube"
  ports:
    - {name: metrics, port: 9090}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mrkube-operator
  namespace: "mrkube-system"
  labels:
    app.kubernetes.io/name: mrkube
    app.kubernetes.io/instance: "mrkube"
    app.kubernetes.io/version: "0.2.0"
spec:
  # The old pod stays until the new one is ready. For that moment both work, which is safe: a job's
  # children have fixed names, and its status is written only over the version that was read.
  replicas: 1
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: mrkube
      app.kubernetes.io/instance: "mrkube"
  template:
    metadata:
      labels:
        app.kubernetes.io/name: mrkube
        app.kubernetes.io/instance: "mrkube"
        app.kubernetes.io/version: "0.2.0"
    spec:
      serviceAccountName: mrkube-operator
      nodeSelector:
        {}
      tolerations:
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 5}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: "mrkube:0.2.0"
          command: [python, -m, mrkube_operator]
          args:
            - "{\"coordinatorResources\":{},\"env\":[],\"jobImage\":\"mrkube:0.2.0\",\"namespaces\":[\"default\",\"mrkube-system\"],\"operatorPeer\":{\"namespaceSelector\":{\"matchLabels\":{\"kubernetes.io/metadata.name\":\"mrkube-system\"}},\"podSelector\":{\"matchLabels\":{\"app.kubernetes.io/instance\":\"mrkube\",\"app.kubernetes.io/name\":\"mrkube\"}}},\"podDefaults\":{\"securityContext\":{}},\"scratchRequest\":\"\",\"scratchVolume\":{}}"
          env:
            - name: MRKUBE_POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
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
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 192Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
