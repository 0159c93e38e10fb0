"""What a circuit does from step to step, in three-valued logic, as an and-inverter graph.

There are two models of time. In the *tick* model a step sets the inputs and may end with the active edge of the one
clock. In the *edge* model clocks are ordinary inputs, and a flip-flop takes the previous step's data when it sees its
edge; that covers several clocks, both edges and gated clocks.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping

from veri_cascade.eda.aig import FALSE, TRUE, Aig
from veri_cascade.eda.circuit import Bit, Circuit, Gate, Storage

Value = tuple[int, int]
"""The literals for "is 1" and "is 0". If neither holds, the value is unknown."""
ONE, ZERO, UNKNOWN = (TRUE, FALSE), (FALSE, TRUE), (FALSE, FALSE)


def known(literal: int) -> Value:
    return literal, literal ^ 1


def choose(aig: Aig, select: Value, high: Value, low: Value) -> Value:
    if select[0] == select[1] ^ 1:
        one = aig.choose(select[0], high[0], low[0])
        if high[0] == high[1] ^ 1 and low[0] == low[1] ^ 1:
            return known(one)
        return one, aig.choose(select[0], high[1], low[1])
    one, zero = (
        aig.any([aig.both(select[0], a), aig.both(select[1], b), aig.both(a, b)])
        for a, b in zip(high, low, strict=True)
    )
    return one, zero


def evaluate(
    aig: Aig,
    circuit: Circuit,
    inputs: Mapping[Bit, Value],
    held: Callable[[Storage, Callable[[Bit], Value]], Value],
    undefined: Callable[[], Value] = lambda: UNKNOWN,
) -> Callable[[Bit], Value]:
    """Every net's value in one instant. `held` gives what a storage cell shows unless it is being loaded."""
    values: dict[Bit, Value] = {"0": ZERO, "1": ONE, **inputs}

    def value(bit: Bit) -> Value:
        return values.get(bit) or undefined()

    for node in circuit.order:
        if isinstance(node, Storage):
            values[node.out] = loaded(aig, node, held(node, value), value)
            continue
        a = value(node.inputs[0])
        if node.kind == "$_MUX_":
            values[node.out] = choose(aig, value(node.inputs[2]), value(node.inputs[1]), a)
        elif node.kind in ("$_NOT_", "$_BUF_"):
            values[node.out] = a if node.kind == "$_BUF_" else (a[1], a[0])
        else:
            values[node.out] = _binary(aig, node, a, value(node.inputs[1]), undefined)
    return value


def _binary(aig: Aig, gate: Gate, a: Value, b: Value, undefined: Callable[[], Value]) -> Value:
    if gate.kind == "$_AND_":
        return aig.both(a[0], b[0]), aig.either(a[1], b[1])
    if gate.kind == "$_OR_":
        return aig.either(a[0], b[0]), aig.both(a[1], b[1])
    if gate.kind == "$_TBUF_":
        return choose(aig, b, a, undefined())
    different = choose(aig, a, (b[1], b[0]), b)
    return different if gate.kind == "$_XOR_" else (different[1], different[0])


def loaded(aig: Aig, cell: Storage, otherwise: Value, value: Callable[[Bit], Value]) -> Value:
    for control, high, source in reversed(cell.loads):
        active = value(control)
        otherwise = choose(aig, active if high else (active[1], active[0]), value(source), otherwise)
    return otherwise


def settled(circuit: Circuit, inputs: Mapping[Bit, Value]) -> dict[int, bool]:
    """The storage cells that one clock cycle under these inputs sets, whatever else holds."""
    aig = Aig()
    value = evaluate(aig, circuit, inputs, lambda cell, value: UNKNOWN)
    after = {
        cell.out: loaded(aig, cell, UNKNOWN if cell.clock is None else value(cell.data), value)
        for cell in circuit.storage
    }
    return {bit: level == ONE for bit, level in after.items() if level != UNKNOWN}


def build(
    aig: Aig,
    circuit: Circuit,
    inputs: Mapping[Bit, Value],
    starts: Mapping[int, Value],
    first: int,
    tick: int | None,
    undefined: Callable[[], Value] = lambda: UNKNOWN,
) -> Callable[[Bit], Value]:
    """Add the circuit's state to the graph. `first` holds in step 0; `tick` is None for the edge model."""
    doubtful = _may_be_unknown(circuit, inputs, starts) if undefined() == UNKNOWN else set()
    pending: list[tuple[Callable[[Value], None], Callable[[], Value]]] = []

    def register(start: Value, three_valued: bool, following: Callable[[], Value]) -> Value:
        now, connect = _register(aig, start, first, three_valued)
        pending.append((connect, following))
        return now

    clocks: dict[tuple[Bit, bool], Value] = {}

    def held(cell: Storage, value: Callable[[Bit], Value]) -> Value:
        start, vague = starts[cell.out], cell.out in doubtful
        if cell.clock is None:
            return register(start, vague, lambda: value(cell.out))
        if tick is not None:
            return register(
                start,
                vague,
                lambda: loaded(aig, cell, choose(aig, known(tick), value(cell.data), value(cell.out)), value),
            )
        level = value(cell.clock) if cell.rising else value(cell.clock)[::-1]
        if (cell.clock, cell.rising) not in clocks:
            before = register(ONE, level[0] != level[1] ^ 1 or cell.clock in doubtful, lambda: level)
            clocks[cell.clock, cell.rising] = aig.both(level[0], before[1]), aig.either(level[1], before[0])
        data = register(start, vague, lambda: value(cell.data))
        return choose(aig, clocks[cell.clock, cell.rising], data, register(start, vague, lambda: value(cell.out)))

    value = evaluate(aig, circuit, inputs, held, undefined)
    for connect, following in pending:
        connect(following())
    return value


def _register(aig: Aig, start: Value, first: int, three_valued: bool) -> tuple[Value, Callable[[Value], None]]:
    rails = [(aig.latch(), literal) for literal in (start if three_valued else start[:1])]
    now = [latch ^ literal if literal <= TRUE else aig.choose(first, literal, latch) for latch, literal in rails]

    def connect(following: Value) -> None:
        for (latch, literal), rail in zip(rails, following, strict=False):
            aig.latches[latch] = rail ^ (literal == TRUE)

    return (now[0], now[1]) if three_valued else known(now[0]), connect


def _may_be_unknown(circuit: Circuit, inputs: Mapping[Bit, Value], starts: Mapping[int, Value]) -> set[Bit]:
    readers: dict[Bit, list[Bit]] = {}
    queue: list[Bit] = [bit for bit, start in starts.items() if start == UNKNOWN]
    for bit, node in circuit.drivers.items():
        for source in (*node.inputs, node.data) if isinstance(node, Storage) else node.inputs:
            readers.setdefault(source, []).append(bit)
        if isinstance(node, Gate) and node.kind == "$_TBUF_":
            queue.append(bit)
    queue += [bit for bit in readers if bit not in circuit.drivers and bit not in inputs and bit not in ("0", "1")]
    reached: set[Bit] = set()
    while queue:
        if (bit := queue.pop()) not in reached:
            reached.add(bit)
            queue += readers.get(bit, ())
    return reached
