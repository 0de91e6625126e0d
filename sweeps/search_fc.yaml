# The FC model of at least a million parameters that trains the most examples a second, with a
# step of at most 50 ms. It tries 60 of the grid's points on each device.
grid:
  model: fc
  layers: {from: 4, to: 128, times: 2}
  nodes: {from: 32, to: 8192, times: 2}
  batch: {from: 64, to: 16384, times: 2}
  framework: [torch, jax]
search:
  maximize: throughput
  where: [step_ms <= 50, params >= 1e6]
  trials: 60
max_step: 1s  # a slower point is of no use, so little time goes to it
