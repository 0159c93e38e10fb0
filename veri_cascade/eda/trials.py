"""Running a task's own testbench on a design, and deciding whose fault a failure is."""

from __future__ import annotations

import contextlib
import re
from dataclasses import replace

from pyslang.syntax import SyntaxKind as K

from veri_cascade.core import Port, Rig
from veri_cascade.eda import cocotb, icarus, syntax, transcript
from veri_cascade.eda.elaborate import elaborate
from veri_cascade.eda.process import LimitExceeded
from veri_cascade.eda.screen import FILE, Design, screen
from veri_cascade.eda.setup import BrokenTask, Setup
from veri_cascade.eda.syntax import Fault
from veri_cascade.eda.transcript import Trial
from veri_cascade.eda.workshop import Workshop

_ABOUT_THE_DESIGN = re.compile(
    r"is not a port of|Wrong number of ports|parameter .* not found|Cannot override|Wildcard named port"
    r"|cannot be driven by|must support a continuous|Unable to bind \w+/\w+/\w+ `\w+\.|Output port expression"
)
_SHORTEST_LIMIT = 5.0


def compile_with_testbench(shop: Workshop, setup: Setup, design: Design) -> tuple[bytes, str]:
    assert setup.survey
    sources = {FILE: design.text, **dict(setup.survey.files + setup.support)}
    # A testbench that includes the design's file gets an empty one: the design is compiled already.
    included = {name for _, text in setup.survey.files for name in re.findall(r'`include\s+"([\w.-]+\.s?v)"', text)}
    others = dict.fromkeys(included, "") | dict(setup.rig.data + setup.rig.includes)
    return icarus.build(shop, sources, setup.survey.roots, others)


def prepare(shop: Workshop, setup: Setup, design: Design) -> tuple[Design, bytes, str]:
    """The form of the design that Icarus runs, the compiled simulation and the warnings."""
    apart = setup.apart(design)
    try:
        return apart, *compile_with_testbench(shop, setup, apart)
    except icarus.Rejected as first:
        plain, rejection = icarus.runnable(shop, design, setup.rig.design_data), first
    if plain != design:
        try:
            return plain, *compile_with_testbench(shop, setup, plain)
        except icarus.Rejected as second:
            rejection = second
    if about := [line for line in rejection.lines if _ABOUT_THE_DESIGN.search(line) or line.startswith(FILE)]:
        raise Fault("interface", f"interface mismatch with the testbench: {about[0]}", "\n".join(about[1:5]))
    shape = elaborate(design)
    with contextlib.suppress(icarus.Rejected):  # some of a design's errors are reported at the testbench's lines
        compile_with_testbench(shop, setup, stub(design.top, shape.ports, shape.parameters, None))
        raise icarus.compile_fault(rejection)
    complaint = next(iter(rejection.lines), "it does not compile")
    with contextlib.suppress(icarus.Rejected):
        inputs = tuple(replace(port, direction="input") for port in shape.ports)
        compile_with_testbench(shop, setup, stub(design.top, inputs, shape.parameters, None))
        why = "it drives an output of the design; check the order and direction of the ports"
        raise Fault("interface", f"interface mismatch with the testbench: {why}", complaint)
    raise BrokenTask(f"testbench error: {complaint}{_stray_character(setup, complaint)}")


def _stray_character(setup: Setup, complaint: str) -> str:
    """Icarus calls a pasted no-break space or curly quote just a syntax error."""
    if not (setup.survey and (place := re.match(r"(.+?):(\d+): syntax error", complaint))):
        return ""
    line = "".join(dict(setup.survey.files).get(place[1], "").split("\n")[int(place[2]) - 1 : int(place[2])])
    stray = re.search(r"[^\t -~\r]", re.sub(r'"[^"]*"|//.*|/\*.*?\*/', "", line))
    return f"; the line has the character U+{ord(stray[0]):04X}, which Verilog does not allow" if stray else ""


