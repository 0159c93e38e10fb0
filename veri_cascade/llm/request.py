"""What goes to a model and what comes back."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Request:
    task: str
    path: str
    """Where in the task's work the call stands. Equal prompts at different paths are independent samples."""
    model: str
    api_base: str | None
    prompt: str
    temperature: float
    top_p: float
    max_tokens: int
    seed: int | None = None
    stop: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reply:
    text: str
    finish: str
    prompt_tokens: int
    completion_tokens: int
    estimated: bool = False


class ContextOverflow(Exception):
    """The prompt does not fit the model."""


def estimate_tokens(text: str) -> int:
    return (len(text) + 3) // 4


def label(model: str) -> str:
    """The model's name in journals and reports, which does not depend on where a recording lies."""
    return f"replay:{Path(model.removeprefix('replay:')).name}" if model.startswith("replay:") else model
