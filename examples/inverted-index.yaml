# For each word, the files that have it.
apiVersion: mrkube.io/v1alpha1
kind: MapReduceJob
metadata:
  name: inverted-index
spec:
  claimName: data
  input:
    paths: [data/books]
    format: file
  files:
    job.py: |
      def words(path, text):
          for word in set(text.split()):
              yield word, path

      def paths(word, paths):
          yield word, list(paths)
  steps:
    - mapper: job:words
      reducer: job:paths
  output:
    path: out/inverted-index
    format: jsonl
