"""Working out, once for each task, what its testbench and reference ask of a design."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace

from veri_cascade.core import Files, Port, Rig
from veri_cascade.eda import syntax, testbench
from veri_cascade.eda.elaborate import elaborate
from veri_cascade.eda.screen import Design, screen
from veri_cascade.eda.syntax import Fault
from veri_cascade.eda.testbench import Hookup, Survey


class BrokenTask(Exception):
    """The task is at fault, so no design can be blamed."""


@dataclass(frozen=True)
class Setup:
    rig: Rig
    """With the top module's name, the ports and the parameters filled in as far as they are known."""
    reference: Design | None = None
    survey: Survey | None = None
    hookup: Hookup = Hookup()  # noqa: RUF009
    support: Files = ()
    """The reference's source, if the testbench instantiates it."""
    taken: frozenset[str] = frozenset()
    """Names that the testbench and its support have declared."""

    def apart(self, design: Design) -> Design:
        """The design with its helpers renamed where the testbench or the reference uses the same name."""
        if not (suspects := {name for name in self.taken if name != design.top and f" {name} " in design.text}):
            return design
        clashes = suspects & testbench.global_names(syntax.parse(design.text))
        clashes -= {port.name for port in elaborate(design).ports}
        return design.renamed({name: f"{name}__design" for name in clashes})


@functools.lru_cache(maxsize=32)
def resolve(rig: Rig) -> Setup:
    reference_tree = syntax.parse(rig.reference, rig.sources, rig.includes) if rig.reference is not None else None
    offered = list(reference_tree.modules) if reference_tree else []
    setup, golden = Setup(rig), rig.reference_top
    if rig.testbench and rig.testbench.kind == "verilog":
        survey = testbench.survey(rig.testbench.files, rig.data)
        top = rig.top or _tested_module(survey, offered, rig)
        if top not in survey.undefined:
            why = "defines its own" if top in survey.names else "does not instantiate"
            raise BrokenTask(f"the testbench {why} module {top}")
        wanted = [name for name in survey.undefined if name != top and name in offered]
        support: Files = (("reference.sv", _without(rig.reference, top)),) if wanted and rig.reference else ()
        golden = golden or next(iter(wanted), None)
        hookup = testbench.hookup(rig.testbench.files + support, rig.data, top)
        numbers = {name: value for name, value in hookup.parameters if value is not None}
        rig = replace(rig, top=top, parameters=tuple((dict(rig.parameters) | numbers).items()))
        taken = survey.names | (testbench.global_names(reference_tree) if support and reference_tree else set())
        setup = Setup(rig, None, survey, hookup, support, frozenset(taken))
    if rig.reference is None or reference_tree is None:
        return setup
    try:
        reference = screen(rig.reference, replace(rig, top=golden or _reference_top(reference_tree.roots(), rig.top)))
        ports = elaborate(reference).ports
    except Fault as fault:
        raise BrokenTask(f"the reference cannot be used: {fault.reason}") from None
    return replace(setup, rig=replace(rig, ports=ports), reference=reference)


def _tested_module(survey: Survey, offered: list[str], rig: Rig) -> str:
    helpers = set(syntax.parse("", rig.sources, rig.includes).modules)
    needed = [name for name in survey.undefined if name not in helpers]
    names = [name for name in needed if name not in offered] or needed
    if not names:
        raise BrokenTask("the testbench instantiates no design")
    if len(names) > 1:
        raise BrokenTask(
            f"the testbench needs {' and '.join(names)}; give the reference, or name the design with --top"
        )
    return names[0]


def _reference_top(roots: list[str], top: str | None) -> str | None:
    """In a file that holds both, the reference is the module that is not the design."""
    others = [name for name in roots if name != top]
    return others[0] if len(others) == 1 else top if top in roots else None


def _without(text: str, module: str) -> str:
    tree = syntax.parse(text)
    return syntax.splice(text, [(syntax.span(tree.modules[module]), "")] if module in tree.modules else [])


def port_mismatch(wanted: tuple[Port, ...], found: tuple[Port, ...]) -> str:
    """What to change in the design's ports, or nothing."""
    have, need = ({port.name: port for port in ports} for ports in (found, wanted))
    faults = [f"add the port `{port}`" for name, port in need.items() if name not in have]
    faults += [f"remove the port {name}" for name in have if name not in need]
    faults += [f"`{have[name]}` must be `{port}`" for name, port in need.items() if have.get(name, port) != port]
    return "; ".join(faults)
