# A cheap model for easy tasks, a strong one for the rest, and a debugger for what is left.
strategy: frugal
ladder:
  - {operator: io, model: openai/gpt-4o-mini}
  - {operator: cot, model: openai/gpt-4o, k: 6}
  - {operator: veritrace, model: openai/gpt-4o, k: 4}