def stub(top: str, ports: tuple[Port, ...], parameters: tuple[str, ...], level: str | None) -> Design:
    """A design with these ports whose outputs stay at `level`, or are not driven."""
    names = {port: replace(port, name=f"\\{port.name} ") for port in ports}
    settable = f"#({', '.join(f'parameter {name} = 1' for name in parameters)})" if parameters else ""
    body = [f"assign {names[port].name} = {level};" for port in ports if port.direction == "output" and level]
    text = f"module {top} {settable} ({', '.join(map(str, names.values()))}); {' '.join(body)} endmodule"
    return screen(text, Rig(top))


def run(shop: Workshop, setup: Setup, design: Design, seconds: float | None = None) -> tuple[Trial, bool]:
    """The trial, and whether Icarus needed the design rewritten."""
    testbench, rig = setup.rig.testbench, setup.rig
    assert testbench
    if setup.survey is None:
        plain = icarus.runnable(shop, design, rig.design_data)
        return cocotb.run(shop, rig, testbench, plain)[0], plain != design
    compiled, program, warnings = prepare(shop, setup, design)
    ran = icarus.simulate(shop, program, dict(rig.data + rig.design_data), seconds)
    if unread := re.search(r"\$readmem[hb]: Unable to open (\S+)", ran.log):
        raise BrokenTask(f"testbench error: it reads {unread[1]}, which is not beside it")
    trial = transcript.judge(ran.log, ran.code, testbench, setup.survey.announces, setup.survey.finishes)
    resized = re.search(
        rf"Port \d+ \((\w+)\) of (?:module )?{re.escape(design.top)} expects (\d+) bit\S*, given (\d+)", warnings
    )
    if resized and rig.ports is None and resized[3] != "32":  # 32 is the width of a plain number
        raise Fault("interface", f"port {resized[1]} has {resized[2]} bits, but the testbench connects {resized[3]}")
    return replace(trial, seconds=ran.seconds), compiled != setup.apart(design)


def of_reference(shop: Workshop, setup: Setup) -> Trial | None:
    """The reference's own trial, which must pass."""
    if setup.reference is None or setup.rig.testbench is None:
        return None
    reference = setup.reference.with_top(setup.rig.top or setup.reference.top)

    def compute() -> Trial | str:
        try:
            trial = run(shop, setup, reference)[0]
        except Fault as fault:
            return reference.locate(fault.reason)
        except LimitExceeded as limit:
            return str(limit)
        return trial if trial.passed else trial.reason

    if isinstance(result := shop.memo(("reference", setup.rig), compute), str):
        raise BrokenTask(f"the reference fails its own testbench: {result}")
    return result


def of_design(shop: Workshop, setup: Setup, design: Design) -> tuple[Trial, bool]:
    """A pass must also end as the reference's does: a design can stall a testbench until its watchdog stops it."""
    model = of_reference(shop, setup)
    limit = min(shop.time_limit, max(_SHORTEST_LIMIT, round(20 * model.seconds))) if model else None
    trial, rewritten = run(shop, setup, design, limit)
    if trial.passed and trial.watchdog and not (model and model.watchdog):
        trial = replace(trial, passed=False, reason="the testbench's own watchdog timed out")
    return trial, rewritten


def fails_only_at_start(shop: Workshop, setup: Setup, design: Design, trial: Trial) -> bool:
    """Whether the design passes once its registers start at zero."""
    if setup.survey is None or (trial.mismatches or 0) > 2 or " <= " not in design.text:
        return False
    tree = syntax.parse(design.text)
    top = tree.modules[design.top]
    names = {write.left.getFirstToken().rawText for write in syntax.find(top, K.NonblockingAssignmentExpression)}
    zeroes = "".join(f"{name} = 0 ; " for name in sorted(names - {"{"}))
    end = syntax.span(top.endmodule)[0]
    started = replace(design, text=syntax.splice(design.text, [((end, end), f"initial begin {zeroes}end ")]))
    try:
        return of_design(shop, setup, started)[0].passed
    except (Fault, LimitExceeded, BrokenTask):
        return False
