"""The commands ``study`` and ``report``."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from spikewright.simulations.cli.common import AsJson, show, text
from spikewright.simulations.study import BUILT_IN

_LISTED = 5

Cost = Annotated[
    str,
    Option(
        help="The cost: seconds, fit_seconds, test_seconds, synaptic_operations or network_spikes."
    ),
]
Tolerance = Annotated[
    float, Option(min=0, max=1, help="How far below the best validation accuracy is still good.")
]


def study(
    source: Annotated[
        str,
        Argument(
            metavar="STUDY",
            help=f"A TOML file, or a built-in study: {', '.join(BUILT_IN)}.",
        ),
    ],
    out: Annotated[Path | None, Option(help="The study's folder; by default studies/NAME.")] = None,
    data: Annotated[
        list[str] | None, Option(help="A task or path, in place of the study's. Repeatable.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        Option(
            "--set",
            help="Replace a setting or an axis, such as size=16,32 or size=(256,10). Repeatable.",
        ),
    ] = None,
    only: Annotated[
        list[str] | None, Option(help="Run a slice, such as rule=stdp,bal. Repeatable.")
    ] = None,
    seeds: str | None = text("Such as 42,43, in place of the study's."),
    name: str | None = text("In place of the study's, to keep a variant apart."),
    backend: str | None = text("In place of the study's."),
    jobs: Annotated[int, Option(help="Worker processes; -1 uses all cores.")] = -1,
    scheduler: str | None = text("The address of a Dask scheduler, to run the cells there."),
    dry_run: Annotated[bool, Option("--dry-run", help="List the cells, and run nothing.")] = False,
    as_json: AsJson = False,
) -> None:
    """Run a grid of classifiers, or resume it. The exit status is 1 if a cell fails."""
    from spikewright.simulations.study.definition import Study
    from spikewright.simulations.study.reading import read_assignments

    extra = [f"{key}={value}" for key, value in (("seeds", seeds), ("backend", backend)) if value]
    changes = read_assignments([*(assignments or []), *extra])
    changes |= {key: value for key, value in (("data", data), ("name", name)) if value}
    planned, part = Study.load(source, **changes), read_assignments(only or [])
    if dry_run:
        cells = planned.cells(out, part)
        show(
            {"cells": _rows(cells)},
            as_json,
            [cells.columns, *cells.astype(object).fillna("-").to_numpy()],
        )
        return
    try:
        results = planned.run(out, n_jobs=jobs, scheduler=scheduler, only=part)
    except KeyboardInterrupt:
        print(
            "spikewright: interrupted. Finished cells are stored; run again to resume",
            file=sys.stderr,
        )
        raise Exit(130) from None
    _show_answer(results, "seconds", 0.01, as_json, {"csv": str(planned.csv_path(out))})
    if len(results.failed):
        raise Exit(1)


def report(
    folder: Annotated[Path, Argument(help="The folder that a study wrote to.")],
    out: Annotated[
        Path | None, Option(help="The report's folder; by default FOLDER/report.")
    ] = None,
    name: str | None = text("One study's name; by default all in the folder, together."),
    cost: Cost = "seconds",
    tolerance: Tolerance = 0.01,
    as_json: AsJson = False,
) -> None:
    """Write a study's report: one HTML page, with PDF and PNG figures and a LaTeX table."""
    from spikewright.simulations.study.results import Results

    results = Results.load(folder, name)
    _show_answer(
        results, cost, tolerance, as_json, {"report": str(results.report(out, cost, tolerance))}
    )


def _show_answer(
    results: Any, cost: str, tolerance: float, as_json: bool, files: dict[str, str]
) -> None:
    failed = len(results.failed)
    counts = {"finished": len(results.table) - failed, "failed": failed, "not_run": results.missing}
    answer, groups, rows = [], [], []
    if counts["finished"]:
        chosen = results.answer(cost, tolerance)
        answer, groups, rows = _rows(chosen), _rows(results.by_group), _answer_rows(results, chosen)
    rows.append(
        ("cells", ", ".join(f"{n} {state.replace('_', ' ')}" for state, n in counts.items()))
    )
    show({"answer": answer, "groups": groups, **counts, **files}, as_json, [*rows, *files.items()])


def _answer_rows(results: Any, chosen: Any) -> list[tuple[str, str]]:
    """Describe each choice; without validation data, the first few configurations."""
    from spikewright.analysis.statistics import leading
    from spikewright.simulations.study.wording import (
        accuracy_text,
        controls_text,
        groups_text,
        measure_name,
    )

    shown = _rows(leading(chosen)) or [
        row | results.against_controls(row["task"], row["configuration"])
        for row in _rows(leading(results.summary).groupby("task", sort=False).head(_LISTED))
    ]
    groups, rows = leading(results.by_group), []
    for row in shown:
        score = f"{measure_name(row)} {accuracy_text(row)}"
        title = ": ".join(row[key] for key in ("task", "choice") if key in row)
        rows.append((title, f"{row['configuration']}: {score}, {row['seconds']:.2g} s"))
        rows.append(("", controls_text(row)))
        own = groups[groups["task"] == row["task"]]
        own = own[own["configuration"] == row["configuration"]]
        if len(own):
            rows.append(("", groups_text(_rows(own))))
    return rows


def _rows(table: Any) -> list[dict[str, Any]]:
    return json.loads(table.to_json(orient="records"))
