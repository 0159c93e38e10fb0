"""`frugal` and the risk bound, replayed on records of the three recorded pools.

Usage: selection.py RUN..., where each run is of one pool with the spec only and K = 20, the cheapest model first.
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np

from veri_cascade.calibration import record as records
from veri_cascade.calibration import risk
from veri_cascade.calibration.record import Record
from veri_cascade.settings import FRUGAL_K, Frugal
from veri_cascade.store import Journal

SHUFFLES, SPLITS, CONFIDENCE = 100, 1000, 0.9
# The defaults were chosen on the even-numbered tasks, by sorted id. The odd-numbered ones are held out.
HALVES = {"all": slice(None), "tuned on": slice(0, None, 2), "held out": slice(1, None, 2)}


def stopping(record: Record) -> None:
    right = record.passes[:, 0] / record.pool[:, 0]
    print("  pass@1", *(f"{name} {right[half].mean():.1%}" for name, half in HALVES.items()))
    print(f"  pass@20 {(right > 0).mean():.1%}; vote of all 20 {record.selected[:, 0].mean():.1%}")
    for lead in sorted({1, 2, 3, 4, Frugal().lead}):
        rng = np.random.default_rng(0)
        runs = np.array([risk.replay(record, Frugal(lead=lead), FRUGAL_K, rng) for _ in range(SHUFFLES)])
        cells = (f"{name} {runs[:, h, 0].mean():.1%} at {runs[:, h, 2].mean():.2f}" for name, h in HALVES.items())
        wrong = 1 - runs[..., 0][runs[..., 1] > 0].mean() if runs[..., 1].any() else float("nan")
        print(f"  lead {lead}:", "; ".join(cells), f"; agreed {runs[..., 1].mean():.1%}, of which wrong {wrong:.1%}")


def promise(record: Record) -> None:
    """The bound is on a population's risk, so the pool's tasks serve as the population and sets are drawn from it."""
    rules, rng = risk.rules(Frugal(), 20), np.random.default_rng(0)
    table = np.array([[risk.replay(record, rule, None, np.random.default_rng(n)) for n in range(40)] for rule in rules])
    right, accepted = table[..., 0] > 0, table[..., 1] > 0
    true_risk = [(a & ~r).sum() / a.sum() for r, a in zip(right, accepted, strict=True)]
    for size in (len(record) // 2, 500):
        for alpha in (0.1, 0.2):
            broken, shares, unseen = [], [], []
            for _ in range(SPLITS):
                tasks, orders = rng.integers(len(record), size=size), rng.integers(table.shape[1], size=size)
                drawn = [[risk.Replayed(*row) for row in rows] for rows in table[:, orders, tasks].tolist()]
                rule = risk.certify(drawn, alpha, CONFIDENCE)
                broken.append(rule is not None and true_risk[rule] > alpha)
                shares.append(0 if rule is None else accepted[rule].mean())
                if rule is not None and size < len(record):
                    rest = np.setdiff1d(np.arange(len(record)), tasks)
                    unseen.append(1 - right[rule][:, rest][accepted[rule][:, rest]].mean())
            print(
                f"  {size} tasks, alpha {alpha}: bound broken {np.mean(broken):.1%}; certified "
                f"{np.mean(np.array(shares) > 0):.1%}; accepted {np.mean(shares):.1%}"
                + (f"; wrong on unseen tasks {np.mean(unseen):.1%}" if unseen else "")
            )


def first_pass(cheap: Record, dear: Record) -> None:
    """A ladder that sees the testbench and stops at its first pass. The mean over all shuffles is exact."""
    unsolved, money = np.ones(len(cheap)), np.zeros(len(cheap))
    for record, most in ((cheap, 20), (dear, 10)):
        for drawn in range(most):
            money += unsolved * record.money[:, 0] / record.pool[:, 0]
            unsolved *= np.maximum(1 - record.passes[:, 0] / (record.pool[:, 0] - drawn), 0)
    for name, half in HALVES.items():
        share = money[half].sum() / dear.money[half, 0].sum()
        print(f"ladder, {name}: solves {1 - unsolved[half].mean():.1%} at {share:.3f} of the last model's pool")


pools = []
for folder in sys.argv[1:]:
    with Journal(Path(folder)) as journal:
        print(journal.meta()["settings"]["ladder"][0]["model"])
        pools.append(records.read(journal.results(), "disagreement", "tokens", 1))
    stopping(pools[-1])
    promise(pools[-1])
first_pass(pools[0], pools[-1])
