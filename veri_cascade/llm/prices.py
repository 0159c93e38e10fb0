"""What a model's tokens cost."""

from __future__ import annotations

import functools
from pathlib import Path

from veri_cascade.llm.request import label
from veri_cascade.settings import Price

# List prices of the models behind the published recordings, which are named after them.
_RECORDED = {"gpt-4o": (2.5, 10.0), "gpt-4o-mini": (0.15, 0.6), "claude-3.5-sonnet": (3.0, 15.0)}
_RECORDED["gemini-2.5-flash"] = (0.3, 2.5)


def price_of(model: str, table: dict[str, Price]) -> Price | None:
    """From the user's table, else from DSPy's."""
    short = Path(model.removeprefix("replay:")).stem if model.startswith("replay:") else model.rpartition("/")[2]
    return next((table[name] for name in (model, label(model), short) if name in table), None) or _listed(model, short)


@functools.cache
def _listed(model: str, short: str) -> Price | None:
    if model.startswith("replay:"):
        return Price(input=pair[0], output=pair[1]) if (pair := _RECORDED.get(short)) else None
    if model.startswith(("local", "ollama")):
        return Price(input=0, output=0)
    from dspy.clients.model_metadata import model_info

    provider, _, name = model.partition("/")
    known = model_info(provider, name) or {}
    if "input_cost_per_token" not in known or "output_cost_per_token" not in known:
        return None
    return Price(input=known["input_cost_per_token"] * 1e6, output=known["output_cost_per_token"] * 1e6)
