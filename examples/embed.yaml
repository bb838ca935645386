# Cuts articles into passages, and gives each a vector from a small model. Fetch that first:
#   pip install huggingface_hub
#   hf download Xenova/all-MiniLM-L6-v2 onnx/model.onnx tokenizer.json --local-dir models/minilm
apiVersion: mrkube.io/v1alpha1
kind: MapReduceJob
metadata:
  name: embed
spec:
  claimName: data
  requirements: [numpy, onnxruntime, "tokenizers==1.*"]
  env:
    - {name: ORT_DISABLE_TELEMETRY, value: "1"}
  sideInputs:
    model.onnx: models/minilm/onnx/model.onnx
    tokenizer.json: models/minilm/tokenizer.json
  input:
    paths: [data/articles.jsonl]
    format: jsonl
  files:
    job.py: |
      import os
      from functools import cache

      import numpy as np
      import onnxruntime
      import pyarrow as pa
      from tokenizers import Padding, Tokenizer

      def passages(path, article):
          words = article["text"].split()
          for start in range(0, len(words), 40):
              yield article["id"], " ".join(words[start : start + 40])

      @cache
      def load():
          tokenizer = Tokenizer.from_file("tokenizer.json").compile()
          options = onnxruntime.SessionOptions()
          options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])  # the slot's share
          return tokenizer, onnxruntime.InferenceSession("model.onnx", options)

      def embed(ids, texts):
          tokenizer, model = load()
          encoded = tokenizer.encode_batch(texts, padding=Padding())
          tokens = np.array([each.ids for each in encoded])
          mask = np.array([each.attention_mask for each in encoded])
          inputs = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": 0 * tokens}
          sums = model.run(None, inputs)[0].sum(axis=1, where=mask[:, :, None] > 0)
          vectors = sums / np.linalg.norm(sums, axis=1, keepdims=True)
          column = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
          yield pa.table({"article": ids, "text": texts, "vector": column})
  steps:
    - mapper: job:passages
    - mapper: job:embed
      batchSize: 32
  output:
    path: out/embed
    format: parquet
