"""One design's way through every check."""

from __future__ import annotations

import enum
from dataclasses import replace
from typing import Any

from veri_cascade.core import InputError, Rig, ToolError, Verdict
from veri_cascade.eda import circuit, compare, icarus, netlist, opensta, trials, vetting, yosys
from veri_cascade.eda.circuit import Circuit, Unmodelled
from veri_cascade.eda.controls import controls
from veri_cascade.eda.elaborate import Shape, elaborate
from veri_cascade.eda.liberty import LIBRARY_FIX
from veri_cascade.eda.process import Crashed, LimitExceeded
from veri_cascade.eda.screen import Design, screen
from veri_cascade.eda.setup import BrokenTask, Setup, port_mismatch, resolve
from veri_cascade.eda.syntax import Fault
from veri_cascade.eda.toolchain import STA_FIX
from veri_cascade.eda.workshop import Workshop

REWRITTEN = "dialect: Icarus rejects legal syntax in it, so it was simulated as Yosys elaborates it"
_CANARY = "module canary(input a, output y); assign y = ~a; endmodule"


class Depth(enum.IntEnum):
    TESTBENCH = 1
    """Only the testbench's own verdict."""
    FIGURES = 2
    """Also synthesis and timing."""
    FULL = 3
    """Also the netlist's behaviour and the reference."""


def admit(shop: Workshop, source: str, rig: Rig) -> Design | Verdict:
    """The canonical design, or the verdict if it does not get that far."""
    try:
        setup = resolve(rig)
        return screen(source, setup.rig)
    except Fault as fault:
        passed = False if rig.testbench else None
        return Verdict("fail", None, fault.reason, fault.kind, log=fault.log, testbench_passed=passed)
    except RecursionError:
        return Verdict("fail", None, "the design nests too deeply", "refused")
    except BrokenTask as broken:
        return Verdict("error", None, f"broken task: {broken}", "task")


def verify(shop: Workshop, design: Design, rig: Rig, depth: Depth) -> Verdict:
    """Places in the verdict are lines of the canonical text."""
    try:
        try:
            return shop.memo(("verdict", design, rig, depth), lambda: _Check(shop, resolve(rig), design).run(depth))
        except Crashed:
            return _after_crash(shop, design, rig, depth)
    except BrokenTask as broken:
        return Verdict("error", None, f"broken task: {broken}", "task")
    except InputError as error:
        return Verdict("error", None, str(error), "task")
    except ToolError as error:
        return Verdict("error", None, str(error), "tool")


def _after_crash(shop: Workshop, design: Design, rig: Rig, depth: Depth) -> Verdict:
    """A crash is the design's doing only if it happens again while the tools work on another design."""
    try:
        return _Check(shop, resolve(rig), design).run(depth)
    except Crashed as crash:
        with shop.uncached():
            _Check(shop, Setup(Rig()), screen(_CANARY, Rig())).run(Depth.FULL)
        return Verdict("fail", None, f"the design crashes a tool: {crash}; write it more plainly", "synthesis")


