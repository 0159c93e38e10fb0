"""Grouping designs by what they do, with no testbench and no reference."""

from __future__ import annotations

import functools
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from veri_cascade.core import Behaviour, Files, Port, Rig, Testbench
from veri_cascade.eda import compare, formal, traces
from veri_cascade.eda.controls import Controls, controls
from veri_cascade.eda.elaborate import elaborate
from veri_cascade.eda.process import Crashed, LimitExceeded
from veri_cascade.eda.screen import Design, screen
from veri_cascade.eda.setup import resolve
from veri_cascade.eda.stimulus import Stimulus, plan
from veri_cascade.eda.syntax import Fault
from veri_cascade.eda.traces import Trace
from veri_cascade.eda.workshop import Workshop

_CANNOT_RUN = (Fault, LimitExceeded, Crashed)
_MOST_UNKNOWN = 0.9
"""A design whose outputs are X more often than this resembles everything, and so is grouped with nothing."""
_PROVED_GROUPS = 2


@dataclass(frozen=True)
class _Profile:
    ports: tuple[Port, ...]
    controls: Controls
    ignores_input: bool


def ports_of(shop: Workshop, header: str, top: str | None) -> tuple[Port, ...] | None:
    """The ports that a module header declares."""
    try:
        return elaborate(screen(f"{header}\nendmodule", Rig(top))).ports
    except Fault:
        return None


def _subject(shop: Workshop, design: Design, data: Files) -> compare.Subject:
    return compare.subject(shop, design, elaborate(design).ports, data)


def _profile(shop: Workshop, design: Design, data: Files) -> _Profile | None:
    def compute() -> tuple[_Profile | None]:
        try:
            subject = _subject(shop, design, data)
        except _CANNOT_RUN:
            return (None,)
        gates = subject.gates
        read = {bit for node in gates.drivers.values() for bit in node.inputs} | {cell.data for cell in gates.storage}
        read |= {bit for bits in gates.outputs.values() for bit in bits}
        ignores = any(read.isdisjoint(bits) for bits in gates.inputs.values())
        return (_Profile(tuple(sorted(subject.ports, key=lambda port: port.name)), controls(gates), ignores),)

    return shop.memo(("profile", design, data), compute)[0]


def _trace(shop: Workshop, design: Design, data: Files, stimulus: Stimulus) -> Trace | None:
    def compute() -> tuple[str | None]:
        try:
            return ("\n".join(traces.of_design(shop, design, data, stimulus).rows),)
        except _CANNOT_RUN:
            return (None,)

    rows = shop.memo(("trace", design, data, stimulus), compute)[0]
    return None if rows is None else Trace(tuple(stimulus.outputs), tuple(rows.split("\n")))


def _common_stimulus(profiles: list[_Profile]) -> Stimulus:
    """Every clock that any design has, and the resets that most have."""
    clocks = tuple(sorted({name for profile in profiles for name in profile.controls.clocks}))
    resets = Counter(profile.controls.resets for profile in profiles if profile.controls.stateful)
    most = max(sorted(resets), key=resets.__getitem__, default=())
    return plan(profiles[0].ports, Controls(clocks, tuple(r for r in most if r[0] not in clocks), bool(resets)))


def group(shop: Workshop, designs: tuple[Design | None, ...], data: Files, spec: str) -> tuple[Behaviour, ...]:
    """Groups are numbered in the order in which they first appear."""
    votes = Counter(design for design in designs if design)
    by_ports: dict[tuple[Port, ...], dict[Design, _Profile]] = defaultdict(dict)
    for design in votes:
        if profile := _profile(shop, design, data):
            by_ports[profile.ports][design] = profile
    found: dict[Design | None, tuple[Design, bool, int]] = {}
    for ports, profiles in by_ports.items():
        stimulus = _common_stimulus([profile for design, profile in profiles.items() for _ in range(votes[design])])
        seen = {design: trace for design in profiles if (trace := _trace(shop, design, data, stimulus))}
        unknown = {design: "".join(trace.rows).count("x") for design, trace in seen.items()}
        groups = _alike(sorted(seen, key=lambda d: (unknown[d], -votes[d], d.text)), seen, stimulus.settling)
        groups.sort(key=lambda members: -sum(votes[design] for design in members))
        if not stimulus.is_exhaustive:
            groups[:_PROVED_GROUPS] = [part for g in groups[:_PROVED_GROUPS] for part in _split(shop, g, data)]
        strays = any(not re.search(rf"\b{re.escape(port.name)}\b", spec) for port in ports)
        for members in groups:
            for design in members:
                columns = seen[design].columns(stimulus.settling)
                stuck = any(len({value for value in column if "x" not in value}) < 2 for column in columns)
                found[design] = members[0], stuck or strays or profiles[design].ignores_input, unknown[design]
    numbers = {leader: n for n, leader in enumerate(dict.fromkeys(found[d][0] for d in designs if d in found))}
    return tuple(Behaviour(numbers[found[d][0]], *found[d][1:]) if d in found else Behaviour(None) for d in designs)


def _alike(designs: list[Design], seen: dict[Design, Trace], start: int) -> list[list[Design]]:
    """Best defined first. A design joins the first group whose leader agrees with it wherever it is defined."""
    groups: list[list[Design]] = []
    for design in designs:
        trace = seen[design]
        bits = "".join(trace.rows[start:])
        vague = bits.count("x") > _MOST_UNKNOWN * len(bits)
        for members in groups:
            leader = seen[members[0]]
            if leader.rows[start:] == trace.rows[start:] or (
                not vague and trace.first_departure(leader, start) is None
            ):
                members.append(design)
                break
        else:
            groups.append([design])
    return groups


