"""The text being improved, and the two questions asked of every rewrite: is it cheaper, and is it the same?"""

from __future__ import annotations

import math

from veri_cascade.area import recipes
from veri_cascade.core import Rig, ToolError
from veri_cascade.eda import compare, formal, vetting, yosys
from veri_cascade.eda.elaborate import elaborate
from veri_cascade.eda.process import LimitExceeded
from veri_cascade.eda.screen import screen
from veri_cascade.eda.setup import resolve
from veri_cascade.eda.syntax import Fault
from veri_cascade.eda.workshop import Workshop

_REJECTED = (Fault, LimitExceeded, ToolError)


class Draft:
    def __init__(self, shop: Workshop, source: str, rig: Rig, objective: str) -> None:
        self.source, self.rig = source, rig
        self.steps: list[tuple[str, str]] = []
        self._shop, self._objective = shop, objective
        self._original = vetting.reference_subject(shop, resolve(rig))
        self.cost = self.cost_of(source)
        self.tries = max(3, min(40, 12_000 // max(1, len(self._original.gates.drivers))))
        """How many variants a search may measure. A count, not a time, so that results repeat."""

    def subject(self, source: str) -> compare.Subject:
        design = screen(source, self.rig)
        return compare.subject(self._shop, design, elaborate(design).ports, self.rig.design_data)

    def cost_of(self, source: str) -> tuple[float, float] | None:
        """By how much it misses the timing limit, and then the objective's figure, under the default recipe."""
        timed = self._objective != "area" or self.rig.clock_period_ns is not None or self.rig.sdc is not None
        try:
            design = screen(source, self.rig)
            elaborate(design)
        except Fault:
            return None
        mapped = recipes.measure(self._shop, design, self.rig, yosys.DEFAULT, timed)
        return mapped.cost(self._objective) if mapped else None

    def is_same(self, source: str) -> bool:
        try:
            subject = self.subject(source)
            if subject.ports != self._original.ports or subject.gates.flaw():
                return False
            return formal.prove(self._shop, self._original.gates, subject.gates, exact=True).status == "proved"
        except _REJECTED:
            return False

    def offer(self, source: str, what: str) -> bool:
        """Take the text if it is cheaper and the same."""
        cost = self.cost_of(source)
        if cost is None or cost >= (self.cost or (math.inf,)) or not self.is_same(source):
            return False
        self.source, self.cost = source, cost
        self.steps.append((source, what))
        return True
