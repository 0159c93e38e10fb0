"""What a worker process checks with: the tools, the library, the limits and the cache."""

from __future__ import annotations

import contextlib
import functools
import os
import pickle
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from veri_cascade.core import digest
from veri_cascade.eda.liberty import Library
from veri_cascade.eda.process import Crashed, Job, LimitExceeded, Result, execute, sandbox_prefix
from veri_cascade.eda.toolchain import Toolchain
from veri_cascade.files import home

T = TypeVar("T")
CACHE_BYTES = 4 << 30


def cache_folder() -> Path:
    return Path(os.environ.get("VERI_CASCADE_CACHE") or home() / "checks").absolute()


@functools.cache
def _code_version() -> str:
    here = Path(__file__).parent
    return digest([path.read_bytes() for path in (here.parent / "core.py", *sorted(here.glob("*.py")))])


@dataclass
class Workshop:
    tools: Toolchain
    library: Library | None
    cache_folder: Path
    time_limit: float
    proof_limit: float
    limits_hit: int = 0
    """Results that depend on the machine's speed are not cached, nor is anything derived from them."""
    _caching: bool = True
    _too_slow: dict[str, str] = field(default_factory=dict)

    @functools.cached_property
    def _cache(self) -> Any:
        import diskcache

        return diskcache.Cache(self.cache_folder, size_limit=CACHE_BYTES)

    @contextlib.contextmanager
    def uncached(self) -> Iterator[None]:
        self._caching = False
        try:
            yield
        finally:
            self._caching = True

    def _cached(self, key: str, compute: Callable[[], T]) -> T:
        if not self._caching:
            return compute()
        if (stored := self._cache.get(key, retry=True)) is not None:
            return pickle.loads(zlib.decompress(stored))
        limits_before = self.limits_hit
        value = compute()
        if self.limits_hit == limits_before:
            self._cache.set(key, zlib.compress(pickle.dumps(value), 1), retry=True)
        return value

    def memo(self, inputs: object, compute: Callable[[], T]) -> T:
        """The cached result of our own code on these inputs."""
        library = self.library and self.library.folder.name
        return self._cached(digest(_code_version(), self.tools.versions, library, self.proof_limit, inputs), compute)

    def run(self, job: Job, seconds: float | None = None, readable: Sequence[str] = (), cache: bool = True) -> Result:
        seconds = seconds or self.time_limit
        key = digest(self.tools.versions, job)

        def compute() -> Result:
            shared = [*self.tools.readable, *readable, *([str(self.library.folder)] if self.library else [])]
            try:
                if f"{key}{seconds}" in self._too_slow:
                    raise LimitExceeded(self._too_slow[f"{key}{seconds}"])
                return execute(job, seconds, sandbox_prefix(self.tools.bwrap, shared) if self.tools.bwrap else ())
            except LimitExceeded as limit:
                self.limits_hit += 1
                self._too_slow[f"{key}{seconds}"] = str(limit)
                raise

        return self._cached(key, compute) if cache else compute()

    def attempt(self, job: Job, seconds: float) -> Result | None:
        """Run a search that may not finish. Giving up only ever weakens a claim, so that too is cached."""

        def compute() -> tuple[Result | None]:
            try:
                return (self.run(job, seconds, cache=False),)
            except LimitExceeded:
                self.limits_hit -= 1
            except Crashed:
                pass
            return (None,)

        return self._cached(digest(self.tools.versions, job, seconds), compute)[0]
