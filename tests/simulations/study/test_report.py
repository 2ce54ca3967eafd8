"""Stored results, the choice among them, and the report."""

import base64
import csv
import json
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

from spikewright.simulations import Results
from spikewright.simulations.study.gallery import plots_for

STORED = Path(__file__).with_name("study-v1")
NAMES = ["<b>", "=1+1", r"a_b $x$ \oops{%", "_[x] $\\bad$"]


def made_up(cells, folder=Path()):
    """Build results from (labels, seed, validation accuracy, right answers of 200, seconds)."""
    template = next(iter(Results.load(STORED).records.values()))
    records, entries = {}, []
    for number, (labels, seed, validation, right, seconds) in enumerate(cells):
        key, counts = str(number), {"model": right, "input": right, "count": 100, "untrained": 120}
        metrics = {f"control_{name}": count / 200 for name, count in counts.items()}
        metrics |= {"accuracy": right / 200, "validation_accuracy": validation, "seconds": seconds}
        records[key] = template | {
            "cell": key,
            "configuration": str(labels),
            "seed": seed,
            "metrics": template["metrics"] | metrics | {"test_count": 200, "test_pool": 2000},
            "correct": {
                name: base64.b64encode(np.packbits(np.arange(200) < count)).decode()
                for name, count in counts.items()
            },
        }
        entries.append(
            {"cell": key, "labels": {"data": "<i>d $x$", **labels, "seed": seed, "fold": 0}}
        )
    return Results({"<script>": entries}, records.get, folder)


def test_a_study_stored_in_format_1_opens_whole():
    results = Results.load(STORED)
    with (STORED / "v1.results.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert set(rows[0]) <= set(results.table)
    for column in ("accuracy", "control_untrained", "lzc", "synaptic_operations", "fit_seconds"):
        assert results.table[column].tolist() == [float(row[column]) for row in rows]
    assert len(results.compare()) == 1


def test_a_later_format_and_a_wrong_folder_are_refused(tmp_path):
    with pytest.raises(ValueError, match="holds no study"):
        Results.load(tmp_path)
    path = next(shutil.copytree(STORED, tmp_path / "s").glob("cells/*.json"))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 2}))
    with pytest.raises(ValueError, match="format version 2"):
        Results.load(tmp_path / "s")


def test_the_choice_rests_on_validation_data_and_whole_configurations():
    kinds = {"best": (0.95, 180, 9), "cheap": (0.945, 170, 2), "lucky": (0.9, 199, 1)}
    cells = [({"rule": name}, seed, *kind) for name, kind in kinds.items() for seed in range(3)]
    results = made_up([*cells, ({"rule": "partial"}, 0, 1.0, 200, 1)])
    answer = results.answer()
    assert answer["configuration"].tolist() == ["best", "cheap"]
    assert answer["accuracy"].tolist() == pytest.approx([0.9, 0.85])
    assert answer["beats"].tolist() == [["count", "untrained"]] * 2
    assert results.answer(tolerance=0.06)["configuration"].tolist() == ["best", "lucky"]
    tests = results.compare().set_index("configuration")
    assert tests["difference"].to_dict() == pytest.approx(
        {"cheap": -0.05, "lucky": 0.095, "partial": 0.1}
    )
    assert tests.loc["partial", "p"] == pytest.approx(2 * 0.5**20)


def test_the_nested_accuracy_lets_each_split_choose():
    rows = [("a", 0, 0.9, 100), ("a", 1, 0.6, 200), ("b", 0, 0.5, 180), ("b", 1, 0.7, 120)]
    best = made_up([({"rule": name}, *rest, 1) for name, *rest in rows]).answer().iloc[0]
    assert (best["configuration"], best["accuracy"], best["nested_accuracy"]) == ("a", 0.75, 0.55)


def test_without_validation_data_nothing_is_chosen(tmp_path):
    results = made_up([({}, 0, None, 150, 1)], tmp_path)
    assert results.answer().empty
    assert "No configuration is chosen" in results.report().read_text()


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    cells = [
        (
            {"neuron": name, "rule": rule, "size": size},
            seed,
            0.9,
            150 + size + seed,
            size + len(name),
        )
        for name in NAMES
        for rule in NAMES[1:3]
        for size in (8, 16)
        for seed in range(2)
    ]
    results = made_up(cells, tmp_path_factory.mktemp("a folder"))
    return results, results.report()


def test_the_page_is_self_contained_and_names_stay_text(odd):
    tags, texts, page = [], [], odd[1]
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(page.read_text())
    assert not {"b", "i", "script", "link"} & {tag for tag, _ in tags}
    assert all(any(name in text for text in texts) for name in NAMES)
    sources = [each["src"] for _, each in tags if "src" in each]
    assert len(sources) == 10
    assert all(source.startswith("data:image/png") for source in sources)
    assert all((page.parent / each["href"]).stat().st_size for tag, each in tags if tag == "a")


def test_names_stay_text_in_the_csv_files(odd, tmp_path):
    odd[0].to_csv(tmp_path / "all.csv")
    for path in (tmp_path / "all.csv", odd[1].with_name("summary.csv")):
        with path.open() as file:
            fields = {field for row in csv.reader(file) for field in row}
        assert {"<b>", "'=1+1", NAMES[2]} <= fields
        assert not any(field.startswith("=") for field in fields)


def test_names_stay_text_in_latex(odd, tmp_path):
    table = odd[1].with_name("table.tex").read_text()
    assert r"a\_b \$x\$ \textbackslash{}oops\{\%" in table
    assert not re.search(r"[<>]|(?<!\\)[$_]", table)
    if shutil.which("pdflatex"):
        preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        (tmp_path / "a.tex").write_text(f"{preamble}\n{table}\n\\end{{document}}")
        subprocess.run(
            ["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, check=True, capture_output=True
        )


def test_names_stay_text_in_the_figures(odd):
    results, drawn = odd[0], set()
    featured = results.table["configuration"][0]
    for plot in plots_for(results.table, results.axes, "seconds", featured, results.records):
        ax = plot.draw(ax=Figure().subplots())
        assert ax.get_xlabel()
        for text in ax.figure.findobj(Text):
            shown, is_math = text._preprocess_math(text.get_text())
            drawn |= set() if is_math else {shown}
    assert set(NAMES) <= drawn
