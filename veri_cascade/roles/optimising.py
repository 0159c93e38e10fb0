"""Roles that make a right design smaller or faster."""

import dspy


class ListIdeas(dspy.Signature):
    """List ways to rewrite the design toward the goal. Its ports and its behaviour in every cycle must stay."""

    spec: str = dspy.InputField()
    current_design: str = dspy.InputField()
    profile: str = dspy.InputField()
    earlier_attempts: str = dspy.InputField(default="")
    ideas: str = dspy.OutputField(desc="a numbered list, one idea a line, the most promising first, no code")


class Rewrite(dspy.Signature):
    """Rewrite the design by this idea. Its ports and its behaviour in every cycle must stay."""

    spec: str = dspy.InputField()
    current_design: str = dspy.InputField()
    earlier_attempts: str = dspy.InputField(default="")
    idea: str = dspy.InputField()
    design: str = dspy.OutputField()
