"""Unbounded equivalence: a miter of two circuits, decided by ABC.

The reference is three-valued: where it is unknown, anything is right. The design is not given that freedom: its
unknowns, and registers with no start value, may take any value, and all of them must be right.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from veri_cascade.eda import machine
from veri_cascade.eda.aig import FALSE, TRUE, Aig
from veri_cascade.eda.circuit import Bit, Circuit, Unmodelled
from veri_cascade.eda.controls import controls, plain_edges
from veri_cascade.eda.machine import ONE, UNKNOWN, ZERO, Value, known
from veri_cascade.eda.process import Job
from veri_cascade.eda.stimulus import Step
from veri_cascade.eda.workshop import Workshop

# Each script with its share of the time. Neither of the sequential pair decides all that the other does.
_COMBINATIONAL = (("&get -n; &fraig -x -C 500; &put; iprove", 1.0),)
_SEQUENTIAL = (("scleanup; scorr; dc2; pdr", 0.5), ("dprove", 0.5))
_SHORTEST = (("bmc3 -F 48", 0.2),)


@dataclass(frozen=True)
class Proof:
    status: Literal["proved", "refuted", "undecided"]
    why: str = ""
    vacuous: bool = False
    """The proof took the reference's unreset registers as unknown, so it is empty for outputs that stay so."""
    steps: tuple[Step, ...] = ()
    """The counterexample's inputs. In its last step the port below differs."""
    port: str = ""
    expected: str = ""
    actual: str = ""


def prove(
    shop: Workshop,
    reference: Circuit,
    design: Circuit,
    exact: bool = False,
    resets: tuple[tuple[str, int], ...] | None = None,
    shortest: bool = False,
) -> Proof:
    """Compare after two cycles of reset, or from power-up if the reference has start values or no reset."""
    if reference.has_tristate or design.has_tristate:
        return Proof("undecided", "tri-state drivers are outside the prover's model")
    if resets is None:
        resets = resets_for(reference)
    try:
        # First the stronger claim, which is also the easier one: for every start state of the design, the reference
        # has a start state with the same outputs.
        miter = _Miter(reference, design, resets, matched=exact or not shortest)
        proof = _decide(shop, miter, shortest)
        if proof.status != "proved" and miter.guessed and not exact and (proof.status == "refuted" or not miter.paired):
            proof = _decide(shop, _Miter(reference, design, resets, matched=False), shortest)
    except Unmodelled as gap:
        return Proof("undecided", str(gap))
    return proof


def resets_for(reference: Circuit) -> tuple[tuple[str, int], ...]:
    return () if reference.has_start_values else controls(reference).resets


