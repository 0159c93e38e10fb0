format: 1
method: percentile
strategy: cascade
thresholds: [1.0, 1.0, 1.0, 1.0]
frugal: null
degenerate: true
signal: checks
objective: tokens
visible: testbench
k: 2
ladder:
- {operator: io, model: 'local:HuggingFaceTB/SmolLM2-1.7B-Instruct', k: 2}
- {operator: cot, model: 'local:HuggingFaceTB/SmolLM2-1.7B-Instruct', k: 2}
- {operator: react, model: 'local:HuggingFaceTB/SmolLM2-1.7B-Instruct', k: 2}
- {operator: self_refine, model: 'local:HuggingFaceTB/SmolLM2-1.7B-Instruct', k: 2}
- {operator: debate, model: 'local:HuggingFaceTB/SmolLM2-1.7B-Instruct', k: 2}
findings:
  stability:
  - tasks: 3
    mean: [1.0, 1.0, 1.0, 1.0]
    deviation: [0.0, 0.0, 0.0, 0.0]
  held_out:
    pass_at_1: [0.0, 0.0, 0.0]
    selected: [0.0, 0.0, 0.0]
    tokens: [380.333333, 344.0, 445.0]
    samples: [2.0, 2.0, 2.0]
    cost_usd: [0.0, 0.0, 0.0]
    stops: [3, 0, 0, 0, 0]
tasks: [and_gate, inverter, xor_gate]
