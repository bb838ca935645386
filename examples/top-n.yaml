# The commonest words. The combiner keeps the second shuffle small, however many there are.
apiVersion: mrkube.io/v1alpha1
kind: MapReduceJob
metadata:
  name: top-n
spec:
  claimName: data
  input:
    paths: [data/books]
  args:
    top: 10
  files:
    job.py: |
      import heapq

      def words(path, line):
          for word in line.split():
              yield word, 1

      def together(word, count):
          yield None, (count, word)

      def keep_best(key, counts, *, top):
          for best in heapq.nlargest(top, counts):
              yield key, best

      def rank(key, counts, *, top):
          for count, word in heapq.nlargest(top, counts):
              yield word, count
  steps:
    - mapper: job:words
      reducer: sum
    - mapper: job:together
      combiner: job:keep_best
      reducer: job:rank
      partitions: 1
  output:
    path: out/top-n
