"""All that a strategy can do on one task: ask a model, check a design, and look at what designs do."""

from __future__ import annotations

import asyncio
import functools
import logging
from collections import Counter
from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import dspy

from veri_cascade.core import (
    Behaviour,
    BudgetExhausted,
    Call,
    Candidate,
    Checkpoint,
    InputError,
    Problem,
    Rig,
    Testbench,
    ToolError,
    Usage,
    Verdict,
    digest,
)
from veri_cascade.eda import behaviour, modules, pipeline, vetting, waves
from veri_cascade.eda.checker import Checker
from veri_cascade.eda.pool import Overwhelmed
from veri_cascade.eda.screen import Design
from veri_cascade.llm import local
from veri_cascade.llm.adapter import DESIGN, PlainAdapter
from veri_cascade.llm.caller import Caller
from veri_cascade.llm.extract import extract
from veri_cascade.llm.request import ContextOverflow, Request, label
from veri_cascade.settings import Settings
from veri_cascade.store import Recorder

T = TypeVar("T")
progress = logging.getLogger("veri_cascade.progress")

MAX_TOKENS, SMALL_MODEL_TOKENS = 4096, 320
_GOALS = {"area": "the least cell area", "delay": "the shortest critical path", "power": "the least leakage power"}


class TaskFailure(InputError):
    """This task cannot go on, through no fault of a design."""


class CheckFailure(ToolError):
    """A tool failed on this task, through no fault of the design."""


async def together(work: Iterable[Awaitable[T]]) -> list[T]:
    """Run all at once. If one fails, the others are stopped before its error is raised."""
    tasks = [asyncio.ensure_future(item) for item in work]
    try:
        return await asyncio.gather(*tasks)
    except BaseException as error:
        for task in () if isinstance(error, BudgetExhausted) else tasks:  # what is paid for is still checked
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        raise


@functools.cache
def _placeholder() -> Any:
    """DSPy wants a model in its context, although our adapter sends the prompt itself."""
    return dspy.LM("hosted_vllm/placeholder", cache=False)


@dataclass(frozen=True)
class Workbench:
    """What the tasks of one run share."""

    settings: Settings
    checker: Checker
    caller: Caller
    journal: Recorder


