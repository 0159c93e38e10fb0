"""Cost against quality for methods that a record lets us replay."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from veri_cascade.calibration import fit, risk, tuning
from veri_cascade.calibration.record import Array, Record, at
from veri_cascade.settings import Frugal

SHUFFLES = 20
_LEADS = (1, 2, 3, 5)
_SAMPLES = (1, 2, 3, 5, 10, 20, 50, 100)


@dataclass(frozen=True)
class Point:
    """One way to run. Each array has a value for each task."""

    series: str
    label: str
    tokens: Array
    money: Array
    selected: Array
    pass_at_k: Array | None = None


def points(record: Record, names: list[str], k: int, unit: str, alone: list[bool], votes: bool) -> Iterator[Point]:
    """`alone` marks the stages that do not build on the one before, and `votes` that behaviours were recorded."""
    quality = record.pass_at(k) if k <= record.pool.min() else None
    for stage in (stage for stage in range(record.stages) if alone[stage]):
        yield from _resampled(record, stage, names[stage], quality)
    if record.stages > 1 and len(record) > 1 and quality is not None:
        yield from _cascades(record, k, unit, quality)
    if votes and all(alone):
        for lead in _LEADS:
            rng, rule = np.random.default_rng(0), Frugal(lead=lead)
            runs = np.array([risk.replay(record, rule, 12, rng) for _ in range(SHUFFLES)]).mean(0)
            yield Point("frugal", f"lead {lead}", runs[:, 3], runs[:, 4], runs[:, 0], runs[:, 0] if k == 1 else None)


def _resampled(record: Record, stage: int, name: str, quality: Array | None) -> Iterator[Point]:
    """Plain resampling returns the first of n samples that passes the visible checks."""
    size, rng = int(record.pool[:, stage].min()), np.random.default_rng(0)
    pools = record.samples[:, stage]
    orders = [[[pool[n] for n in rng.permutation(len(pool))] for pool in pools] for _ in range(SHUFFLES)]
    tokens, money = record.tokens[:, stage], record.money[:, stage]
    for count in sorted({count for count in (*_SAMPLES, size) if count <= size}):
        right = [[next((s for s in order[:count] if s.passed), order[0]).right for order in each] for each in orders]
        share, any_of = (
            count / record.pool[:, stage],
            record.pass_at(count)[:, stage] if count <= record.pool.min() else None,
        )
        yield Point(f"resampling {name}", f"n = {count}", tokens * share, money * share, np.mean(right, 0), any_of)
    chosen = np.array([risk.pick(pool) for pool in pools], float)
    yield Point("one stage alone", name, tokens, money, chosen, None if quality is None else quality[:, stage])


def _cascades(record: Record, k: int, unit: str, quality: Array) -> Iterator[Point]:
    """Each task is scored under thresholds that were fitted without it."""

    def point(series: str, label: str, stops: Array) -> Point:
        columns = (record.tokens.cumsum(1), record.money.cumsum(1), record.selected.astype(float), quality)
        return Point(series, label, *(at(column, stops) for column in columns))

    shares = [100 * number / record.stages for number in range(1, record.stages)]
    yield point(
        "cascade, percentile", "", tuning.held_out_stops(record, lambda part: tuning.percentile(part, shares), 5)
    )
    grids = [(fit.grid(record.rows(fitted), k, unit), held) for fitted, held in tuning.folds(len(record), 5)]
    seen = set()
    for weight in fit.weights(record, unit):
        stops = np.zeros(len(record), int)
        for grid, held in grids:
            stops[held] = record.rows(held).stops(grid.best(weight))
        if stops.tobytes() not in seen:
            seen.add(stops.tobytes())
            yield point("cascade, objective", f"lambda = {weight:g}", stops)
