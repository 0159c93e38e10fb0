"""A waveform of a design under an unchanged testbench."""

from __future__ import annotations

import bisect
import functools
import re
import tempfile
from dataclasses import replace
from typing import Any

from pyslang.syntax import SyntaxKind as K

from veri_cascade.eda import cocotb, icarus, syntax, transcript, trials
from veri_cascade.eda.elaborate import elaborate
from veri_cascade.eda.screen import Design
from veri_cascade.eda.setup import Setup
from veri_cascade.eda.workshop import Workshop

_MARKER = "veri_cascade_marker"
_STAMP = "@veri-cascade-time "
_FILE = "veri_cascade.vcd"
_MEMORY_WORDS = 256
_UNITS = {"s": 0, "ms": -3, "us": -6, "ns": -9, "ps": -12, "fs": -15}


class Dump:
    """Times are whole numbers of `unit`."""

    def __init__(self, raw: bytes, suffix: str) -> None:
        import pywellen

        self._file = tempfile.NamedTemporaryFile(suffix=suffix)  # noqa: SIM115 - signals are read when asked for
        self._file.write(raw)
        self._file.flush()
        self._wave = pywellen.Waveform(self._file.name, multi_threaded=False)
        self.variables: dict[str, Any] = {re.sub(r"\\|\.(?=\[)", "", v.full_name): v for v in self._wave.all_vars()}
        scale = self._wave.timescale
        self.unit = f"{scale.factor if scale.factor != 1 else ''} {scale.unit}".strip()
        self.exponent = _UNITS[str(scale.unit)] + len(str(scale.factor)) - 1
        self.scope = min((name for name in self.variables if name.endswith(f".{_MARKER}")), key=len)[: -len(_MARKER)]
        """The design's instance, with a dot at its end."""
        self.complaint: int | None = None
        """When the testbench first printed a failure."""
        self._changes: dict[str, tuple[list[int], list[str]]] = {}

    @functools.cached_property
    def inside(self) -> list[str]:
        """The design's signals, by their names within it."""
        names = (name.removeprefix(self.scope) for name in self.variables if name.startswith(self.scope))
        return [name for name in names if name != _MARKER and "$" not in name]

    def changes(self, name: str) -> tuple[list[int], list[str]]:
        """When a variable changes, and its bits from then on."""
        if name not in self._changes:
            variable = self.variables[name]
            settled = {time: value for time, value in variable.tv}  # noqa: C416
            times: list[int] = []
            values: list[str] = []
            for time, value in settled.items():
                bits = f"{value:0{variable.bitwidth or 1}b}" if isinstance(value, int) else str(value)
                if values[-1:] != [bits]:
                    times.append(time)
                    values.append(bits)
            self._changes[name] = times, values
        return self._changes[name]

    def value(self, name: str, time: int) -> str:
        times, values = self.changes(name)
        index = bisect.bisect_right(times, time)
        return values[index - 1] if index else "x"


def _instrumented(design: Design, start: str) -> Design:
    """The design with a marker that shows where it is instantiated, dumping everything, memories included."""
    words = [
        f"$dumpvars(0, {name}[{index}]); "
        for name, first, last in elaborate(design).memories
        if re.fullmatch(r"[\w.]+", name) and "genblk" not in name
        for index in range(first, min(last + 1, first + _MEMORY_WORDS))
    ]
    tree = syntax.parse(design.text)
    end = syntax.span(tree.modules[design.top].endmodule)[0]
    added = f"reg {_MARKER} = 0; initial begin {start} {''.join(words)} end "
    return replace(design, text=syntax.splice(design.text, [((end, end), added)]))


def _stamped(text: str) -> str:
    """The testbench with the time printed before each of its own lines."""
    tree, edits = syntax.parse(text), []
    for statement in syntax.find(tree.root, K.ExpressionStatement):
        name = syntax.system_call(statement.expr) or ""
        if re.fullmatch(r"\$(display[bho]?|strobe|error|fatal)", name) and syntax.written_in(tree, statement):
            stamp = f'$display("{_STAMP}%0d", $simtime);'
            edits.append((syntax.span(statement), f"begin {stamp} {syntax.excerpt(text, statement)} end"))
    return syntax.splice(text, edits)


def record(shop: Workshop, setup: Setup, design: Design) -> Dump | None:
    """None if the simulator left no waveform."""
    rig, testbench = setup.rig, setup.rig.testbench
    assert testbench
    if setup.survey is None:
        plain = _instrumented(icarus.runnable(shop, design, rig.design_data), "#0;")
        trial, raw = cocotb.run(shop, rig, testbench, plain, f"{design.top}.fst")
        if not raw:
            return None
        dump = Dump(raw, ".fst")
        if trial.failed_at_ns is not None:
            dump.complaint = round(trial.failed_at_ns * 10 ** (-9 - dump.exponent))
        return dump
    stamped = replace(setup.survey, files=tuple((name, _stamped(text)) for name, text in setup.survey.files))
    marked = _instrumented(trials.prepare(shop, setup, design)[0], f'$dumpfile("{_FILE}"); $dumpvars;')
    program = trials.compile_with_testbench(shop, replace(setup, survey=stamped), marked)[0]
    ran = icarus.simulate(shop, program, dict(rig.data + rig.design_data), dump=_FILE)
    if _FILE not in ran.outputs:
        return None
    dump, time = Dump(ran.outputs[_FILE], ".vcd"), None
    for line in ran.log.splitlines():
        if stamp := re.search(rf"{_STAMP}(\d+)", line):
            time = int(stamp[1])
        elif time is not None and transcript.is_complaint(line.strip(), testbench):
            dump.complaint = time
            break
    return dump
