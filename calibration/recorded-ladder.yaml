# Three recorded models as a ladder, cheapest first. `recorded` is a link to the recordings; see docs/measurements.md.
k: 20
signal: disagreement
ladder:
  - model: replay:../recorded/verilogeval-v1-human/gpt-4o-mini.jsonl
  - model: replay:../recorded/verilogeval-v1-human/gpt-4o.jsonl
  - model: replay:../recorded/verilogeval-v1-human/claude-3.5-sonnet.jsonl
calibration: {method: objective, cost: money, weight: 0.01}
