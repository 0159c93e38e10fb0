"""Elaborating a canonical design on its own: its ports, and the faults that need types to see."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import pyslang
from pyslang import analysis, ast
from pyslang.syntax import SyntaxKind as K

from veri_cascade.core import Port
from veri_cascade.eda import syntax
from veri_cascade.eda.screen import FILE, Design
from veri_cascade.eda.syntax import Fault, Tree

MAX_VARIABLE_BITS = 1 << 18
DIRECTIONS: dict[Any, Any] = {ast.ArgumentDirection.In: "input", ast.ArgumentDirection.Out: "output"}
_LENIENT = ast.CompilationFlags.AllowMergingAnsiPorts | ast.CompilationFlags.AllowUnnamedGenerate
# Errors by the letter of the standard that Icarus may accept and that cannot reach outside the design.
_LEFT_TO_THE_TOOLS = {
    "ImplicitNetPortNoDefault",
    "LiteralSizeIsZero",
    "RangeOOB",
    "IndexOOB",
    "RangeWidthOOB",
    "ImplicitNamedPortTypeMismatch",
    "ConcatWithStringInt",
    "StaticInitializerMustBeExplicit",
    "AutoFromStaticInit",
}


@dataclass(frozen=True)
class Shape:
    ports: tuple[Port, ...]
    parameters: tuple[str, ...]
    memories: tuple[tuple[str, int, int], ...]
    """Arrays by their path under the top module, with their first and last index."""
    flaw: Fault | None
    """Safe to simulate, but it would not synthesise to what it simulates."""


def compile_tree(tree: Tree, top: str | None, leniency: Any = _LENIENT) -> Any:
    options = ast.CompilationOptions()
    options.topModules = {top} if top else set()
    options.maxGenerateSteps = 1 << 15
    options.flags = leniency | ast.CompilationFlags.DisableInstanceCaching
    compilation = ast.Compilation(pyslang.Bag([options]))
    compilation.addSyntaxTree(tree.tree)
    return compilation


def analyse_drivers(compilation: Any) -> Any:
    drivers = analysis.AnalysisManager()
    compilation.freeze()
    drivers.analyze(compilation)
    compilation.unfreeze()
    return drivers


def collect(symbol: Any, *kinds: Any) -> list[Any]:
    found: list[Any] = []
    symbol.visit(lookup_table=dict.fromkeys(kinds, found.append))
    return found


@functools.lru_cache(maxsize=64)
def elaborate(design: Design) -> Shape:
    tree = syntax.parse(design.text)
    compilation = compile_tree(tree, design.top)

    def at(location: Any) -> str:
        return f"{FILE}:{tree.sources.getLineNumber(location)}"

    errors = [d for d in compilation.getAllDiagnostics() if d.isError() and _code(d) not in _LEFT_TO_THE_TOOLS]
    if errors:
        lines = list(dict.fromkeys(f"{at(error.location)}: {tree.message(error)}" for error in errors))
        raise Fault("compile", f"compile error, {lines[0]}", "\n".join(lines[1:5]))
    top = compilation.getRoot().topInstances[0]
    values = collect(top, ast.SymbolKind.Net, ast.SymbolKind.Variable)
    for value in values:
        if value.type.bitstreamWidth > MAX_VARIABLE_BITS:
            why = f"{value.name} has more than {MAX_VARIABLE_BITS} bits, too many to build from flip-flops"
            raise Fault("refused", f"{at(value.location)}: {why}")
    drivers = analyse_drivers(compilation)
    for instance in collect(top, ast.SymbolKind.Instance):
        _refuse_driven_inputs(instance, drivers, at)
    flaws = [*_unknown_comparisons(top), *_double_drivers(tree, values, drivers), *_missing_sensitivity(top)]
    return Shape(
        tuple(_port(port, at) for port in top.body.portList),
        tuple(parameter.name for parameter in top.body.parameters if not parameter.isLocalParam),
        tuple(
            (value.hierarchicalPath.partition(".")[2], value.type.fixedRange.lower, value.type.fixedRange.upper)
            for value in values
            if value.type.isUnpackedArray and value.type.hasFixedRange and value.type.arrayElementType.isIntegral
        ),
        Fault("refused", f"{at(flaws[0][0])}: {flaws[0][1]}") if flaws else None,
    )


def _code(diagnostic: Any) -> str:
    return str(diagnostic.code).removeprefix("DiagCode(").removesuffix(")")


def _port(port: Any, at: Any) -> Port:
    if port.kind != ast.SymbolKind.Port or not port.name or not port.type.isIntegral:
        raise Fault("interface", f"{at(port.location)}: port {port.name} of the top module must be a packed vector")
    return Port(port.name, DIRECTIONS.get(port.direction, "inout"), port.type.bitWidth)


def _refuse_driven_inputs(instance: Any, drivers: Any, at: Any) -> None:
    """Simulators join an input to the net outside, so driving it changes what the testbench sees."""
    for port in instance.body.portList:
        if port.kind != ast.SymbolKind.Port or port.direction != ast.ArgumentDirection.In:
            continue
        inner = port.internalSymbol
        if inner is None:
            raise Fault("refused", f"{at(port.location)}: declare input {port.name} as a plain port")
        if inner.kind == ast.SymbolKind.Net and inner.netType.name not in ("wire", "tri", "uwire"):
            raise Fault("refused", f"{at(port.location)}: input {port.name} must be a plain wire")
        for driver in drivers.getDrivers(inner):
            if not driver.isInputPort:
                why = f"the design drives its own input {port.name}; use a new signal"
                raise Fault("refused", f"{at(driver.sourceRange.start)}: {why}")


def _unknown_comparisons(top: Any) -> list[tuple[Any, str]]:
    exact = (ast.BinaryOperator.CaseEquality, ast.BinaryOperator.CaseInequality)
    return [
        (comparison.sourceRange.start, "comparing with X or Z has no meaning in hardware; compare 0s and 1s")
        for comparison in collect(top, ast.ExpressionKind.BinaryOp)
        if comparison.op in exact
        and any(
            literal.value.hasUnknown
            for literal in collect(
                comparison, ast.ExpressionKind.IntegerLiteral, ast.ExpressionKind.UnbasedUnsizedIntegerLiteral
            )
        )
    ]


def _double_drivers(tree: Tree, values: list[Any], drivers: Any) -> list[tuple[Any, str]]:
    loops = syntax.find(tree.root, K.ForLoopStatement)
    counters = {name for loop in loops for step in syntax.items(loop.steps) for name in syntax.identifiers(step)}
    flaws = []
    for value in values:
        real = [d for d in drivers.getDrivers(value) if not _is_start_value(d, value) and not _can_float(d)]
        if len(real) < 2 or value.name in counters or value.type.isUnpackedArray:
            continue
        if value.kind == ast.SymbolKind.Net and value.netType.name not in ("wire", "uwire"):
            continue
        widest = None
        for driver in sorted(real, key=lambda d: d.bounds):
            if widest is not None and driver.bounds[0] <= widest.bounds[1] and _are_rivals(driver, widest):
                flaws.append((driver.sourceRange.start, f"{value.name} has two drivers; assign it in one place"))
                break
            if widest is None or driver.bounds[1] > widest.bounds[1]:
                widest = driver
    return flaws


def _is_start_value(driver: Any, value: Any) -> bool:
    if value.kind == ast.SymbolKind.Net:
        return False
    return driver.source in (analysis.DriverSource.Initial, analysis.DriverSource.Subroutine) or bool(
        driver.flags & analysis.DriverFlags.Initializer
    )


def _can_float(driver: Any) -> bool:
    """Whether this may be a tri-state driver. Synthesis finds the conflict if it is not."""
    source = driver.containingSymbol
    if source.kind in (ast.SymbolKind.Instance, ast.SymbolKind.InstanceBody, ast.SymbolKind.PrimitiveInstance):
        return True
    return source.syntax is not None and any(
        "z" in str(literal).lower()
        for literal in syntax.find(source.syntax, K.IntegerVectorExpression, K.UnbasedUnsizedLiteralExpression)
    )


def _are_rivals(one: Any, other: Any) -> bool:
    if one.kind == other.kind == analysis.DriverKind.Procedural:
        # A write through a variable index claims the whole vector, so judge only exact claims.
        return one.containingSymbol is not other.containingSymbol and one.bounds == other.bounds
    return True


def _missing_sensitivity(top: Any) -> list[tuple[Any, str]]:
    flaws = []
    for block in collect(top, ast.SymbolKind.ProceduralBlock):
        if block.body.kind != ast.StatementKind.Timed:
            continue
        events = collect(block.body.timing, ast.TimingControlKind.SignalEvent)
        if not events or any(event.edge != ast.EdgeKind.None_ for event in events):
            continue
        writes = [assignment.left for assignment in collect(block.body.stmt, ast.ExpressionKind.Assignment)]
        known = {symbol.name for left in writes if (symbol := left.getSymbolReference())} | _signals(block.body.timing)
        known |= {name for left in writes if left.kind == ast.ExpressionKind.Concatenation for name in _signals(left)}
        known |= {declared.symbol.name for declared in collect(block.body, ast.StatementKind.VariableDeclaration)}
        if missing := sorted(_signals(block.body.stmt) - known):
            flaws.append((block.location, f"the sensitivity list leaves out {', '.join(missing)}; write always @*"))
    return flaws


def _signals(node: Any) -> set[str]:
    symbols = (name.symbol for name in collect(node, ast.ExpressionKind.NamedValue))
    return {symbol.name for symbol in symbols if symbol.kind in (ast.SymbolKind.Net, ast.SymbolKind.Variable)}
