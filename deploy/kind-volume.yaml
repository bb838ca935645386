# The folder that the nodes of kind.yaml share, as the claim "data" in the default namespace.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: mrkube-data
spec:
  accessModes: [ReadWriteMany]
  capacity: {storage: 100Gi}
  hostPath: {path: /data, type: Directory}
  # With both sides naming each other, they bind at once.
  claimRef: {namespace: default, name: data}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
  namespace: default
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 100Gi}}
  storageClassName: ""
  volumeName: mrkube-data
