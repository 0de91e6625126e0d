# What to run before buying: each device at its best, on models like yours. Launch it on each
# candidate, then compare `throughput` and `examples_per_cost`.
x-best: &best
  precision: bf16
  compile: true
  batch: max
  framework: [torch, jax]
  mode: [train, forward]
grid:
  - {<<: *best, model: resnet50}
  - {<<: *best, model: transformer, layers: 3, width: 512, heads: 8, length: 128}
  - {<<: *best, model: rnn, layers: 2, embedding: 512}
  - {<<: *best, model: fc, layers: 8, nodes: 2048}
  - <<: *best
    model: decoder
    layers: 8
    width: 1024
    heads: 16
    kv_heads: 4
    length: 1024
    mode: [train, prefill, decode]
max_step: 1s  # bounds `batch: max` where memory does not
measure: {rounds: 3}
# For one device and hour. These are placeholders: put in what you would pay.
prices: {cpu: 0.1, L4: 0.8, A100: 2, H100: 3.5, v5e: 1.2}
