# Measure with `orchestrate launch` and this file's name, then see `orchestrate report`.
# Each key under `grid` is an axis: one value, a list or a range. See `orchestrate models`.
grid:
  model: fc
  layers: 4
  nodes: {from: 64, to: 1024, times: 4}
  batch: [64, 512]
  framework: [torch, jax]
measure: {rounds: 1}  # three or more give intervals
time_limit: 10m  # for each launch; the same command goes on
