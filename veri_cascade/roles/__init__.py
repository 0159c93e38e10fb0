"""The prompts that strategies share, as DSPy signatures. An input that is empty is left out of the prompt."""

from __future__ import annotations

from veri_cascade.core import Candidate

MAX_FEEDBACK = 1500


def listing(code: str) -> str:
    return f"```verilog\n{code.strip()}\n```" if code.strip() else ""


def evidence(candidate: Candidate) -> str:
    """What the tools found, in words for a model."""
    verdict = candidate.verdict
    if not verdict.passed:
        return verdict.feedback[:MAX_FEEDBACK]
    said = "It passes the testbench." if verdict.testbench_passed else "It compiles and synthesises."
    doubt = f"It is design A below. Another attempt, B, differs; at most one follows the spec.\n{candidate.doubt}"
    return "\n".join([said, *verdict.notes, *([doubt] if candidate.doubt else [])])[:MAX_FEEDBACK]