def _split(shop: Workshop, members: list[Design], data: Files) -> list[list[Design]]:
    """Part the designs that the prover can tell apart although simulation could not."""
    parts = [[members[0]]]
    for design in members[1:]:
        same = next((part for part in parts if not _refuted(shop, design, part[0], data)), None)
        if same:
            same.append(design)
        else:
            parts.append([design])
    return parts


def _counterexample(shop: Workshop, one: Design, other: Design, data: Files) -> formal.Proof | None:
    """The shortest inputs on which both designs are defined and differ, if a quick search finds them."""
    first, second = _subject(shop, one, data), _subject(shop, other, data)
    proof = formal.prove(shop, first.gates, second.gates, shortest=True)
    if proof.status != "refuted":
        return None
    stimulus = plan(first.ports, controls(first.gates))
    these, those = (subject.trace(shop, stimulus, proof.steps) for subject in (first, second))
    return proof if these.first_departure(those, len(proof.steps) - 1, lenient=True) is not None else None


def _refuted(shop: Workshop, one: Design, other: Design, data: Files) -> bool:
    def compute() -> bool:
        try:
            return _counterexample(shop, one, other, data) is not None
        except _CANNOT_RUN:
            return False

    return shop.memo(("refuted", one, other, data), compute)


def difference(shop: Workshop, one: Design, other: Design, data: Files) -> str:
    """A short input sequence on which design A (`one`) and design B differ, or nothing."""
    first, second = _profile(shop, one, data), _profile(shop, other, data)
    if not first or not second:
        return ""
    if first.ports != second.ports:
        sides = (("A", set(first.ports) - set(second.ports)), ("B", set(second.ports) - set(first.ports)))
        return "\n".join(f"only {name} has `{port}`" for name, ports in sides for port in sorted(ports, key=str))
    stimulus = _common_stimulus([first, second])
    try:
        proof = _counterexample(shop, one, other, data)
        steps = list(proof.steps) if proof else stimulus.steps
        these, those = (traces.of_design(shop, design, data, stimulus, steps) for design in (one, other))
    except _CANNOT_RUN:
        return ""
    start = len(steps) - 1 if proof else stimulus.settling
    departures = [a.first_departure(b, start) for a, b in ((these, those), (those, these))]
    if (step := min((step for step in departures if step is not None), default=None)) is None:
        return ""
    a, b = these.values(step), those.values(step)
    results = {name: f"is {traces.number(a[name])} in A and {traces.number(b[name])} in B" for name in a}
    return traces.describe(stimulus, steps[: step + 1], {name: results[name] for name in a if a[name] != b[name]})


def regression_testbench(shop: Workshop, designs: tuple[Design, ...], data: Files, top: str) -> str:
    """A testbench of the common stimulus, which checks each output bit on which all these designs agree."""
    profiles = {design: profile for design in designs if (profile := _profile(shop, design, data))}
    stimulus = _common_stimulus(list(profiles.values()))
    seen = [trace.rows for design in profiles if (trace := _trace(shop, design, data, stimulus))]

    @functools.cache
    def agreed(rows: tuple[str, ...]) -> str:
        return "".join(bits[0] if len(set(bits)) == 1 else "x" for bits in zip(*rows, strict=True))

    rows = [agreed(rows) for rows in zip(*seen, strict=True)]
    rows[: stimulus.settling] = ["x" * len(rows[0])] * stimulus.settling
    width, inputs = len(rows[0]), max(1, sum(port.width for port in stimulus.inputs))
    words = traces.pack(stimulus, stimulus.steps)
    report = '$display("Mismatches: %0d in %0d samples", mismatches, step);\n    '
    return "\n".join(
        [
            f"// What {len(designs)} candidates agreed on. It pins their behaviour; it does not show that it is right.",
            f"// applied: {' '.join(p.name for p in stimulus.inputs)}",
            f"// seen: {' '.join(p.name for p in stimulus.outputs)}",
            traces.harness(stimulus, top, stimulus.steps, "compare;", report, "  integer mismatches = 0, index;"),
            f"  reg [{width - 1}:0] wanted [0:{len(rows) - 1}];",
            "  task compare; begin : bits",
            f"    for (index = 0; index < {width}; index = index + 1)",
            "      if (wanted[step][index] !== 1'bx && wanted[step][index] !== seen[index]) begin",
            "        mismatches = mismatches + 1; disable bits;",
            "      end",
            "  end endtask",
            f"  task row(input integer at, input [{inputs - 1}:0] in, input [{width - 1}:0] out);",
            "    begin steps[at] = in; wanted[at] = out; end",
            "  endtask",
            "  task load; begin",
            *(
                f"    row({n}, {inputs}'h{word:x}, {width}'b{row});"
                for n, (word, row) in enumerate(zip(words, rows, strict=True))
            ),
            "  end endtask",
            "endmodule\n",
        ]
    )


def with_stimulus(shop: Workshop, rig: Rig) -> Rig:
    """A rig that has only a reference, with a testbench made from it so that there is a waveform to show."""
    setup = resolve(rig)
    assert setup.reference
    top = rig.top or setup.reference.top
    text = regression_testbench(shop, (setup.reference,), rig.design_data, top)
    return replace(rig, top=top, testbench=Testbench("verilog", (("tb.sv", text),)), reference_top=setup.reference.top)