class _Check:
    def __init__(self, shop: Workshop, setup: Setup, design: Design) -> None:
        self.shop, self.setup, self.rig, self.design = shop, setup, setup.rig, design
        self.verdict = Verdict(
            "pass", "compiles", top=design.top, testbench_passed=False if self.rig.testbench else None
        )
        self.faults: list[Fault] = []

    def update(self, **fields: Any) -> None:
        self.verdict = replace(self.verdict, **fields)

    def note(self, *notes: str) -> None:
        self.update(notes=(*self.verdict.notes, *notes))

    def run(self, depth: Depth) -> Verdict:
        try:
            self.stages(depth)
        except Fault as fault:
            self.faults.insert(0, fault)
        except LimitExceeded as limit:
            self.faults.append(Fault("timeout", str(limit)))
        if not self.faults:
            return self.verdict
        # The first fault is the most basic one, such as a loop; the others, such as a timeout, often follow from it.
        reason = "; ".join(fault.reason for fault in self.faults[:2])
        log = "\n".join(fault.log for fault in self.faults if fault.log)
        return replace(self.verdict, status="fail", evidence=None, kind=self.faults[0].kind, reason=reason, log=log)

    def stages(self, depth: Depth) -> None:
        trials.of_reference(self.shop, self.setup)
        shape = elaborate(self.design)
        self.update(ports=shape.ports)
        if unknown := [name for name, _ in self.rig.parameters if name not in shape.parameters]:
            raise Fault("interface", f"interface mismatch: {self.design.top} must have a parameter {unknown[0]}")
        wrong_ports = port_mismatch(self.rig.ports, shape.ports) if self.rig.ports else ""
        inputs = {port.name for port in self.rig.ports or () if port.direction == "input"}
        drives_input = any(port.name in inputs and port.direction != "input" for port in shape.ports)
        if wrong_ports and (self.rig.testbench is None or drives_input):
            raise Fault("interface", f"wrong ports: {wrong_ports}")
        try:
            self.simulate()
        except Fault as fault:
            if not wrong_ports:
                raise
            self.faults.append(fault)
        if wrong_ports:
            raise Fault("interface", f"wrong ports: {wrong_ports}")
        if not any(port.direction != "input" for port in shape.ports):
            raise Fault("interface", f"{self.design.top} has no output")
        if depth == Depth.TESTBENCH:
            return
        if shape.flaw:
            raise shape.flaw
        hung = any(fault.kind == "timeout" for fault in self.faults)
        rtl = self.structure(shape) if depth == Depth.FULL or hung else None
        if hung:
            return
        mapped = self.measure()
        if not self.faults and rtl:
            self.behaviour(shape, rtl, mapped)

    def simulate(self) -> None:
        if self.rig.testbench is None:
            rewritten = icarus.runnable(self.shop, self.design, self.rig.design_data) != self.design
        else:
            try:
                trial, rewritten = trials.of_design(self.shop, self.setup, self.design)
            except LimitExceeded as limit:
                self.faults.append(Fault("timeout", str(limit)))
                return
            score = max(0.0, 1 - trial.mismatches / trial.samples) if trial.samples and trial.mismatches else None
            self.update(testbench_passed=trial.passed, score=1.0 if trial.passed else score)
            if not trial.passed and trials.fails_only_at_start(self.shop, self.setup, self.design, trial):
                why = "X only before the first clock edge: the testbench expects the registers to start at 0"
                self.faults.append(Fault("start-value", why, trial.log))
            elif not trial.passed:
                self.faults.append(Fault("testbench", trial.reason, trial.log))
        if rewritten:
            self.update(rewritten=True)
            self.note(REWRITTEN)

    def structure(self, shape: Shape) -> compare.Subject:
        rtl = compare.subject(self.shop, self.design, shape.ports, self.rig.design_data)
        if flaw := rtl.gates.flaw():
            raise flaw
        latches = sorted({rtl.gates.name(cell.out) for cell in rtl.gates.storage if cell.clock is None})
        if latches:
            self.note(f"it has a latch: {', '.join(latches)}")
        if rtl.gates.has_tristate:
            self.note("it has a tri-state driver")
        if rtl.gates.has_start_values:
            self.note("it sets start values, which ASIC flip-flops do not have")
        if len(clocks := controls(rtl.gates).clocks) > 1:
            self.note(f"it has several clocks, timed as one unless an SDC file is given: {', '.join(clocks)}")
        return rtl

    def measure(self) -> netlist.Module:
        library, rig = self.shop.library, self.rig
        module, why = yosys.synthesise(self.shop, self.design, rig.design_data)
        area, unmapped = netlist.area(module, library) if library else (None, LIBRARY_FIX)
        constrained = rig.clock_period_ns is not None or rig.sdc is not None
        if area is None:
            self.note(f"no area, delay or leakage: {why or unmapped}")
        elif loop := opensta.latch_loop(self.shop, module):
            self.update(area_um2=area)
            self.note(f"no delay or leakage: {loop}")
        else:
            timing = opensta.analyse(self.shop, module, self.design.top, rig.clock_period_ns, rig.sdc)
            self.update(area_um2=area, delay_ns=timing.delay_ns, leakage_nw=timing.leakage_nw, slack_ns=timing.slack_ns)
            if timing.delay_ns is None:
                self.note(f"no delay or leakage: {'the library has no timing' if self.shop.tools.sta else STA_FIX}")
            if timing.slack_ns is not None and timing.slack_ns < 0:
                why = f"timing not met: the slack is {timing.slack_ns:g} ns, with a delay of {timing.delay_ns:g} ns"
                self.faults.append(Fault("timing", why))
        if constrained and self.verdict.delay_ns is None:
            raise ToolError(f"the timing limit cannot be checked: {self.verdict.notes[-1]}")
        return module

    def behaviour(self, shape: Shape, rtl: compare.Subject, module: netlist.Module) -> None:
        mapped = netlist_circuit(self.shop, module)
        if self.rig.testbench:
            known = elaborate(self.setup.reference) if self.setup.reference else shape
            if weak := vetting.weakness(self.shop, self.setup, self.design.top, known.ports, known.parameters):
                self.note(weak)
            else:
                self.update(evidence="tested")
        if self.setup.reference and self.rig.compare:
            try:
                reference = vetting.reference_subject(self.shop, self.setup)
                evidence, notes = compare.with_reference(self.shop, reference, rtl, mapped, self.rig.exact)
            except BrokenTask as broken:
                if self.rig.testbench is None:
                    raise
                evidence, notes = None, [f"not compared: {broken}"]
            self.note(*notes)
            if evidence:
                self.update(evidence=evidence)
                return
        self.note(*compare.netlist_with_rtl(self.shop, rtl, mapped))


def netlist_circuit(shop: Workshop, module: netlist.Module) -> Circuit:
    try:
        return circuit.read(module, shop.library.models if shop.library else {})
    except Unmodelled as gap:
        raise ToolError(f"the netlist cannot be checked: {gap}") from None
