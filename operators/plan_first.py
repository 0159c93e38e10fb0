"""A worked custom operator: one call plans the design, and a second writes it. `custom.yaml` puts it on a ladder."""

import dspy

from veri_cascade import Candidate, Operator


class Plan(dspy.Signature):
    """List the registers and the logic that this design needs. Write no code."""

    spec: str = dspy.InputField()
    plan: str = dspy.OutputField(desc="a short list")


class Build(dspy.Signature):
    """Write synthesisable Verilog that follows the plan."""

    spec: str = dspy.InputField()
    plan: str = dspy.InputField()
    design: str = dspy.OutputField()


class PlanFirst(Operator):
    def __init__(self) -> None:
        super().__init__()
        self.plan = dspy.Predict(Plan)
        self.build = dspy.Predict(Build)

    async def sample(self, task, previous: Candidate | None) -> Candidate:
        planned = await task.ask(self.plan)
        return await task.draft(self.build, plan=planned.plan)
