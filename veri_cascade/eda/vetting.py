"""Deciding whether a task can tell right from wrong, before a design is blamed or a token spent."""

from __future__ import annotations

import re

from veri_cascade.core import Port, Rig, Vetting
from veri_cascade.eda import compare, formal, syntax, trials
from veri_cascade.eda.elaborate import elaborate
from veri_cascade.eda.process import LimitExceeded
from veri_cascade.eda.screen import Design
from veri_cascade.eda.setup import BrokenTask, Setup, resolve
from veri_cascade.eda.syntax import Fault
from veri_cascade.eda.workshop import Workshop

_STUBS = {"an empty design": None, "a design stuck at 0": "'0", "a design stuck at 1": "'1"}


def vet(shop: Workshop, rig: Rig, spec: str) -> Vetting:
    try:
        setup = resolve(rig)
        rig, hookup = setup.rig, setup.hookup
        if rig.testbench is None:
            return _vet_reference(shop, setup)
        trials.of_reference(shop, setup)
        parameters = tuple(name for name, _ in hookup.parameters)
        asked = [("sets parameter", name) for name in parameters] + [("connects port", n) for n in hookup.port_names]
        unstated = [(how, name) for how, name in asked if spec and not re.search(rf"\b{re.escape(name)}\b", spec)]
        remark = ""
        if unstated:
            remark = "interface mismatch: the testbench {} {}, which the spec does not mention".format(*unstated[0])
            if setup.reference is None and unstated[0][1] in parameters:
                raise BrokenTask(remark)
        ports = rig.ports or hookup.ports
        named = rig.ports or (hookup.ports if hookup.port_names else None)
        if setup.reference:
            parameters = elaborate(setup.reference).parameters
        top = rig.top or (setup.reference and setup.reference.top)
        if ports and top and (weak := weakness(shop, setup, top, ports, parameters)):
            return Vetting("weak", weak, rig.top, named)
        return Vetting("ok", remark, rig.top, named)
    except BrokenTask as broken:
        return Vetting("broken", str(broken), rig.top)


def _vet_reference(shop: Workshop, setup: Setup) -> Vetting:
    if setup.reference is None:
        return Vetting("weak", "it has no testbench and no reference", setup.rig.top, setup.rig.ports)
    reference_subject(shop, setup)
    return Vetting("ok", "", setup.rig.top, setup.rig.ports)


def reference_subject(shop: Workshop, setup: Setup) -> compare.Subject:
    assert setup.reference and setup.rig.ports is not None
    try:
        return compare.subject(shop, setup.reference, setup.rig.ports, setup.rig.design_data)
    except (Fault, LimitExceeded) as failure:
        why = setup.reference.locate(getattr(failure, "reason", str(failure)))
        raise BrokenTask(f"the reference cannot be synthesised: {why}") from None


def weakness(shop: Workshop, setup: Setup, top: str, ports: tuple[Port, ...], parameters: tuple[str, ...]) -> str:
    """Why the testbench is weak, or nothing. A constant may pass if it is provably what the reference does."""

    def compute() -> str:
        for label, level in _STUBS.items():
            stub = trials.stub(top, ports, parameters, level)
            try:
                passed = trials.of_design(shop, setup, stub)[0].passed
            except (Fault, LimitExceeded):
                continue
            if passed and not (level and _is_reference(shop, setup, stub, ports)):
                return f"weak testbench: {label} passes it"
        return ""

    return shop.memo(("weakness", setup.rig, top, ports, parameters), compute)


def _is_reference(shop: Workshop, setup: Setup, stub: Design, ports: tuple[Port, ...]) -> bool:
    if setup.reference is None:
        return False
    try:
        reference = reference_subject(shop, setup)
    except BrokenTask:
        return False
    return formal.prove(shop, reference.gates, compare.subject(shop, stub, ports, ()).gates, True).status == "proved"


def screen_testbench(shop: Workshop, text: str) -> str:
    """Why a testbench that a model wrote may not run, or nothing."""
    allowed = re.compile(
        r"\$((display|write|strobe|monitor)[bho]?|info|warning|error|fatal|finish|stop|(real|s)?time|random"
        r"|urandom(_range)?|signed|unsigned|clog2|bits|size|countones|isunknown|onehot0?|sformatf|dump\w+|timeformat)"
    )
    for word in [token.rawText for token in syntax.lex(text)]:
        if word in ("`include", "``", "force", "import", "defparam") or (
            word[:1] == "$" and not allowed.fullmatch(word)
        ):
            return f"{word} is not allowed in the testbench"
    return ""
