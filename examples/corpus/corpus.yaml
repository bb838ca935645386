# In this folder: `mrkube run corpus.yaml`, or `mrkube submit corpus.yaml --wait`.
apiVersion: mrkube.io/v1alpha1
kind: MapReduceJob
metadata:
  name: corpus
spec:
  claimName: data
  include: [src/corpus]
  input:
    paths: [articles]  # each line is an id, a space and a text
  steps:
    - name: clean
      mapper: corpus.quality:check
      reducer: corpus.exact:merge
      sideOutputs: [rejected]
    - name: links
      mapper: corpus.minhash:bands
      reducer: corpus.minhash:links
    - name: groups
      mapper: corpus.groups:spread
      reducer: corpus.groups:least
      repeat: {while: changed, atMost: 100}
    - name: kept
      from: [groups, clean]
      join: true
      reducer: corpus.selection:keep
      sideOutputs: [duplicates]
  output: {path: out/kept, format: parquet, partitionBy: [language]}
  moreOutputs:
    - {from: rejected, path: out/rejected, format: jsonl}
    - {from: duplicates, path: out/duplicates, format: csv}
