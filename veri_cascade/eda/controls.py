"""Finding a circuit's clocks and resets from its structure. Names only break ties."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass

from veri_cascade.eda import machine
from veri_cascade.eda.circuit import Bit, Circuit, Storage, Unmodelled

_RESET_NAME = re.compile(r"(?i)rst|reset|clr|clear")
_CLOCK_NAME = re.compile(r"(?i)cl(oc)?k")
_MOST_TRIED = 48


@dataclass(frozen=True)
class Controls:
    clocks: tuple[str, ...] = ()
    resets: tuple[tuple[str, int], ...] = ()
    """Each reset with its active level."""
    stateful: bool = False


@functools.lru_cache(maxsize=4)
def controls(circuit: Circuit) -> Controls:
    single = {bits[0]: name for name, bits in sorted(circuit.inputs.items()) if len(bits) == 1}
    clocks: set[str] = set()
    for net in {cell.clock for cell in circuit.storage if cell.clock is not None}:
        feeding = [single[bit] for bit in circuit.sources([net]) if bit in single]
        clocks.update([name for name in feeding if _CLOCK_NAME.search(name)] or feeding)
    try:
        resets = _resets(circuit, {bit: name for bit, name in single.items() if name not in clocks})
    except Unmodelled:
        resets = ()
    return Controls(tuple(sorted(clocks)), resets, bool(circuit.storage))


def _resets(circuit: Circuit, inputs: dict[Bit, str]) -> tuple[tuple[str, int], ...]:
    """A reset is an input whose one level alone sets flip-flops that its other level leaves open."""
    flops = {cell.out for cell in circuit.storage if cell.clock is not None}
    if not flops:
        return ()
    direct = circuit.sources(load[0] for cell in circuit.storage if cell.out in flops for load in cell.loads)
    ranked = []
    for bit in sorted(inputs, key=lambda bit: not _RESET_NAME.search(inputs[bit]))[:_MOST_TRIED]:
        low, high = (machine.settled(circuit, {bit: level}).keys() & flops for level in (machine.ZERO, machine.ONE))
        named = bool(_RESET_NAME.search(inputs[bit]))
        for level, sets, other in ((0, low, high), (1, high, low)):
            if len(sets) > len(other):
                ranked.append((bit in direct, named, len(sets), inputs[bit], level, sets))
    chosen, covered = list[tuple[str, int]](), set[int]()
    for is_direct, named, _, name, level, sets in sorted(ranked, key=lambda r: (r[2], r[0], r[1]), reverse=True):
        if sets - covered and (is_direct or named or not chosen):
            chosen.append((name, level))
            covered |= sets
    return tuple(sorted(chosen))


def plain_edges(*circuits: Circuit) -> set[tuple[str, bool]] | None:
    """The clock inputs with their active edges, or None if a clock is derived or also serves as data."""
    edges = set()
    for circuit in circuits:
        single = {bits[0]: name for name, bits in circuit.inputs.items() if len(bits) == 1}
        for clock, rising in {(cell.clock, cell.rising) for cell in circuit.storage if cell.clock is not None}:
            net, kept = circuit.source_of(clock)
            if net not in single:
                return None
            edges.add((single[net], kept == rising))
    for circuit in circuits if edges else ():
        read = [bit for bits in circuit.outputs.values() for bit in bits] + [cell.data for cell in circuit.storage]
        read += [bit for cell in circuit.storage for control, _, value in cell.loads for bit in (control, value)]
        if circuit.sources(read) & {circuit.inputs[name][0] for name, _ in edges}:
            return None
    return edges


def has_rippled_clock(circuit: Circuit) -> bool:
    """Whether a flip-flop clocks another. Its data may then change between the two edges, which the model omits."""
    sources = circuit.sources({cell.clock for cell in circuit.storage if cell.clock is not None})
    return any(isinstance(node := circuit.drivers.get(bit), Storage) and node.clock is not None for bit in sources)
