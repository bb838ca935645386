# Runs a program on each file. From an object store, the file is downloaded first.
apiVersion: mrkube.io/v1alpha1
kind: MapReduceJob
metadata:
  name: each-file
spec:
  claimName: data
  input:
    paths: [data/books]
    format: path
  files:
    job.py: |
      import subprocess

      def count_lines(path, local_file):
          output = subprocess.check_output(["wc", "-l", local_file], text=True)
          yield path, int(output.split()[0])
  steps:
    - mapper: job:count_lines
  output:
    path: out/each-file
