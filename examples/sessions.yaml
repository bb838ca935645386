# Each user's visits, from gzipped JSON logs. A pause of half an hour ends a visit.
apiVersion: mrkube.io/v1alpha1
kind: MapReduceJob
metadata:
  name: sessions
spec:
  claimName: data
  input:
    paths: ["data/logs/*.jsonl.gz"]
    format: jsonl
  args:
    pause: 1800
  files:
    job.py: |
      def by_user(path, click):
          yield click["user"], click["time"]

      def visits(user, times, *, pause):
          visit = None
          for time in times:
              if visit and time - visit["end"] > pause:
                  yield None, visit
                  visit = None
              visit = visit or {"user": user, "start": time, "clicks": 0}
              visit.update(end=time, clicks=visit["clicks"] + 1)
          yield None, visit
  steps:
    - mapper: job:by_user
      reducer: job:visits
      sortValues: true
  output:
    path: out/sessions
    format: jsonl
    compression: gzip
