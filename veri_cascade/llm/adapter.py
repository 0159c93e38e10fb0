"""DSPy signatures as plain prompts. DSPy's own adapter costs 427 characters a call and rejects a bare code fence."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from typing import Any

import dspy

from veri_cascade.llm.extract import without_thinking

DESIGN = "design"
"""The output field that receives the whole reply, for the extractor to read."""


class PlainAdapter(dspy.Adapter):
    def __init__(self, send: Callable[[str], Awaitable[str]]) -> None:
        super().__init__()
        self._send = send

    async def acall(self, lm: Any, lm_kwargs: Any, signature: Any, demos: Any, inputs: dict[str, Any]) -> list[Any]:
        return [self.parse(signature, await self._send(render(signature, inputs, demos)))]

    def parse(self, signature: Any, completion: str) -> dict[str, str]:
        """A field starts at a line `Name:`. One that is missing is empty, so no reply is an error."""
        names = [name for name in signature.output_fields if name != DESIGN]
        text = without_thinking(completion)
        fields = dict.fromkeys(names, "")
        labels = "|".join(name.replace("_", "[ _]") for name in names)
        parts = re.split(rf"(?im)^[#*\s>-]*({labels})[*\s]*:\**", text) if names else [text]
        for name, value in zip(parts[1::2], parts[2::2], strict=True):
            fields[name.lower().replace(" ", "_")] = value.strip()
        if names and not fields[names[0]]:
            fields[names[0]] = parts[0].strip()
        return fields | ({DESIGN: completion} if DESIGN in signature.output_fields else {})


def render(signature: Any, inputs: dict[str, Any], demos: Any = ()) -> str:
    """The spec comes first, so that servers can reuse the prompt's start across roles. Empty inputs are left out."""
    parts = [
        str(value).strip() if name == "spec" else f"## {name.replace('_', ' ').capitalize()}\n{str(value).strip()}"
        for name in signature.input_fields
        if (value := inputs.get(name))
    ]
    parts += ["## Example\n" + "\n".join(f"{name}: {value}" for name, value in dict(demo).items()) for demo in demos]
    labelled = [
        f"{name.replace('_', ' ').capitalize()}: {re.sub(r'^[$].*', '...', field.json_schema_extra['desc'])}"
        for name, field in signature.output_fields.items()
        if name != DESIGN
    ]
    form = "\nAnswer in this form:\n" + "\n".join(labelled) if labelled else ""
    if DESIGN in signature.output_fields:
        asked = signature.output_fields[DESIGN].json_schema_extra["desc"]
        form += "\n" + ("Give the complete Verilog module in one code block." if asked.startswith("$") else asked)
    return "\n\n".join([*parts, " ".join(signature.instructions.split()) + form])
