"""Mechanical rewrites of the user's own text. Each is only a guess, and stands only once the prover accepts it."""

from __future__ import annotations

from veri_cascade.area.rewrites import machines, registers
from veri_cascade.area.rewrites.draft import Draft
from veri_cascade.core import Rig
from veri_cascade.eda.workshop import Workshop


def improved(shop: Workshop, source: str, rig: Rig, objective: str) -> list[tuple[str, str]]:
    """Each better text in turn, with what was done to reach it. The rig's reference is the original."""
    draft = Draft(shop, source, rig, objective)
    if draft.cost is not None:
        for rewrite in (registers.remove_redundant, machines.improve, registers.narrow):
            rewrite(draft)
    return draft.steps
