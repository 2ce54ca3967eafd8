"""The report: one HTML page, with figures and tables as files beside it."""

import base64
from collections import Counter
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from spikewright.analysis.drawing import CONTROL_NAMES
from spikewright.analysis.metrics import BALANCED
from spikewright.analysis.statistics import leading, ranked
from spikewright.analysis.study_figures import TITLES
from spikewright.simulations.study import wording
from spikewright.simulations.study.gallery import plots_for
from spikewright.simulations.study.results import ALPHA, Results
from spikewright.simulations.study.store import file_name, write_whole
from spikewright.simulations.study.table import write_csv

MAX_TASKS_DRAWN, PAGE_ROWS, LATEX_ROWS = 12, 250, 36
_LATEX = str.maketrans(
    {each: f"\\{each}" for each in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"[": "{[}", "*": "{*}"}  # after a line break, these would be its options
)


def write_report(results: Results, folder: Path, cost: str, tolerance: float) -> Path:
    """Write ``report.html``, ``table.tex``, ``summary.csv`` and ``figures/``; return the page."""
    answer, groups = leading(results.answer(cost, tolerance)), leading(results.by_group)
    tests = results.compare(cost=cost)[
        ["task", "configuration", "reference", "difference", "p_holm"]
    ]
    summary = results.summary.merge(tests, how="left")
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    tasks = []
    for number, (task, own) in enumerate(leading(summary).groupby("task", sort=False)):
        order = ranked(own, cost)
        chosen = answer[answer["task"] == task].to_dict("records")
        featured = chosen[0]["configuration"] if chosen else order["configuration"].iloc[0]
        figures = (
            _figures(results, str(task), featured, cost, folder) if number < MAX_TASKS_DRAWN else []
        )
        rows = order[:PAGE_ROWS].to_dict("records")
        tasks.append(
            {
                "name": task,
                "answer": chosen,
                "featured": featured,
                "rows": rows,
                "count": len(own),
                "measure": wording.measure_name(rows[0]),
                "groups": groups[groups["task"] == task][:PAGE_ROWS].to_dict("records"),
                "figures": figures,
            }
        )
    versions = {
        (name, version)
        for each in results.records.values()
        for name, version in each.get("versions", {}).items()
    }
    context = {
        "results": results,
        "tasks": tasks,
        "controls": {
            key: name for key, name in CONTROL_NAMES.items() if f"control_{key}" in summary
        },
        "cost": cost,
        "cost_title": TITLES[cost],
        "tolerance": tolerance,
        "alpha": ALPHA,
        "failures": Counter(results.failed["error"]).most_common(20),
        "unequal": (summary["measure"] == BALANCED).any(),
        "converted": "ann_accuracy" in summary,
        "silent": int((results.finished["silent_layers"] != "").sum()),
        "versions": sorted(versions),
        "wording": wording,
        "latex_rows": LATEX_ROWS,
        "max_tasks": MAX_TASKS_DRAWN,
    }
    write_csv(summary, folder / "summary.csv")
    if len(groups):
        write_csv(results.by_group, folder / "groups.csv")
    for name in ("table.tex", "report.html"):
        write_whole(folder / name, _templates().get_template(name).render(context))
    return folder / "report.html"


def _figures(
    results: Results, task: str, featured: str, cost: str, folder: Path
) -> list[dict[str, str]]:
    cells, figures = results.finished[results.finished["task"] == task], []
    for plot in plots_for(cells, results.axes, cost, featured, results.records):
        name, files = f"figures/{file_name(task)}-{file_name(plot.name)}", plot.render(task)
        for kind, content in files.items():
            write_whole(folder / f"{name}.{kind}", content)
        figures.append(
            {"name": name, "caption": plot.caption, "png": base64.b64encode(files["png"]).decode()}
        )
    return figures


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )

    def number(value: Any, form: str, scale: float = 1) -> str:
        return "" if pd.isna(value) else format(scale * value, form)

    environment.filters |= {
        "latex": lambda text: " ".join(str(text).split()).translate(_LATEX),
        "percent": lambda value, form=".1f": number(value, form, 100),
        "number": number,
        "amount": lambda value: number(value, ",.0f" if value >= 100 else "#.3g"),
    }
    return environment
