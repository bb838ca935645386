apiVersion: mrkube.io/v1alpha1
kind: MapReduceJob
metadata:
  name: wordcount
spec:
  claimName: data
  input:
    paths: ["docs/*.md"]
  files:
    job.py: |
      def words(path, line):
          for word in line.split():
              yield word, 1
  steps:
    - mapper: job:words
      reducer: sum
  output:
    path: out/wordcount
