# Stop at the first pass of a visible testbench, climbing from a cheap recorded model to a dear one.
strategy: frugal
visible: testbench
frugal: {patience: 20}
ladder:
  - {model: "replay:../recorded/verilogeval-v1-human/gpt-4o-mini.jsonl", k: 20}
  - {model: "replay:../recorded/verilogeval-v1-human/claude-3.5-sonnet.jsonl", k: 8}
