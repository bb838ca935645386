# Three nodes that share one folder of the host, as a cluster's nodes would share a file server.
# kind takes hostPath to start at the current folder.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
# By default, a pod that overfills a volume is evicted after a random time of up to three minutes.
kubeadmConfigPatches:
  - |
    kind: KubeletConfiguration
    volumeStatsAggPeriod: 5s
nodes:
  - role: control-plane
    image: kindest/node:v1.34.3
    extraMounts: [{hostPath: data, containerPath: /data}]
  - role: worker
    image: kindest/node:v1.34.3
    extraMounts: [{hostPath: data, containerPath: /data}]
  - role: worker
    image: kindest/node:v1.34.3
    extraMounts: [{hostPath: data, containerPath: /data}]
