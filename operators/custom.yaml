# A ladder with an operator of your own. Its path is relative to this file.
strategy: frugal
ladder: [io, "plan_first.py:PlanFirst", self_refine]
