"""A design as single-bit gates and storage, read from Yosys's JSON."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from veri_cascade.eda.syntax import Fault

Bit = int | str
"""A net's number, or one of the constants "0", "1" and "x"."""

_GATES = {"$_BUF_": "A", "$_NOT_": "A", "$_AND_": "AB", "$_OR_": "AB", "$_XOR_": "AB", "$_XNOR_": "AB"}
_GATES |= {"$_MUX_": "ABS", "$_TBUF_": "AE"}
_STORAGE = re.compile(r"\$_(DFF|DFFSR|ALDFF|DLATCH|DLATCHSR|SR)_([NP01]+)_")


class Unmodelled(Exception):
    """The circuit holds something that the prover's model leaves out."""


@dataclass(frozen=True)
class Gate:
    kind: str
    out: int
    inputs: tuple[Bit, ...]


@dataclass(frozen=True)
class Storage:
    """A flip-flop, or a latch if it has no clock."""

    out: int
    data: Bit
    clock: Bit | None
    rising: bool
    loads: tuple[tuple[Bit, bool, Bit], ...]
    """Level-sensitive controls by priority: the net, its active level, and the value loaded."""
    start: bool | None = None
    names: tuple[tuple[str, int], ...] = ()

    @property
    def inputs(self) -> tuple[Bit, ...]:
        """What the output follows within one instant."""
        level = tuple(bit for control, _, value in self.loads for bit in (control, value))
        return level if self.clock is None else (*level, self.clock)


@dataclass(frozen=True, eq=False)
class Circuit:
    inputs: dict[str, list[Bit]]
    outputs: dict[str, list[Bit]]
    drivers: dict[Bit, Gate | Storage]
    """Only what the outputs depend on."""
    names: dict[Bit, tuple[tuple[str, int], ...]]
    undriven: tuple[Bit, ...]
    contended: tuple[Bit, ...]

    @functools.cached_property
    def storage(self) -> list[Storage]:
        return [node for node in self.drivers.values() if isinstance(node, Storage)]

    @functools.cached_property
    def order(self) -> list[Gate | Storage]:
        """Each node after those that it follows within an instant."""
        order, loop = _sort(self.drivers)
        if loop is not None:
            raise Unmodelled(f"{self.name(loop)} feeds back through a latch or an asynchronous control")
        return order

    @property
    def has_start_values(self) -> bool:
        return any(cell.start is not None for cell in self.storage)

    @property
    def has_tristate(self) -> bool:
        return any(isinstance(node, Gate) and node.kind == "$_TBUF_" for node in self.drivers.values())

    def name(self, bit: Bit) -> str:
        return self.names[bit][0][0] if bit in self.names else "a signal"

    def sources(self, bits: Iterable[Bit]) -> set[Bit]:
        """The inputs and storage outputs that these bits depend on through gates alone."""
        seen, queue = set(), list(bits)
        while queue:
            if (bit := queue.pop()) not in seen:
                seen.add(bit)
                if isinstance(node := self.drivers.get(bit), Gate):
                    queue += node.inputs
        return {bit for bit in seen if isinstance(bit, int) and not isinstance(self.drivers.get(bit), Gate)}

    def source_of(self, bit: Bit) -> tuple[Bit, bool]:
        """The net behind any buffers and inverters, and whether its level is kept."""
        kept = True
        while isinstance(node := self.drivers.get(bit), Gate) and node.kind in ("$_BUF_", "$_NOT_"):
            bit, kept = node.inputs[0], kept == (node.kind == "$_BUF_")
        return bit, kept

    def flaw(self) -> Fault | None:
        """A structure that has no defined value in hardware."""
        if self.contended:
            return Fault("synthesis", f"{self.name(self.contended[0])} has two drivers; assign it in one place")
        if self.undriven:
            return Fault("synthesis", f"{self.name(self.undriven[0])} is used but never driven; assign it")
        gates = {bit: node for bit, node in self.drivers.items() if isinstance(node, Gate)}
        if (loop := _sort(gates, self.names)[1]) is not None:
            return Fault("synthesis", f"logic loop: {self.name(loop)} depends on itself with no register between")
        return None


