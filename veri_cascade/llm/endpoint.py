"""One model behind DSPy's client, with our own policy on faults."""

from __future__ import annotations

import asyncio
import logging
import os
import random
import re
import time
from typing import Any
from urllib.parse import urlsplit

import dspy
from dspy.clients.requests import build_request
from dspy.utils import exceptions as faults

from veri_cascade.core import EndpointError, InputError
from veri_cascade.llm.request import ContextOverflow, Reply, Request, estimate_tokens
from veri_cascade.settings import Settings

log = logging.getLogger(__name__)

logging.getLogger("dspy.clients.lm").setLevel(logging.ERROR)  # it warns of truncation, which we handle

LONGEST_WAIT = 60.0
_PASSING = (faults.LMRateLimitError, faults.LMServerError, faults.LMTimeoutError, faults.LMTransportError)
_OVERFLOW = re.compile(r"(?i)context[ _](length|window|size)|maximum context|prompt is too long|too many tokens")
_QUOTA = re.compile(r"(?i)insufficient_quota|exceeded your current quota|credit balance")
_REFUSED = re.compile(r"(?i)refused|connect call failed|name or service|name resolution|getaddrinfo|unreachable")
_REASONING = re.compile(r"(openai|azure)/(o\d|gpt-5(?!.*chat))")


def scrub(text: str) -> str:
    """The text without the environment's secrets, and without passwords in addresses."""
    for name, value in os.environ.items():
        if len(value) >= 8 and re.search(r"(API_?KEY|SECRET|PASSWORD|TOKEN$|_KEY$)", name):
            text = text.replace(value, "[key]")
    return re.sub(r"(://)[^/\s@]+@|(?<=[?&])((?:api[-_]?)?key=)[^&\s]+", lambda m: m[1] or f"{m[2]}[key]", text)


class Endpoint:
    def __init__(self, model: str, api_base: str | None, settings: Settings) -> None:
        if api_base and urlsplit(api_base).scheme not in ("http", "https"):
            raise InputError(f"the API base {scrub(api_base)} must start with http:// or https://")
        self.name = scrub(f"{model} at {api_base}" if api_base else model)
        self._settings = settings
        self._reasons = bool(_REASONING.match(model))
        self._answered = False
        self._next_start = 0.0
        options: dict[str, Any] = {"api_base": api_base, "model_type": "chat"} if api_base else {}
        if api_base and model.startswith("openai/") and not os.environ.get("OPENAI_API_KEY"):
            options["api_key"] = "none"  # self-hosted servers need no key, but the client insists on one
        try:
            # DSPy's cache would give one answer to K equal calls.
            self._lm = dspy.LM(model, cache=False, num_retries=0, timeout=settings.request_timeout, **options)
        except (faults.LMError, ValueError) as error:
            raise InputError(f"cannot use the model {self.name}: {scrub(str(error))}") from None

    async def answer(self, request: Request) -> Reply:
        for attempt in range(self._settings.retries + 1):
            await self._pace()
            try:
                return await self._send(request)
            except _PASSING as error:
                why = _line(error)
                is_down = not self._answered and attempt >= 1 and _REFUSED.search(f"{why} {error.__cause__!r}")
                if _QUOTA.search(why):
                    raise EndpointError(f"the quota for {self.name} is used up: {why}") from None
                if is_down or attempt == self._settings.retries:
                    raise EndpointError(f"no answer from {self.name}: {why}") from None
                asked = getattr(error, "retry_after", None)
                wait = min(LONGEST_WAIT, asked if asked is not None else 0.25 * 2**attempt * random.uniform(1, 1.5))
                if asked is not None:  # it holds for every call, not only this one
                    self._next_start = max(self._next_start, time.monotonic() + wait)
                log.debug("%s: %s; trying again in %.1f s", self.name, why, wait)
                await asyncio.sleep(wait)
            except faults.LMError as error:
                raise self._lasting(error) from None
        raise AssertionError

    async def _pace(self) -> None:
        now = time.monotonic()
        start = max(now, self._next_start)
        if rate := self._settings.requests_per_minute:
            self._next_start = start + 60 / rate
        if start > now:
            await asyncio.sleep(start - now)

    async def _send(self, request: Request) -> Reply:
        options: dict[str, Any] = {"max_tokens": max(request.max_tokens, 16_000)}
        if not self._reasons:
            options = {"max_tokens": request.max_tokens, "temperature": request.temperature}
            if not self._lm.model.startswith("anthropic/"):  # its newer models refuse temperature and top_p together
                options["top_p"] = request.top_p
            options |= {"stop": list(request.stop)} if request.stop else {}
            options |= {"seed": request.seed} if request.seed is not None and "api_base" in self._lm.kwargs else {}
        with dspy.context(disable_history=True):
            response = await self._lm.acall(build_request(self._lm, request.prompt, options))
        self._answered = True
        text = scrub(response.text or "").encode(errors="replace").decode()
        read, written = response.usage.input_tokens, response.usage.output_tokens
        if read is None or written is None:
            return Reply(text, response.finish_reason, estimate_tokens(request.prompt), estimate_tokens(text), True)
        # Some providers count thinking apart from the output, but within the total that they bill.
        return Reply(text, response.finish_reason, read, max(written, (response.usage.total_tokens or 0) - read))

    def _lasting(self, error: Exception) -> Exception:
        why = _line(error)
        if isinstance(error, faults.ContextWindowExceededError) or _OVERFLOW.search(why):
            return ContextOverflow(why)
        if isinstance(error, faults.LMBillingError):
            return EndpointError(f"the quota for {self.name} is used up: {why}")
        if isinstance(error, faults.LMAuthError):
            return EndpointError(f"the API key for {self.name} is missing or was refused: {why}")
        return EndpointError(f"{self.name} cannot serve the request: {why}")


def _line(error: Exception) -> str:
    return " ".join(scrub(str(error)).split())[:300] or type(error).__name__
