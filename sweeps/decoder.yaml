# ParaDnn's idea for language models: Llamas from 0.1 to 7 billion parameters, and Mixtrals.
# `ffn` follows `width`. Points that cannot fit a device are refused without a try.
x-shapes: &shapes
  model: decoder
  layers: [2, 8, 32]
  heads: 16
  kv_heads: [4, 16]
  width: [1024, 2048, 4096]
  precision: bf16
  framework: [torch, jax]
x-experts: &experts
  <<: *shapes
  layers: 8
  kv_heads: 4
  width: [1024, 2048]
  experts: [8, 32]
  active_experts: 2
grid:
  - {<<: *shapes, mode: [prefill, decode], length: [256, 4096], batch: [1, 16]}
  - {<<: *experts, mode: [prefill, decode], length: [256, 4096], batch: [1, 16]}
  - {<<: *shapes, optimizer: adamw, length: 1024, batch: 8, checkpointing: [false, true]}
  - {<<: *experts, optimizer: adamw, length: 1024, batch: 8}
