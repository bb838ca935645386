# An S3 server for one test, and the Secret with which jobs reach it.
apiVersion: v1
kind: Secret
metadata:
  name: s3
stringData:
  AWS_ACCESS_KEY_ID: test
  AWS_SECRET_ACCESS_KEY: testtest
  AWS_ENDPOINT_URL: http://s3:8333
---
apiVersion: v1
kind: Service
metadata:
  name: s3
spec:
  selector: {app: s3}
  ports: [{port: 8333}]
---
apiVersion: v1
kind: Pod
metadata:
  name: s3
  labels: {app: s3}
spec:
  nodeSelector: {node-role.kubernetes.io/control-plane: ""}
  tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]
  terminationGracePeriodSeconds: 1
  # weed takes its flags from variables too, and the Service would set S3_PORT.
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 1000
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: s3
      image: chrislusf/seaweedfs:4.18
      command:
        - weed
        - server
        - -s3
        - -dir=/tmp
        - -ip.bind=0.0.0.0
        - -master.telemetry=false
        - -master.volumeSizeLimitMB=64
        - -volume.max=40
        - -volume.minFreeSpace=0
      envFrom: [{secretRef: {name: s3}}]  # its first user
      readinessProbe: {tcpSocket: {port: 8333}, periodSeconds: 1}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
