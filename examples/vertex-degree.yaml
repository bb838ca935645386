# How many edges meet at each vertex of a graph.
apiVersion: mrkube.io/v1alpha1
kind: MapReduceJob
metadata:
  name: vertex-degree
spec:
  claimName: data
  input:
    paths: [data/edges]
  files:
    job.py: |
      def ends(path, line):
          for vertex in line.split():
              yield int(vertex), None
  steps:
    - mapper: job:ends
      reducer: count
  output:
    path: out/vertex-degree
