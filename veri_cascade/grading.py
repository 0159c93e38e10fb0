"""Judging an outcome by the task's oracle, which no strategy holds."""

from __future__ import annotations

from dataclasses import replace

from veri_cascade.core import Outcome, Rig, Verdict, digest
from veri_cascade.eda.checker import Checker
from veri_cascade.eda.pipeline import Depth
from veri_cascade.solving import CheckFailure, together


async def grade(checker: Checker, oracle: Rig, outcome: Outcome) -> dict[str, Verdict]:
    candidates = [candidate for stage in outcome.stages for candidate in stage.candidates]
    codes = list(dict.fromkeys(candidate.code for candidate in (*candidates, outcome.selected) if candidate))
    verdicts = await together(graded(checker, oracle, code) for code in codes)
    if error := next((verdict for verdict in verdicts if verdict.status == "error"), None):
        raise CheckFailure(error.reason)
    return {digest(code): replace(verdict, ports=()) for code, verdict in zip(codes, verdicts, strict=True)}


async def graded(checker: Checker, oracle: Rig, code: str) -> Verdict:
    """A design that fails the testbench needs no further check."""
    if oracle.testbench and not (first := await checker.check(code, oracle, Depth.TESTBENCH)).passed:
        return first
    return await checker.check(code, oracle)
