"""The controllers. Each is an async function from a task, and any designs to start from, to an outcome."""

from __future__ import annotations

from collections.abc import Sequence

from veri_cascade.core import Candidate, Outcome
from veri_cascade.solving import Solving
from veri_cascade.strategies.cascade import cascade
from veri_cascade.strategies.frugal import frugal


async def solve(task: Solving, previous: Sequence[Candidate] = ()) -> Outcome:
    """An operator or a debugger alone is a ladder of one rung."""
    return await (frugal if task.settings.strategy == "frugal" else cascade)(task, previous)
