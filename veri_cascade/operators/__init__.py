"""The ways to get candidates from a model. Each is a DSPy module."""

from __future__ import annotations

import functools
import runpy
from pathlib import Path

from veri_cascade.core import InputError
from veri_cascade.operators.base import Operator
from veri_cascade.operators.debate import Debate
from veri_cascade.operators.direct import ChainOfThought, InputOutput
from veri_cascade.operators.react import ReAct
from veri_cascade.operators.self_refine import SelfRefine

_BUILT_IN = {"io": InputOutput, "cot": ChainOfThought, "react": ReAct, "self_refine": SelfRefine, "debate": Debate}


@functools.cache
def named(name: str) -> Operator:
    """A built-in operator, or the user's own as `file.py:Class`."""
    if name in _BUILT_IN:
        return _BUILT_IN[name]()
    file, _, attribute = name.rpartition(":")
    if not Path(file).is_file():
        raise InputError(f"the operator file {file} does not exist")
    try:
        found = runpy.run_path(file).get(attribute)
        if isinstance(found, type) and issubclass(found, Operator):
            return found()
    except Exception as error:  # the user's own code
        raise InputError(f"cannot load {name}: {type(error).__name__}: {error}") from None
    raise InputError(f"{file} defines no Operator named {attribute}")
