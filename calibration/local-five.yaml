# All five operators, scaled down until a small model on two cores finishes a few easy tasks.
model: local
k: 2
seed: 1
visible: testbench
max_tokens: 200
react_steps: 2
refine_rounds: 1
debate_parties: 2
debate_rounds: 1
