"""Every reference against its own netlist, and every recorded mutant against its task."""

from __future__ import annotations

import asyncio
import sys
from collections import Counter
from dataclasses import replace

from common import SETTINGS, pools, suite

from veri_cascade.eda.checker import Checker


async def references(checker: Checker) -> None:
    for name in ("verilogeval-v2", "rtllm"):
        tasks = suite(name)
        rigs = [replace(task.oracle, testbench=None, top=None) for task in tasks]
        verdicts = await asyncio.gather(*(checker.check(rig.reference, rig) for rig in rigs))
        print(name, dict(Counter(verdict.evidence or verdict.status for verdict in verdicts)))
        for task, verdict in zip(tasks, verdicts, strict=True):
            if verdict.evidence != "proved" or verdict.area_um2 is None:
                print(" ", task.problem.id, verdict.evidence or verdict.status, verdict.reason, *verdict.notes)


async def mutants(checker: Checker) -> None:
    designs = pools("mutants")
    pairs = [(task, code) for task in suite("verilogeval-v1") for code in designs[task.problem.id]]
    verdicts = await asyncio.gather(*(checker.check(code, task.oracle) for task, code in pairs))
    # The same designs with the reference alone show what the comparison finds without the testbench's help.
    alone = await asyncio.gather(*(checker.check(code, replace(task.oracle, testbench=None)) for task, code in pairs))
    print(len(pairs), "mutants")
    for passed in (False, True):
        for label, results in (("with the testbench", verdicts), ("reference alone", alone)):
            chosen = [v for v, own in zip(results, verdicts, strict=True) if bool(own.testbench_passed) == passed]
            kinds = Counter(f"pass ({v.evidence})" if v.passed else f"{v.status} ({v.kind})" for v in chosen)
            print(f"  {len(chosen)} {'pass' if passed else 'fail'} their testbench; {label}: {dict(kinds)}")
    for (task, _), own, verdict in zip(pairs, verdicts, alone, strict=True):
        if verdict.passed and not own.testbench_passed:
            print("  only the testbench fails:", task.problem.id, verdict.evidence, own.reason)


async def main() -> None:
    async with Checker(SETTINGS) as checker:
        for part in (references, mutants):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                await part(checker)


asyncio.run(main())
