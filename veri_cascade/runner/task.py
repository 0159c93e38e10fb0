"""One task's way from vetting through a strategy to its grades."""

from __future__ import annotations

from dataclasses import replace

from veri_cascade import grading, strategies
from veri_cascade.core import Result, Rig, Task, Usage, Vetting, header_of
from veri_cascade.eda import behaviour
from veri_cascade.solving import CheckFailure, Solving, TaskFailure, Workbench


async def start(bench: Workbench, task: Task, vetting: Vetting, visible: Rig | None, repeat: int = 0) -> Solving:
    """`visible` is what designs are checked against in the loop; None leaves only the spec."""
    problem = replace(task.problem, top=vetting.top or task.problem.top)
    rig = replace(visible or Rig(), top=problem.top)
    if visible is None:
        # What the design itself is built from and must meet is part of the task, not of its grader.
        own = ("sources", "includes", "design_data", "parameters", "clock_period_ns", "sdc")
        rig = replace(rig, **{name: getattr(task.oracle, name) for name in own})
        if problem.header:
            rig = replace(rig, ports=await bench.checker.call(behaviour.ports_of, problem.header, problem.top))
    elif vetting.ports and problem.top and not (problem.header or rig.parameters or problem.existing):
        problem = replace(problem, header=header_of(problem.top, vetting.ports))
    compared = rig.reference is not None and rig.compare
    trusted = compared or (rig.testbench is not None and vetting.status == "ok")
    return Solving.start(bench, problem, rig, trusted, repeat)


async def solve_and_grade(bench: Workbench, task: Task, repeat: int) -> Result:
    """A failure that concerns this task alone is its result. Others, such as the endpoint's, are raised."""
    oracle, name = task.oracle, task.problem.id
    if task.unsupported or (oracle.testbench is None and oracle.reference is None):
        return Result(name, repeat, "unsupported", task.unsupported or "it has no testbench and no reference")
    vetting = await bench.checker.vet(oracle, task.problem.spec)
    result = Result(name, repeat, vetting.status, vetting.reason, task.erratum)
    if vetting.status == "broken":
        return result
    visible = replace(oracle, compare=oracle.testbench is None) if bench.settings.visible == "testbench" else None
    solving = None
    try:
        solving = await start(bench, task, vetting, visible, repeat)
        outcome = await strategies.solve(solving)
        grades = await grading.grade(bench.checker, oracle, outcome)
    except (TaskFailure, CheckFailure) as failure:
        return replace(result, status="error", reason=str(failure), usage=solving.usage if solving else Usage())
    return replace(result, outcome=outcome, grades=grades, usage=solving.usage)
