"""The report: one HTML file that needs no other, with its tables as CSV and its plots as SVG beside it."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from veri_cascade import metrics
from veri_cascade.core import InputError, digest
from veri_cascade.files import write_output
from veri_cascade.report import comparison, plots
from veri_cascade.report.comparison import Loaded
from veri_cascade.report.frames import task_row
from veri_cascade.store import Journal

MAX_CALLS_SHOWN = 40


def write(folders: list[Path], target: Path, k: int) -> list[Path]:
    runs = [_load(folder, folders) for folder in dict.fromkeys(folders)]
    graded = [run for run in runs if run.is_graded]
    models = {rung["model"] for run in graded for rung in run.settings["ladder"]}
    unit = "money" if len(models) > 1 and all(run.is_priced for run in graded) else "tokens"
    curve = comparison.curve_rows(graded, k, unit)
    tables = {"curve": curve, "differences": comparison.differences(graded, k)}
    tables[""] = [{"run": run.name, **task_row(score)} for run in runs for score in run.scores]
    drawn = {"": plots.cost_curves(curve, "cost_usd" if unit == "money" else "tokens", k)} if curve else {}
    for number, run in enumerate(runs, 1):
        if run.meta.get("points"):
            drawn[f"pareto{number}"] = plots.area_against_delay(run.meta["points"])
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("veri_cascade.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["percent"] = lambda value: "" if value is None else f"{value:.1%}"
    images = {
        name: f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}" for name, svg in drawn.items()
    }
    summaries = {run.name: metrics.summary(run.scores) for run in graded}
    html = environment.get_template("report.html").render(
        runs=runs,
        summaries=summaries,
        k=k,
        images=images,
        tasks_of=_tasks,
        curve=curve,
        differences=tables["differences"],
    )

    def beside(name: str, suffix: str) -> Path:
        return target.with_name(f"{target.stem}{'-' * bool(name)}{name}{suffix}")

    written = [write_output(beside(name, ".csv"), _csv(rows)) for name, rows in tables.items() if rows]
    written += [write_output(beside(name, ".svg"), svg) for name, svg in drawn.items()]
    return [write_output(target, html), *written]


def _load(folder: Path, others: list[Path]) -> Loaded:
    name = folder.resolve().name
    is_unique = sum(other.resolve().name == name for other in set(others)) == 1
    with Journal(folder) as journal:
        if "settings" not in (meta := journal.meta()):
            raise InputError(f"the run {folder} holds nothing yet")
        return Loaded(name if is_unique else str(folder), folder, meta, [metrics.score(r) for r in journal.results()])


def _csv(rows: list[dict[str, Any]]) -> str:
    """A spreadsheet would run a cell that starts like a formula."""

    def inert(value: Any) -> Any:
        return (
            f"'{value}"
            if isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
            else value
        )

    return pd.DataFrame([{name: inert(value) for name, value in row.items()} for row in rows]).to_csv(index=False)


def _tasks(run: Loaded) -> Iterator[dict[str, Any]]:
    """Each task with its distinct designs and its distinct prompts."""
    with Journal(run.folder) as journal:
        for result, score in zip(journal.results(), run.scores, strict=False):
            designs: dict[str, dict[str, Any]] = {}
            chosen = result.outcome.selected if result.outcome else None
            for candidate in [
                *filter(None, [chosen]),
                *(c for s in (result.outcome.stages if result.outcome else ()) for c in s.candidates),
            ]:
                grade = result.grades.get(digest(candidate.code))
                entry: dict[str, Any] = {
                    "candidate": candidate,
                    "grade": grade,
                    "right": grade and metrics.passes(grade),
                    "paths": {},
                }
                designs.setdefault(candidate.code, entry)["paths"][candidate.path.partition("/")[2]] = None
            calls: dict[str, list[Any]] = {}
            for call in sorted(journal.calls(result.task), key=lambda call: call.path):
                if call.path.startswith(f"{result.repeat}/"):
                    calls.setdefault(call.prompt, []).append(call)
            shown = list(calls.values())[:MAX_CALLS_SHOWN]
            yield {
                "result": result,
                "score": score,
                "designs": list(designs.values()),
                "calls": shown,
                "hidden": len(calls) - len(shown),
            }
