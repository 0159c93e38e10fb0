"""A run as pandas frames."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from veri_cascade import metrics
from veri_cascade.core import Usage, digest
from veri_cascade.store import Journal

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Run:
    meta: dict[str, Any]
    """The settings, the tools' versions and the tasks' hashes."""
    tasks: pd.DataFrame
    candidates: pd.DataFrame
    calls: pd.DataFrame


def _cost(usage: Usage) -> dict[str, Any]:
    return asdict(usage) | {"tokens": usage.tokens}


def task_row(score: metrics.Score) -> dict[str, Any]:
    return {name: value for name, value in vars(score).items() if name not in ("usage", "failures")} | _cost(
        score.usage
    )


def load_run(folder: str | Path) -> Run:
    """A row for each task, for each candidate and for each model call."""
    import pandas as pd

    with Journal(Path(folder)) as journal:
        tasks, candidates = [], []
        for result in journal.results():
            tasks.append(task_row(metrics.score(result)))
            for number, stage in enumerate(result.outcome.stages if result.outcome else (), 1):
                for candidate in stage.candidates:
                    verdict, grade = candidate.verdict, result.grades.get(digest(candidate.code))
                    row = {"task": result.task, "repeat": result.repeat, "stage": number, "operator": stage.operator}
                    row |= {"model": stage.model, "path": candidate.path, "code": candidate.code}
                    row |= {
                        n: getattr(verdict, n)
                        for n in ("status", "evidence", "kind", "reason", "area_um2", "delay_ns", "leakage_nw")
                    }
                    candidates.append(
                        row
                        | {
                            "passes": grade and metrics.passes(grade),
                            "passes_strictly": grade and metrics.passes_strictly(grade),
                        }
                    )
        calls = [{n: v for n, v in vars(call).items() if n != "usage"} | _cost(call.usage) for call in journal.calls()]
        return Run(journal.meta(), pd.DataFrame(tasks), pd.DataFrame(candidates), pd.DataFrame(calls))