def read(module: Mapping[str, Any], models: Mapping[str, Any] | None = None) -> Circuit:
    """Library cells are replaced by their `models`."""
    names: dict[Bit, tuple[tuple[str, int], ...]] = {}
    starts: dict[Bit, bool] = {}
    for name, net in module["netnames"].items():
        start = net["attributes"].get("init", "")[::-1]
        for index, bit in enumerate(net["bits"]):
            if not net["hide_name"] and isinstance(bit, int):
                names[bit] = (*names.get(bit, ()), (name, index))
            if start[index : index + 1] in ("0", "1"):
                starts[bit] = start[index] == "1"
    every: dict[Bit, Gate | Storage] = {}
    twice = set()
    for kind, pins in _flatten(module["cells"].values(), models or {}, itertools.count(-1, -1)):
        node = _node(kind, pins)
        if isinstance(node, Storage):
            node = replace(node, start=starts.get(node.out), names=names.get(node.out, ()))
        if node.out in every:
            twice.add(node.out)
        every[node.out] = node
    inputs = {name: port["bits"] for name, port in module["ports"].items() if port["direction"] == "input"}
    outputs = {name: port["bits"] for name, port in module["ports"].items() if port["direction"] != "input"}
    given = {bit for port in module["ports"].values() if port["direction"] != "output" for bit in port["bits"]}
    drivers: dict[Bit, Gate | Storage] = {}
    undriven: dict[Bit, None] = {}
    queue = [bit for bits in outputs.values() for bit in bits]
    while queue:
        if (bit := queue.pop()) in drivers or isinstance(bit, str):
            continue
        if (found := every.get(bit)) is not None:
            drivers[bit] = found
            queue += (*found.inputs, found.data) if isinstance(found, Storage) else found.inputs
        elif bit not in given:
            undriven[bit] = None
    return Circuit(inputs, outputs, drivers, names, tuple(undriven), tuple(sorted(twice & drivers.keys())))


def _flatten(cells: Iterable[Any], models: Mapping[str, Any], fresh: Iterator[int]) -> Iterator[tuple[str, Any]]:
    for cell in cells:
        pins = {pin: "x" if bits[0] == "z" else bits[0] for pin, bits in cell["connections"].items() if bits}
        if (model := models.get(cell["type"])) is None:
            if cell["type"] in ("$_ANDNOT_", "$_ORNOT_"):
                yield "$_NOT_", {"A": pins["B"], "Y": (inverse := next(fresh))}
                yield cell["type"].replace("NOT", ""), pins | {"B": inverse}
            elif cell["type"] != "$scopeinfo":
                yield cell["type"], pins
            continue
        nets: dict[Bit, Bit] = {"0": "0", "1": "1", "x": "x"}
        for pin, port in sorted(model["ports"].items(), key=lambda item: item[1]["direction"]):
            if pin in pins and port["bits"][0] in nets:  # an output that is a constant or a copy of an input
                yield "$_BUF_", {"A": nets[port["bits"][0]], "Y": pins[pin]}
            elif pin in pins:
                nets[port["bits"][0]] = pins[pin]
        for kind, inner in _flatten(model["cells"].values(), {}, fresh):
            yield kind, {pin: nets.setdefault(bit, next(fresh)) for pin, bit in inner.items()}


def _node(kind: str, pins: Mapping[str, Any]) -> Gate | Storage:
    if kind in _GATES:
        return Gate(kind, pins["Y"], tuple(pins[pin] for pin in _GATES[kind]))
    if not (storage := _STORAGE.fullmatch(kind)):
        raise Unmodelled(f"cells of type {kind} are not modelled")
    family, code = storage.groups()
    high = [letter == "P" for letter in code]
    loads: list[tuple[Bit, bool, Bit]] = []
    if family.endswith("SR"):
        loads += [(pins["R"], high[-1], "0"), (pins["S"], high[-2], "1")]
    elif family == "ALDFF":
        loads.append((pins["L"], high[1], pins["AD"]))
    elif len(code) == 3:
        loads.append((pins["R"], high[1], code[2]))
    if family.startswith("DLATCH"):
        loads.append((pins["E"], high[0], pins["D"]))
    return Storage(pins["Q"], pins["D"] if "C" in pins else "0", pins.get("C"), high[0], tuple(loads))


def _sort(nodes: Mapping[Bit, Any], named: Mapping[Bit, Any] | None = None) -> tuple[list[Any], Bit | None]:
    """The nodes in dependency order, or else a net on a loop, a named one if possible."""
    order, done, open_nets = [], set(), dict[Bit, bool]()
    for root in nodes:
        stack: list[tuple[Bit, bool]] = [(root, False)]
        while stack:
            bit, leaving = stack.pop()
            if leaving:
                del open_nets[bit]
                done.add(bit)
                order.append(nodes[bit])
            elif bit in open_nets:
                path = list(open_nets)
                return [], next((net for net in path[path.index(bit) :] if net in (named or ())), bit)
            elif bit in nodes and bit not in done:
                open_nets[bit] = True
                stack.append((bit, True))
                stack += [(source, False) for source in nodes[bit].inputs]
    return order, None