@dataclass(frozen=True)
class Solving:
    """One task, seen from one place in the work on it. `at` gives a view from further in."""

    problem: Problem
    trusted: bool
    """Whether a pass means something: the task has a sound testbench or a reference that may be used."""
    _bench: Workbench
    _rig: Rig
    path: str
    model: str
    api_base: str | None
    temperature: float
    _account: list[Call] = field(default_factory=list)
    checked: list[Candidate] = field(default_factory=list)
    """Every design so far, under the task's own checks."""
    _turns: Counter[str] = field(default_factory=Counter)

    @classmethod
    def start(cls, bench: Workbench, problem: Problem, rig: Rig, trusted: bool, repeat: int = 0) -> Solving:
        settings = bench.settings
        return cls(problem, trusted, bench, rig, str(repeat), settings.model, settings.api_base, settings.temperature)

    @property
    def settings(self) -> Settings:
        return self._bench.settings

    @property
    def model_name(self) -> str:
        return label(self.model)

    @property
    def has_testbench(self) -> bool:
        return self._rig.testbench is not None

    @property
    def spec(self) -> str:
        """The task as prompts state it: the spec, any existing code, the interface and the goal."""
        problem, limit = self.problem, self._rig.clock_period_ns
        parts = [problem.spec, *(f"{name}:\n```verilog\n{text.strip()}\n```" for name, text in problem.existing)]
        if problem.header and problem.header not in problem.spec:
            parts.append(f"Use this interface:\n{problem.header}")
        elif problem.top and problem.top not in problem.spec:
            parts.append(f"Name the module {problem.top}.")
        if self._rig.parameters:
            parts.append(f"Give it these parameters: {', '.join(f'{n} = {v}' for n, v in self._rig.parameters)}.")
        if goal := _GOALS.get(self.settings.objective):
            parts.append(f"It must be right; among right designs, aim for {goal}.")
        return "\n\n".join([*parts, *([f"Its longest path must take at most {limit:g} ns."] if limit else [])])

    def at(self, step: object, role: str | None = None, **changes: Any) -> Solving:
        """`role` selects that role's model, if the settings give it one."""
        return replace(self, path=f"{self.path}/{step}", **changes).using(self.settings.roles.get(role or ""))

    def using(self, model: str | None, api_base: str | None = None) -> Solving:
        """Another model. The API base is kept unless the model is of another provider than the run's own."""
        model = model or self.model
        is_foreign = "/" in self.model and model.partition("/")[0] != self.model.partition("/")[0]
        return replace(self, model=model, api_base=api_base or (None if is_foreign else self.api_base))

    @property
    def usage(self) -> Usage:
        """The cost so far of the calls made from here and further in."""
        calls = sorted((call for call in self._account if call.path.startswith(f"{self.path}/")), key=lambda c: c.path)
        return sum((call.usage for call in calls), Usage())

    def say(self, message: str) -> None:
        progress.info("%s", message)

    async def ask(self, module: Any, **inputs: Any) -> Any:
        """Call a DSPy module. Its `spec` input is filled in."""
        return (await self._ask(module, inputs))[0]

    async def _ask(self, module: Any, inputs: dict[str, Any]) -> tuple[Any, str]:
        settings, small, finish = self.settings, local.is_small(self.model), ""
        only_code = list(getattr(getattr(module, "signature", None), "output_fields", ())) == [DESIGN]
        stop = ("endmodule",) if small and only_code and len(self.problem.existing) < 2 else ()

        async def send(prompt: str) -> str:
            nonlocal finish
            path = f"{self.path}/{self._turns[self.path]}"
            self._turns[self.path] += 1
            seed = None if settings.seed is None else int(digest(settings.seed, self.problem.id, path)[:7], 16)
            limit = settings.max_tokens or (SMALL_MODEL_TOKENS if small else MAX_TOKENS)
            request = Request(
                self.problem.id,
                path,
                self.model,
                self.api_base,
                prompt,
                self.temperature,
                settings.top_p,
                limit,
                seed,
                stop,
            )
            try:
                call = await self._bench.caller.ask(request, self._account, not small and not settings.max_tokens)
            except ContextOverflow as overflow:
                raise TaskFailure(f"the task does not fit the context of {self.model_name}: {overflow}") from None
            finish = call.finish
            return f"{call.reply}endmodule\n" if stop and finish == "stop" else call.reply

        with dspy.context(adapter=PlainAdapter(send), lm=_placeholder(), trace=None):
            return await module.acall(spec=self.spec, **inputs), finish

    async def draft(self, module: Any, independent: bool = True, /, **inputs: Any) -> Candidate:
        """Call a DSPy module that has a `design` output, and check what it wrote."""
        prediction, finish = await self._ask(module, inputs)
        if code := await self.code_in(prediction.design):
            return await self.check(code, independent)
        if finish == "length":
            verdict = Verdict("fail", None, "the reply was truncated before endmodule; be brief", "truncated")
        else:
            verdict = Verdict("fail", None, "the reply holds no complete Verilog module", "reply")
        return self._noted(Candidate("", verdict, self.path, independent))

    async def code_in(self, reply: str) -> str | None:
        """The design in a reply, together with the existing modules that the reply leaves as they are."""
        code = extract(reply, self.problem.header, self.problem.top)
        if code and self.problem.existing:
            try:
                files = await self._bench.checker.call(modules.replaced, self.problem.existing, code)
            except Overwhelmed:
                return code
            return "\n".join(text for _, text in files)
        return code

    async def check(self, code: str, independent: bool = True) -> Candidate:
        """Every check that the strategy may see."""
        verdict = await self._bench.checker.check(code, self._rig)
        if verdict.status == "error":
            raise (TaskFailure if verdict.kind == "task" else CheckFailure)(verdict.reason)
        return self._noted(Candidate(code, verdict, self.path, independent))

    def _noted(self, candidate: Candidate) -> Candidate:
        self.checked.append(candidate)
        self._bench.journal.add_check(self.problem.id, candidate)
        progress.debug("%s: %s", self.path.partition("/")[2], candidate.verdict.reason or "passes the checks")
        return candidate

    async def _design(self, candidate: Candidate) -> Design | None:
        if not candidate.verdict.builds and candidate.verdict.kind != "timing":
            return None
        design = await self._bench.checker.call(pipeline.admit, candidate.code, self._rig)
        return design if isinstance(design, Design) else None

    async def behaviours(self, candidates: Sequence[Candidate]) -> tuple[Behaviour, ...]:
        designs = tuple(await together(map(self._design, candidates)))
        try:
            return await self._bench.checker.call(behaviour.group, designs, self._rig.design_data, self.spec)
        except Overwhelmed:
            return (Behaviour(None),) * len(designs)

    async def difference(self, one: Candidate, other: Candidate) -> str:
        """Short inputs on which design A (`one`) and design B differ, or nothing."""
        a, b = await self._design(one), await self._design(other)
        return await self._look(behaviour.difference, "", a, b, self._rig.design_data) if a and b else ""

    async def checkpoint(self, candidate: Candidate) -> Checkpoint:
        """The window that ends where the testbench first sees the design go wrong."""
        nothing, design = Checkpoint(None, (), ""), await self._design(candidate)
        if not design or candidate.verdict.kind not in ("testbench", "start-value", "mismatch"):
            return nothing
        rig = await self._simulated()
        return await self._look(waves.checkpoint, nothing, design, rig, self.settings.mage.window)

    async def trace(self, candidate: Candidate, signals: tuple[str, ...], start: int, end: int) -> str:
        nothing = "There is no waveform."
        if not (design := await self._design(candidate)):
            return nothing
        return await self._look(waves.trace, nothing, design, await self._simulated(), signals, start, end)

    async def _simulated(self) -> Rig:
        return self._rig if self.has_testbench else await self._bench.checker.call(behaviour.with_stimulus, self._rig)

    async def _look(self, function: Any, nothing: T, *arguments: Any) -> T:
        try:
            return await self._bench.checker.call(function, *arguments)
        except Overwhelmed:
            return nothing

    async def regression_testbench(self, alike: Sequence[Candidate]) -> str:
        designs = tuple(dict.fromkeys(design for design in await together(map(self._design, alike)) if design))
        call = self._bench.checker.call
        return await call(behaviour.regression_testbench, designs, self._rig.design_data, designs[0].top)

    async def with_testbench(self, text: str, like: Candidate) -> Solving | str:
        """This view with a testbench that a model wrote for designs with the ports of `like`, or why it is unusable."""
        testbench = Testbench("verilog", (("tb.sv", text),))
        rig = replace(self._rig, top=like.verdict.top, ports=like.verdict.ports, testbench=testbench)
        try:
            if refusal := await self._bench.checker.call(vetting.screen_testbench, text):
                return refusal
            if (vetted := await self._bench.checker.vet(rig)).status != "ok":
                return vetted.reason
        except ToolError as error:
            return str(error)
        verdict = await self._bench.checker.check(like.code, rig)
        return verdict.reason if verdict.status == "error" else replace(self, _rig=rig, trusted=True, checked=[])
