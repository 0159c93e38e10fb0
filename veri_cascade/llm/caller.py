"""Every model call of a run: answered from the journal if it can be, within the budget, and recorded."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from dataclasses import replace
from pathlib import Path
from typing import Self

from veri_cascade.core import BudgetExhausted, Call, EndpointError, InputError, Usage, VeriCascadeError, digest
from veri_cascade.llm.endpoint import Endpoint
from veri_cascade.llm.local import LocalModels, is_local
from veri_cascade.llm.prices import price_of
from veri_cascade.llm.replay import Replay
from veri_cascade.llm.request import ContextOverflow, Reply, Request, label
from veri_cascade.settings import Settings
from veri_cascade.store import Recorder

log = logging.getLogger(__name__)

CONCURRENCY = 16
_DRAIN_SECONDS = 20
_EMPTY_TRIES = 3


class Caller:
    def __init__(self, settings: Settings, journal: Recorder, spent: Usage | None = None) -> None:
        self.spent = spent or Usage()
        """All that the run has paid for, in earlier commands too."""
        self._settings, self._journal = settings, journal
        self._endpoints: dict[tuple[str, str | None], Endpoint] = {}
        self._replays = {
            model: Replay(Path(model.removeprefix("replay:")), settings.seed)
            for model in settings.models
            if model.startswith("replay:")
        }
        self._local = LocalModels()
        self._slots = asyncio.Semaphore(settings.concurrency or CONCURRENCY)
        self._local_slot = asyncio.Semaphore(settings.concurrency or 1)
        self._flying: set[asyncio.Task[Call]] = set()
        self._failure: VeriCascadeError | None = None
        if settings.budget_usd and (free := [m for m in settings.models if not price_of(m, settings.prices)]):
            raise InputError(f"a budget in money needs a price for {free[0]}; add it under `prices` in --config")

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        """Calls in flight are paid for, so their answers are waited for and kept."""
        self._failure = self._failure or EndpointError("the run has ended")
        try:
            if self._flying and not self._local.started:
                log.info("Waiting for %d calls in flight, to keep their answers", len(self._flying))
                await asyncio.wait(self._flying, timeout=_DRAIN_SECONDS)
        finally:
            for flight in self._flying:
                flight.cancel()
            await asyncio.gather(*self._flying, return_exceptions=True)
            self._local.stop()

    def check_budget(self) -> None:
        tokens, usd = self._settings.budget_tokens, self._settings.budget_usd
        if tokens and self.spent.tokens >= tokens:
            raise BudgetExhausted(f"the budget of {tokens} tokens is spent")
        if usd and (self.spent.cost_usd or 0) >= usd:
            raise BudgetExhausted(f"the budget of ${usd:g} is spent")

    async def ask(self, request: Request, account: list[Call], may_lengthen: bool) -> Call:
        """The answer to use. Every answered call is added to `account`, discarded ones too."""
        empty, clipped = 0, False
        while True:
            try:
                call = await self._once(request, account)
            except ContextOverflow:
                if clipped:
                    raise
                request, clipped = _shortened(request), True
                continue
            if call.finish == "length" and may_lengthen and not clipped:
                request, may_lengthen = replace(request, max_tokens=2 * request.max_tokens), False
            elif call.reply.strip() or call.finish in ("length", "replay") or is_local(request.model):
                return call
            elif (empty := empty + 1) == _EMPTY_TRIES:
                raise EndpointError(f"{label(request.model)} gave {empty} empty replies in a row")
            request = replace(request, path=f"{request.path}+")

    async def _once(self, request: Request, account: list[Call]) -> Call:
        key = digest(replace(request, model=label(request.model), api_base=None))
        # A row is used up even if the journal answers, so that a resumed run goes on with the same rows.
        recorded = self._replays[request.model].next(request) if request.model in self._replays else None
        if call := self._journal.call(key):
            account.append(call)
            return call
        if recorded:
            self.check_budget()
            return self._record(key, request, recorded, account)
        slots = self._local_slot if is_local(request.model) else self._slots
        await slots.acquire()
        flight = asyncio.ensure_future(self._fly(key, request, account))
        self._flying.add(flight)

        def landed(flight: asyncio.Task[Call]) -> None:
            self._flying.discard(flight)
            slots.release()
            with contextlib.suppress(asyncio.CancelledError):
                flight.exception()  # whoever asked may have gone

        flight.add_done_callback(landed)
        return await asyncio.shield(flight)

    async def _fly(self, key: str, request: Request, account: list[Call]) -> Call:
        if self._failure:
            raise self._failure
        self.check_budget()
        try:
            model, api_base = request.model, request.api_base
            if is_local(model):
                model, api_base = await self._local.serve(model)
            if (model, api_base) not in self._endpoints:
                self._endpoints[model, api_base] = Endpoint(model, api_base, self._settings)
            return self._record(key, request, await self._endpoints[model, api_base].answer(request), account)
        except VeriCascadeError as error:
            self._failure = error
            raise

    def _record(self, key: str, request: Request, reply: Reply, account: list[Call]) -> Call:
        read, written, price = (
            reply.prompt_tokens,
            reply.completion_tokens,
            price_of(request.model, self._settings.prices),
        )
        cost = (read * price.input + written * price.output) / 1e6 if price else None
        usage = Usage(1, read, written, cost, reply.estimated)
        call = Call(
            key, request.task, request.path, label(request.model), request.prompt, reply.text, reply.finish, usage
        )
        self._journal.add_call(call)
        self.spent += usage
        account.append(call)
        return call


def _shortened(request: Request) -> Request:
    """A prompt starts with the spec and ends with the instruction; logs and history stand between them."""
    prompt, kept = request.prompt, len(request.prompt) // 2
    spec_end = prompt.find("\n\n## ") if "\n\n## " in prompt else len(prompt)
    head, tail = max(spec_end, 2 * kept // 3), kept // 3
    if head + tail < len(prompt):
        prompt = f"{prompt[:head]}\n[...]\n{prompt[-tail:]}"
    return replace(request, prompt=prompt, max_tokens=max(256, request.max_tokens // 2))
