# Counts words with shell commands, and then sorts the counts by a field, the largest first.
apiVersion: mrkube.io/v1alpha1
kind: MapReduceJob
metadata:
  name: streaming
spec:
  claimName: data
  input:
    paths: [data/books]
  args:
    min_length: 5
  files:
    words: |
      #!/usr/bin/awk -f
      { for (i = 1; i <= NF; i++) if (length($i) >= ENVIRON["min_length"]) print $i }
      END { print "reporter:counter:books,lines," NR > "/dev/stderr" }
  steps:
    - streaming:
        mapper: words
        reducer: uniq -c | awk '{ print $2 "\t" $1 }'
    - streaming:
        keyFields: 2
        sortBy: -k2,2nr
        reducer: cat
      partitions: 1
  output:
    path: out/streaming
