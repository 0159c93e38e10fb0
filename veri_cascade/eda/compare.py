"""Comparing a design with its reference, and its netlist with both."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from veri_cascade.core import Evidence, Files, Port
from veri_cascade.eda import circuit, formal, machine, traces, yosys
from veri_cascade.eda.circuit import Circuit, Unmodelled
from veri_cascade.eda.controls import Controls, controls, has_rippled_clock
from veri_cascade.eda.formal import Proof
from veri_cascade.eda.process import LimitExceeded
from veri_cascade.eda.screen import Design
from veri_cascade.eda.setup import BrokenTask
from veri_cascade.eda.stimulus import Step, Stimulus, plan
from veri_cascade.eda.syntax import Fault
from veri_cascade.eda.traces import Trace
from veri_cascade.eda.workshop import Workshop

_LONG = 6
_GATE_STEPS = 400_000
"""Gates times steps that a netlist is simulated for."""


@dataclass(frozen=True)
class Subject:
    """A design in the forms that comparison needs."""

    design: Design
    ports: tuple[Port, ...]
    data: Files
    gates: Circuit

    def trace(self, shop: Workshop, stimulus: Stimulus, steps: Sequence[Step] | None = None) -> Trace:
        return traces.of_design(shop, self.design, self.data, stimulus, steps)


def subject(shop: Workshop, design: Design, ports: tuple[Port, ...], data: Files) -> Subject:
    try:
        gates = shop.memo(("gates", design, data), lambda: circuit.read(yosys.gates(shop, design, data)))
    except Unmodelled as gap:
        raise Fault("synthesis", f"synthesis failed: {gap}") from None
    return Subject(design, ports, data, gates)


def netlist_with_rtl(shop: Workshop, design: Subject, netlist: Circuit) -> list[str]:
    """With no reference: simulate the netlist beside the RTL. Returns notes."""
    stimulus = plan(design.ports, controls(design.gates))
    if any(cell.clock is not None and isinstance(load[2], int) for cell in design.gates.storage for load in cell.loads):
        _prove_mapping(shop, design, netlist, stimulus)
        return ["it loads a register asynchronously from a signal; hardware follows that signal, a simulator does not"]
    return _simulate_netlist(netlist, stimulus, design.trace(shop, stimulus), "RTL")


def _prove_mapping(shop: Workshop, design: Subject, netlist: Circuit, stimulus: Stimulus) -> None:
    if (proof := formal.prove(shop, design.gates, netlist)).status == "refuted":
        raise _fault("netlist", stimulus, proof.steps, proof.port, proof.expected, proof.actual, "RTL")


def with_reference(
    shop: Workshop, reference: Subject, design: Subject, netlist: Circuit, exact: bool
) -> tuple[Evidence | None, list[str]]:
    """The evidence and notes, or a `Fault` with a counterexample. No evidence means that nothing could be compared."""
    known, own = controls(reference.gates), controls(design.gates)
    found = Controls(known.clocks or own.clocks, known.resets, known.stateful or own.stateful)
    stimulus = plan(reference.ports, found)
    wanted = _simulate(shop, reference, design, stimulus)
    undefined = [
        port.name
        for port, values in zip(stimulus.outputs, wanted.columns(0), strict=True)
        if all(set(value) == {"x"} for value in values)
    ]
    proof = _prove(shop, reference, design.gates, stimulus, exact, "mismatch")
    if proof.status == "proved":
        mapped = _prove(shop, reference, netlist, stimulus, exact, "netlist")
        if mapped.status == "undecided" and design.design != reference.design:
            # The netlist shares its register names with the design's RTL, which can make this the easier way round.
            chained = formal.prove(shop, design.gates, netlist, True, formal.resets_for(reference.gates))
            mapped = chained if chained.status == "proved" else mapped
        if mapped.status == "proved" and not (undefined and proof.vacuous):
            return "proved", []
        proof = mapped
    if undefined:
        return None, [f"the reference never defines {', '.join(undefined)}, so it cannot vouch for the design"]
    try:
        wanted = _simulate(shop, reference, design, long := plan(reference.ports, found, _LONG), blame_reference=False)
        stimulus = long
    except LimitExceeded:
        pass
    notes = _simulate_netlist(netlist, stimulus, wanted, "reference")
    return "bounded", [f"matches the reference for {stimulus.length}; {proof.why}", *notes]


def _simulate(
    shop: Workshop, reference: Subject, design: Subject, stimulus: Stimulus, blame_reference: bool = True
) -> Trace:
    try:
        wanted = reference.trace(shop, stimulus)
    except (Fault, LimitExceeded) as failure:
        if not blame_reference:
            raise
        raise BrokenTask(f"the reference cannot be simulated: {getattr(failure, 'reason', failure)}") from None
    got = design.trace(shop, stimulus)
    start = 0 if reference.gates.has_start_values else stimulus.settling
    if (step := wanted.first_departure(got, start)) is not None:
        raise _fault("mismatch", stimulus, stimulus.steps[: step + 1], *traces.differing(wanted, got, step))
    return wanted


def _prove(shop: Workshop, reference: Subject, gates: Circuit, stimulus: Stimulus, exact: bool, kind: str) -> Proof:
    proof = formal.prove(shop, reference.gates, gates, exact)
    if proof.status != "refuted":
        return proof
    # The simulator has the last word on what the reference leaves undefined.
    wanted = reference.trace(shop, stimulus, proof.steps).values(-1)[proof.port]
    if not exact and all(a == "x" or a == b for a, b in zip(wanted, proof.actual, strict=True)):
        return Proof("undecided", "the prover's counterexample does not show in simulation")
    raise _fault(kind, stimulus, proof.steps, proof.port, traces.number(proof.expected), traces.number(proof.actual))


def _simulate_netlist(netlist: Circuit, stimulus: Stimulus, wanted: Trace, against: str) -> list[str]:
    if has_rippled_clock(netlist) or any(port.direction == "inout" for port in stimulus.ports):
        return ["the netlist was not simulated: it has a clock from a flip-flop or an inout port"]
    count = max(300, _GATE_STEPS // max(1, len(netlist.drivers))) if netlist.storage else len(wanted.rows)
    wanted = Trace(wanted.outputs, wanted.rows[:count])
    try:
        # Gates can be unknown where hardware is not, so try plain values first, and then make sure that a difference
        # does not come from the values chosen.
        for start in (machine.ZERO, machine.UNKNOWN):
            got = traces.of_circuit(netlist, stimulus, count, start)
            if (step := wanted.first_departure(got, stimulus.settling, lenient=True)) is None:
                return [] if start == machine.ZERO else ["its first outputs depend on how the registers power up"]
    except Unmodelled as gap:
        return [f"the netlist was not simulated: {gap}"]
    assert step is not None
    raise _fault("netlist", stimulus, stimulus.steps[: step + 1], *traces.differing(wanted, got, step), against)


def _fault(
    kind: str, stimulus: Stimulus, steps: Sequence[Step], port: str, wanted: str, got: str, against: str = "reference"
) -> Fault:
    what = "the synthesised netlist differs" if kind == "netlist" else "differs"
    reason = f"{what} from the {against}: {port} is {got} and should be {wanted}"
    return Fault(kind, reason, traces.describe(stimulus, steps, {port: f"is {got} and should be {wanted}"}))
