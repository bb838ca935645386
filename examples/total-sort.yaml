# All lines in order: the parts, one after another, are a sorted whole.
apiVersion: mrkube.io/v1alpha1
kind: MapReduceJob
metadata:
  name: total-sort
spec:
  claimName: data
  input:
    paths: [data/books]
  files:
    job.py: |
      def lines(path, line):
          yield line, None
  steps:
    - mapper: job:lines
      reducer: identity
      partitioner: range
      partitions: 4
  output:
    path: out/total-sort
