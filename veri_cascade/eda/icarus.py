"""Compiling and simulating with Icarus Verilog."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from veri_cascade.core import Files
from veri_cascade.eda import yosys
from veri_cascade.eda.elaborate import elaborate
from veri_cascade.eda.legality import is_legal
from veri_cascade.eda.process import FILE_BYTES, LOG_BYTES, Job, Result
from veri_cascade.eda.screen import FILE, Design
from veri_cascade.eda.syntax import Fault
from veri_cascade.eda.workshop import Workshop


class Rejected(Exception):
    """The compiler's error lines."""

    def __init__(self, log: str) -> None:
        super().__init__(log)
        errors = re.sub(r"(?m)^.*warning:.*(\n\S+:\d+: +: .*)*", "", log)  # with the lines that continue a warning
        self.lines = [line.strip() for line in errors.splitlines() if line.strip()]


def build(
    shop: Workshop, sources: Mapping[str, str], roots: Sequence[str], others: Mapping[str, str] | None = None
) -> tuple[bytes, str]:
    """The compiled simulation and the compiler's warnings."""
    argv = [shop.tools.iverilog, "-g2012", "-c", "options", "-o", "sim.vvp", *(f"-s{root}" for root in roots)]
    files = {**(others or {}), **sources, "options": "+timescale+1ns/1ps\n+incdir+.\n"}
    ran = shop.run(Job([*argv, *(f"./{name}" for name in sources)], files, ["sim.vvp"]))
    log = re.sub(r"(?m)^\./", "", ran.log)
    if ran.code or "sim.vvp" not in ran.outputs:
        raise Rejected(log)
    return ran.outputs["sim.vvp"], log


def simulate(
    shop: Workshop, program: bytes, data: Mapping[str, str], seconds: float | None = None, dump: str | None = None
) -> Result:
    # -n makes $stop end the run.
    files: dict[str, str | bytes] = {**data, "sim.vvp": program}
    job = Job([shop.tools.vvp, "-n", "sim.vvp"], files, [dump] if dump else [], {}, FILE_BYTES if dump else LOG_BYTES)
    return shop.run(job, seconds, cache=not dump)


def compile_fault(rejection: Rejected) -> Fault:
    lines = rejection.lines or ["the compiler gave no reason"]
    return Fault("compile", f"compile error, {lines[0]}", "\n".join(lines[1:6]))


def runnable(shop: Workshop, design: Design, data: Files) -> Design:
    """The design itself if Icarus accepts it, else as Yosys elaborates it.

    That is only for gaps in Icarus's dialect, such as a ternary assigned to an enum. Yosys would also give a meaning to
    some illegal code.
    """
    try:
        build(shop, {FILE: design.text}, [design.top])
    except Rejected as rejection:
        if not is_legal(design):
            raise compile_fault(rejection) from None
        try:
            text = yosys.plain_verilog(shop, design, data)
            # The values are already applied, but a testbench may still set them.
            unused = "".join(f"  parameter {name} = 0;\n" for name in elaborate(design).parameters)
            plain = Design(f"{text.rpartition('endmodule')[0]}{unused}endmodule\n", design.top)
            build(shop, {FILE: plain.text}, [design.top])
        except (Fault, Rejected):
            raise compile_fault(rejection) from None
        return plain
    return design
