# For each page, the pages that link to it.
apiVersion: mrkube.io/v1alpha1
kind: MapReduceJob
metadata:
  name: reverse-links
spec:
  claimName: data
  input:
    paths: [data/pages.jsonl]
    format: jsonl
  files:
    job.py: |
      def links(path, page):
          for target in set(page["links"]):
              yield target, page["url"]

      def sources(target, sources):
          yield target, list(sources)
  steps:
    - mapper: job:links
      reducer: job:sources
      sortValues: true
  output:
    path: out/reverse-links
    format: jsonl
