# Drops each article that is nearly the same as one with a lower id, by MinHash.
apiVersion: mrkube.io/v1alpha1
kind: MapReduceJob
metadata:
  name: near-duplicates
spec:
  claimName: data
  input:
    paths: [data/articles.jsonl]
    format: jsonl
  files:
    job.py: |
      from hashlib import blake2b

      BANDS, HASHES = 12, 5  # articles that share 90% of their phrases all but surely meet

      def bands(path, article):
          words = article["text"].split()
          phrases = {" ".join(words[at : at + 3]).encode() for at in range(max(1, len(words) - 2))}
          yield ("article", article["id"]), article
          for band in range(BANDS):
              salts = [bytes([band, number]) for number in range(HASHES)]
              least = [min(blake2b(p, digest_size=8, salt=s).digest() for p in phrases) for s in salts]
              yield ("band", b"".join(least)), article["id"]

      def mark(key, values):
          if key[0] == "article":
              yield key[1], next(values)
          else:
              for duplicate in sorted(values)[1:]:
                  yield duplicate, None

      def unmarked(id, values):
          values = list(values)
          if None not in values:
              yield None, values[0]
  steps:
    - mapper: job:bands
      reducer: job:mark
    - reducer: job:unmarked
  output:
    path: out/near-duplicates
    format: jsonl
