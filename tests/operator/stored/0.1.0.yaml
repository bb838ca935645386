# A running job and its children, as mrkube 0.1.0 made them, less the certificate. Do not edit.
apiVersion: mrkube.io/v1alpha1
kind: MapReduceJob
metadata: {name: count, namespace: default, uid: '1234', generation: 1}
spec:
  claimName: data
  workers: 2
  input:
    paths: [in]
  steps:
  - {reducer: sum}
  output: {path: /tmp/injected/out}
status:
  phase: Running
  reason: CoordinatorCrashed
  message: the coordinator crashed, with exit status 1 (Error)
  step: 1/1
  maps: 3/8
  reduces: 0/1
  workers: 2
  coordinatorCrashes: 1
  image: mrkube:0.1.0
  startTime: '2026-01-01T00:00:00Z'
  conditions: []
  observedGeneration: 1
---
apiVersion: v1
kind: Secret
metadata:
  name: count-03ac6742
  labels: {app.kubernetes.io/managed-by: mrkube, mrkube.io/job: count, mrkube.io/uid: '1234'}
  ownerReferences:
  - {apiVersion: mrkube.io/v1alpha1, kind: MapReduceJob, name: count, uid: '1234', controller: true}
type: kubernetes.io/tls
immutable: true
data: {tls.crt: '', tls.key: '', job.json.gz: H4sIAE5JNmsA/02PvQ7CMAyEX6XyjJp27SMgwcDAgjq4iUVDmx8lDkuVdyeJkGCz7jufzweg13cKUTsLUwcmbGmhXjvxHnH3K45w6mDTVlV6QX8jlSSd3VJ1Q4wKGQs7wKKhapIuWYZccPQkG9LWJ26TR15jmR5Fg7mZmHxTDggtO9SQmAzkuWCX+H+3MsHGC21fJJmUKIZ2TO6ozfXboZUqojb4pN9f09CP/QA5fwDa5Ett9wAAAA==}
---
apiVersion: v1
kind: Service
metadata:
  name: count-03ac6742-coordinator
  labels: {app.kubernetes.io/managed-by: mrkube, mrkube.io/job: count, mrkube.io/uid: '1234', mrkube.io/role: coordinator}
  ownerReferences:
  - {apiVersion: mrkube.io/v1alpha1, kind: MapReduceJob, name: count, uid: '1234', controller: true}
spec:
  selector: {mrkube.io/uid: '1234', mrkube.io/role: coordinator}
  ports:
  - {name: grpc, port: 7070}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: count-03ac6742
  labels: {app.kubernetes.io/managed-by: mrkube, mrkube.io/job: count, mrkube.io/uid: '1234'}
  ownerReferences:
  - {apiVersion: mrkube.io/v1alpha1, kind: MapReduceJob, name: count, uid: '1234', controller: true}
spec:
  podSelector:
    matchLabels: {mrkube.io/uid: '1234'}
  policyTypes: [Ingress]
  ingress:
  - from:
    - podSelector:
        matchLabels: {mrkube.io/uid: '1234'}
  - from:
    - podSelector:
        matchLabels: {app: operator}
    ports:
    - {port: 7070}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: count-03ac6742-worker
  labels: {app.kubernetes.io/managed-by: mrkube, mrkube.io/job: count, mrkube.io/uid: '1234', mrkube.io/role: worker}
  ownerReferences:
  - {apiVersion: mrkube.io/v1alpha1, kind: MapReduceJob, name: count, uid: '1234', controller: true}
spec:
  replicas: 2
  selector:
    matchLabels: {mrkube.io/uid: '1234', mrkube.io/role: worker}
  strategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 50%}
  template:
    metadata:
      labels: {app.kubernetes.io/managed-by: mrkube, mrkube.io/job: count, mrkube.io/uid: '1234', mrkube.io/role: worker,
        mrkube.io/resources: bf480c4b}
      annotations: {}
    spec:
      containers:
      - name: worker
        image: mrkube:0.1.0
        command: [mrkube, worker, --coordinator, 'count-03ac6742-coordinator:7070', --listen, '0.0.0.0:7071',
          --advertise, '$(MRKUBE_POD_IP):7071', --credentials, /etc/mrkube, --cpus, '1', --memory, '1073741824',
          --scratch, /scratch]
        ports:
        - {name: grpc, containerPort: 7071}
        env:
        - name: MRKUBE_POD_IP
          valueFrom:
            fieldRef: {fieldPath: status.podIP}
        envFrom: []
        resources:
          requests: {cpu: 1, memory: 1Gi}
          limits: {memory: 1Gi}
        volumeMounts:
        - {name: mrkube-job, mountPath: /etc/mrkube}
        - {name: scratch, mountPath: /scratch}
        - {name: mrkube-tmp, mountPath: /tmp}
        - {name: mrkube-data, mountPath: /data}
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
          readOnlyRootFilesystem: true
      volumes:
      - name: mrkube-job
        secret: {secretName: count-03ac6742}
      - name: scratch
        emptyDir: {}
      - name: mrkube-tmp
        emptyDir: {}
      - name: mrkube-data
        persistentVolumeClaim: {claimName: data}
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      tolerations:
      - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
      - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        labelSelector:
          matchLabels: {mrkube.io/uid: '1234', mrkube.io/role: worker}
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
---
apiVersion: batch/v1
kind: Job
metadata:
  name: count-03ac6742-coordinator
  labels: {app.kubernetes.io/managed-by: mrkube, mrkube.io/job: count, mrkube.io/uid: '1234', mrkube.io/role: coordinator}
  ownerReferences:
  - {apiVersion: mrkube.io/v1alpha1, kind: MapReduceJob, name: count, uid: '1234', controller: true}
spec:
  backoffLimit: 1000
  template:
    metadata:
      labels: {app.kubernetes.io/managed-by: mrkube, mrkube.io/job: count, mrkube.io/uid: '1234', mrkube.io/role: coordinator}
      annotations: {}
    spec:
      containers:
      - name: coordinator
        image: mrkube:0.1.0
        command: [/bin/sh, -c, gzip -dc /etc/mrkube/job.json.gz >/tmp/job.json && exec "$@", sh, mrkube,
          coordinator, --listen, '0.0.0.0:7070', --credentials, /etc/mrkube, --job, /tmp/job.json, --job-id,
          '1234', --root, /data]
        ports:
        - {name: grpc, containerPort: 7070}
        env:
        - name: MRKUBE_POD_IP
          valueFrom:
            fieldRef: {fieldPath: status.podIP}
        envFrom: []
        resources:
          requests: {cpu: 250m, memory: 256Mi}
          limits: {memory: 2Gi}
        volumeMounts:
        - {name: mrkube-job, mountPath: /etc/mrkube}
        - {name: scratch, mountPath: /scratch}
        - {name: mrkube-tmp, mountPath: /tmp}
        - {name: mrkube-data, mountPath: /data}
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
          readOnlyRootFilesystem: true
      volumes:
      - name: mrkube-job
        secret: {secretName: count-03ac6742}
      - name: scratch
        emptyDir: {}
      - name: mrkube-tmp
        emptyDir: {}
      - name: mrkube-data
        persistentVolumeClaim: {claimName: data}
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      tolerations:
      - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
      - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 10}
      restartPolicy: Never
