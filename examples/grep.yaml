# The lines that hold a term. Try `--arg term=river`. With no reducer, there is no shuffle.
apiVersion: mrkube.io/v1alpha1
kind: MapReduceJob
metadata:
  name: grep
spec:
  claimName: data
  input:
    paths: [data/books]
  args:
    term: lantern
  files:
    job.py: |
      def matching(path, line, *, term):
          if term in line:
              yield path, line
  steps:
    - mapper: job:matching
  output:
    path: out/grep-${term}
