format: 1
method: percentile
strategy: cascade
thresholds: [0.25, 0.25, 0.25, 0.25]
frugal: null
degenerate: true
signal: disagreement
objective: tokens
visible: spec
k: 4
ladder:
- {operator: io, model: 'replay:pool.jsonl', k: 4}
findings:
  stability:
  - tasks: 2
    mean: [0.25, 0.25, 0.25, 0.25]
    deviation: [0.0, 0.0, 0.0, 0.0]
tasks: [and_gate, xor_gate]