class _Miter:
    def __init__(self, reference: Circuit, design: Circuit, resets: tuple[tuple[str, int], ...], matched: bool) -> None:
        self.aig = aig = Aig()
        self.matched = matched
        self.guessed, self.paired = False, True
        edges = plain_edges(reference, design)
        self.edge = next(iter(edges)) if edges and len(edges) == 1 else None
        ticking = edges is not None and len(edges) <= 1
        level_sensitive = any(cell.loads for circuit in (reference, design) for cell in circuit.storage)

        phases = self._phases(1 if ticking else 3)
        first, resetting = phases[0], aig.any(phases) if resets else FALSE
        self.ports = {name: [aig.input() for _ in bits] for name, bits in sorted(reference.inputs.items())}
        for name, level in resets:
            self.ports[name] = [aig.choose(resetting, level, self.ports[name][0])]
        if resets and not ticking:
            for name in controls(reference).clocks:
                self.ports[name] = [aig.choose(resetting, phases[1], self.ports[name][0])]
        self.tick = (aig.either(aig.input(), resetting) if level_sensitive else TRUE) if ticking else None

        design_starts, shared = self._design_starts(design, resets)
        reference_starts = self._reference_starts(reference, resets, shared)
        wanted = machine.build(aig, reference, self._inputs(reference), reference_starts, first, self.tick)
        got = machine.build(
            aig, design, self._inputs(design), design_starts, first, self.tick, lambda: known(aig.input())
        )
        self.outputs = {
            name: [(wanted(a), got(b)[0]) for a, b in zip(bits, design.outputs[name], strict=True)]
            for name, bits in reference.outputs.items()
        }
        pairs = [pair for bits in self.outputs.values() for pair in bits]
        wrong = aig.any(aig.either(aig.both(one, bit ^ 1), aig.both(zero, bit)) for (one, zero), bit in pairs)
        self.bad = aig.both(wrong, resetting ^ 1)

    def _phases(self, count: int) -> list[int]:
        """Literals that hold in step 0, step 1 and so on."""
        started = self.aig.latch()
        self.aig.latches[started] = TRUE
        phases = [started ^ 1]
        for _ in range(count - 1):
            self.aig.latches[latch := self.aig.latch()] = phases[-1]
            phases.append(latch)
        return phases

    def _inputs(self, circuit: Circuit) -> dict[Bit, Value]:
        return {
            bit: known(literal)
            for name, bits in circuit.inputs.items()
            for bit, literal in zip(bits, self.ports[name], strict=True)
        }

    def _design_starts(
        self, design: Circuit, resets: tuple[tuple[str, int], ...]
    ) -> tuple[dict[int, Value], dict[tuple[str, int], Value]]:
        """Start values. A design's own do not count once a reset is applied: real flip-flops have none."""
        fixed, starts, by_name = _after_reset(design, resets), {}, dict[tuple[str, int], Value]()
        for cell in design.storage:
            level = fixed.get(cell.out, None if resets else cell.start)
            starts[cell.out] = known(self.aig.input() if level is None else int(level))
            by_name |= dict.fromkeys(cell.names, starts[cell.out])
        return starts, by_name

    def _reference_starts(
        self, reference: Circuit, resets: tuple[tuple[str, int], ...], shared: dict[tuple[str, int], Value]
    ) -> dict[int, Value]:
        fixed, starts = _after_reset(reference, resets), {}
        for cell in reference.storage:
            if (level := fixed.get(cell.out, cell.start)) is not None:
                starts[cell.out] = known(int(level))
                continue
            twin = next((shared[name] for name in cell.names if name in shared), None)
            starts[cell.out] = (twin or ZERO) if self.matched else UNKNOWN
            self.guessed, self.paired = True, self.paired and twin is not None
        return starts

    def replay(self, frames: list[list[int]]) -> Proof:
        """Follow ABC's counterexample, so that none is reported which the model does not confirm."""
        inputs = [literal for literals in self.ports.values() for literal in literals]
        outputs = [
            literal for bits in self.outputs.values() for (one, zero), got in bits for literal in (one, zero, got)
        ]
        step = self.aig.simulator([self.bad, self.tick or FALSE, *inputs, *outputs])
        steps: list[Step] = []
        for frame in frames:
            values = iter(step(frame))
            bad, tick = next(values), next(values)
            row = {name: sum(next(values) << i for i in range(len(bits))) for name, bits in self.ports.items()}
            if self.edge:
                row[self.edge[0]] = int(not self.edge[1])
            steps.append(row)
            if bad:
                for port, bits in self.outputs.items():
                    triples = [(next(values), next(values), next(values)) for _ in bits][::-1]
                    if any((one and not got) or (zero and got) for one, zero, got in triples):
                        expected = "".join("1" if one else "0" if zero else "x" for one, zero, _ in triples)
                        actual = "".join(str(got) for *_, got in triples)
                        return Proof("refuted", steps=tuple(steps), port=port, expected=expected, actual=actual)
            if self.edge and tick:
                steps += [row | {self.edge[0]: int(self.edge[1])}, row]
        return Proof("undecided", "the prover's counterexample did not replay")


def _after_reset(circuit: Circuit, resets: tuple[tuple[str, int], ...]) -> dict[int, bool]:
    """What the first cycle of reset sets. A flip-flop on a derived clock may not see that cycle."""
    if not resets:
        return {}
    direct = {bits[0] for bits in circuit.inputs.values()}
    fixed = machine.settled(circuit, {circuit.inputs[name][0]: ONE if level else ZERO for name, level in resets})
    return {
        cell.out: fixed[cell.out]
        for cell in circuit.storage
        if cell.out in fixed and (cell.clock is None or cell.loads or circuit.source_of(cell.clock)[0] in direct)
    }


def _decide(shop: Workshop, miter: _Miter, shortest: bool) -> Proof:
    proved = Proof("proved", vacuous=miter.guessed and not miter.matched)
    if miter.bad == FALSE:
        return proved
    if miter.bad == TRUE:
        return miter.replay([[]])
    scripts = (_SHORTEST if shortest else _SEQUENTIAL) if miter.aig.has_state(miter.bad) else _COMBINATIONAL
    graph = miter.aig.aiger(miter.bad)
    for script, share in scripts:
        commands = f"read_aiger miter.aig; {script}; print_status; write_cex -n cex.txt"
        job = Job([shop.tools.abc, "-s", "-q", commands], {"miter.aig": graph}, ["cex.txt"])
        ran = shop.attempt(job, shop.proof_limit * share)
        status = re.search(r"^Status = (-?\d)", ran.log, re.M) if ran else None
        if status and status[1] == "1":
            return proved
        if ran and status and status[1] == "0":
            return miter.replay(_frames(ran.outputs.get("cex.txt", b"").decode(), len(miter.aig.inputs)))
    return Proof("undecided", f"no proof within {shop.proof_limit:g} s")


def _frames(text: str, inputs: int) -> list[list[int]]:
    frames = [[0] * inputs]
    for index, frame, value in re.findall(r"\bpi(\d+)(?:@(\d+))?=([01])", text):
        frames += [[0] * inputs for _ in range(int(frame or 0) + 1 - len(frames))]
        frames[int(frame or 0)][int(index)] = int(value)
    return frames
