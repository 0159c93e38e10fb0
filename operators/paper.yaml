# The VeriMaAS ladder, with every default spelled out. Copy it, edit it, and pass it with --config.
strategy: cascade
k: 20
thresholds: [0.2, 0.4, 0.6, 0.8]
signal: checks
temperature: 0.6
top_p: 0.95
ladder: [io, cot, react, self_refine, debate]
react_steps: 4
refine_rounds: 2
debate_parties: 3
debate_rounds: 2
