# Each vertex's PageRank, in a loop that ends when no rank moves any more.
apiVersion: mrkube.io/v1alpha1
kind: MapReduceJob
metadata:
  name: pagerank
spec:
  claimName: data
  input:
    paths: [data/edges]
  files:
    job.py: |
      import functools

      import mrkube

      DAMPING = 0.85

      def edge(path, line):
          if not line.startswith("#"):
              source, target = map(int, line.split())
              yield source, target
              yield target, None  # It is a vertex even if it has no edges out.

      def vertex(vertex, values):
          targets = [target for target in values if target is not None]
          mrkube.count("vertices")
          if not targets:
              mrkube.count("stranded")
          yield vertex, (1.0, targets)  # Ranks have a mean of 1 until the last step.

      def spread(vertex, state):
          rank, targets = state
          yield vertex, state
          if targets:
              share = rank / len(targets)
              for target in targets:
                  yield target, share

      @functools.cache
      def shared_in(round):
          # The rank of vertices without edges out is shared among all.
          graph = mrkube.counters("graph")
          before = mrkube.counters("ranks") or graph
          return before.get("stranded", 0) / graph["vertices"]

      def gather(vertex, values):
          received = shared_in(mrkube.round())
          for value in values:
              if isinstance(value, float):
                  received += value
              else:
                  old, targets = value
          rank = 1 - DAMPING + DAMPING * received
          mrkube.count("moved", abs(rank - old) > 1e-7)
          if not targets:
              mrkube.count("stranded", rank)
          yield vertex, (rank, targets)

      def normalize(vertex, state):
          yield vertex, state[0] / mrkube.counters("graph")["vertices"]
  steps:
    - name: graph
      mapper: job:edge
      reducer: job:vertex
    - name: ranks
      mapper: job:spread
      reducer: job:gather
      repeat: {while: moved, atMost: 200}
    - mapper: job:normalize
  output:
    path: out/pagerank
