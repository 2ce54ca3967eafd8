"""What a study found."""

import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import pandas as pd

from spikewright.analysis.drawing import CONTROL_NAMES
from spikewright.analysis.metrics import BALANCED
from spikewright.analysis.statistics import holm, leading, paired_test, summarize
from spikewright.models.checks import check_choice
from spikewright.simulations.study.pooling import disagreements, permutation_p, with_pooled
from spikewright.simulations.study.store import Store
from spikewright.simulations.study.table import tidy, write_csv

COSTS = ("seconds", "fit_seconds", "test_seconds", "synaptic_operations", "network_spikes")
ALPHA = 0.05
_NAMES = ["task", "configuration"]
_ON_SPLIT = ["sample_set", "seed", "fold", "train_count", "test_count", "test_pool"]
_SCORES = r"^(balanced_)?(accuracy|control_.*)$|^(measure|sensitivity|specificity|test_count)$"


class Results:
    """The stored cells of one or more studies.

    Attributes
    ----------
    table : pandas.DataFrame
        One row a cell, with the columns that docs/studies.md lists. A failed one has an ``error``.
    records : dict
        All that is stored of each cell, by the table's column ``cell``.
    axes : list of str
        The columns on which the configurations differ.
    missing : int
        The cells that have not been run.
    """

    def __init__(
        self,
        studies: Mapping[str, Sequence[Mapping[str, Any]]],
        read: Callable[[str], dict[str, Any] | None],
        folder: Path,
    ) -> None:
        self.names, self.folder = list(studies), folder
        self.records: dict[str, dict[str, Any]] = {}
        cells, self.missing = [], 0
        for name, entries in studies.items():
            earlier = set(self.records)
            for entry in (each for each in entries if each["cell"] not in earlier):
                if record := read(entry["cell"]):
                    self.records[entry["cell"]] = record
                    cells.append((name, entry["labels"], record))
                self.missing += record is None
        if not cells:
            raise ValueError(f"{folder} holds no finished cell yet")
        table, self.axes = tidy(cells)
        self.table = with_pooled(table, self.records)

    @classmethod
    def load(cls, folder: str | Path, study: str | None = None) -> Self:
        """Read the studies in a folder, or the one of that name."""
        store = Store(folder)
        studies = store.studies()
        if study is not None:
            check_choice("the study", study, studies)
            studies = {study: studies[study]}
        return cls(studies, store.record, store.folder)

    @property
    def failed(self) -> pd.DataFrame:
        """The rows of the cells that failed."""
        return self.table[self.table["error"] != ""]

    @functools.cached_property
    def finished(self) -> pd.DataFrame:
        """The other rows."""
        if len(self.failed) == len(self.table):
            raise ValueError(f"every cell failed, the first with {self.table['error'][0]}")
        return self.table.drop(self.failed.index)

    @functools.cached_property
    def summary(self) -> pd.DataFrame:
        """One row a task and configuration: means, and the accuracy's interval (`low`, `high`).

        Where the ``measure`` is balanced accuracy, each seed's is that of all its folds together,
        and its interval is ``balanced_low`` to ``balanced_high``.
        """
        labels = self.finished.drop_duplicates(_NAMES).set_index(_NAMES)[[*self.axes, "measure"]]
        cells = self.finished.drop(columns=self.axes)
        means = summarize(cells, _NAMES)
        if len(unequal := cells[cells["measure"] == BALANCED]):
            pooled = summarize(leading(unequal), _NAMES)
            means[["balanced_low", "balanced_high"]] = pooled[["low", "high"]]
            for name in means.filter(regex="^pooled_"):
                own = name.replace("pooled", "balanced")
                means[own] = means.pop(name).fillna(means[own])
            del means["effective_share"]
        return labels.join(means).reset_index()

    @functools.cached_property
    def by_group(self) -> pd.DataFrame:
        """Each left-out group's own scores, as means over the seeds; no rows if there is none."""
        keys = [*_NAMES, "left_out", "measure"]
        cells = self.finished.reindex(columns=self.finished.columns.union(keys, sort=False))
        scores = cells.filter(regex=_SCORES).columns.drop("measure")
        scores = scores.sort_values()
        return cells.groupby(keys, sort=False)[scores].mean().reset_index()

    def to_csv(self, path: str | Path) -> None:
        """Write the table."""
        write_csv(self.table, Path(path))

    def answer(self, cost: str = "seconds", tolerance: float = 0.01) -> pd.DataFrame:
        """Choose each task's best configuration, and its cheapest good one, on validation data.

        A good one is within `tolerance` of the best. Only those with the most splits can win. The
        rows are those of `summary`, with the ``choice``; each control's ``p_`` value; the controls
        that it ``beats``; and ``nested_accuracy``, the test accuracy if each split chooses for
        itself. Without validation data there are no rows. With unequal classes, choices and tests
        use balanced accuracy, and there is a ``balanced_nested_accuracy``.
        """
        check_choice("cost", cost, COSTS)
        if not 0 <= tolerance <= 1:
            raise ValueError(f"tolerance must be from 0 to 1; got {tolerance}")
        summary = self.summary.dropna(subset="validation_accuracy")
        rows = []
        for task, own in summary.groupby("task", sort=False):
            own = own[own["splits"] == own["splits"].max()].sort_values(cost, kind="stable")
            cells = self.finished[self.finished["task"] == task]
            cells = cells[cells["configuration"].isin(own["configuration"])]
            cells = cells.sort_values(cost, kind="stable")
            for choice, slack in (("best", 0), ("cheapest good", tolerance)):
                row = _first_good(own, slack, ["task"]).iloc[0]
                nested = _first_good(cells, slack, ["seed", "fold"])
                scores = {"nested_accuracy": nested["accuracy"].mean()}
                if row["measure"] == BALANCED:
                    together = with_pooled(nested.assign(configuration=""), self.records)
                    scores["balanced_nested_accuracy"] = together["pooled_accuracy"].mean()
                tests = self.against_controls(row["task"], row["configuration"])
                rows.append({"choice": choice, **row, **scores, **tests})
        return pd.DataFrame(rows, columns=None if rows else ["choice", *summary.columns])

    def compare(self, reference: str | None = None, cost: str = "seconds") -> pd.DataFrame:
        """Test each configuration against `reference`, on the splits that they share.

        By default that is each task's best (of equals, that of least `cost`), or without
        validation data its first. ``difference`` is the lead over it, in the task's measure.
        ``p_holm`` allows for the number of comparisons.
        """
        cells = self.finished[[*_NAMES, *_ON_SPLIT, "cell"]]
        if reference is None:
            chosen = pd.concat([self.answer(cost)[_NAMES], cells[_NAMES]]).drop_duplicates("task")
            references = cells.merge(chosen)
        else:
            check_choice("reference", reference, list(cells["configuration"].unique()))
            references = cells[cells["configuration"] == reference]
        references = references.rename(columns={"configuration": "reference", "cell": "other"})
        pairs = cells.merge(references[["task", "reference", "other", "seed", "fold"]])
        pairs = pairs[pairs["configuration"] != pairs["reference"]]
        ends = [
            (self.records[a], self.records[b], "model")
            for a, b in zip(pairs["cell"], pairs["other"], strict=True)
        ]
        by = [*_NAMES, "reference"]
        tests = paired_test(disagreements(pairs, ends, by), by).reset_index()
        return tests.assign(p_holm=tests.groupby("task")["p"].transform(holm))

    def report(
        self, folder: str | Path | None = None, cost: str = "seconds", tolerance: float = 0.01
    ) -> Path:
        """Write the report, by default into ``report`` in the study's folder; return its page."""
        from spikewright.simulations.study.report import write_report

        return write_report(self, Path(folder or self.folder / "report"), cost, tolerance)

    def against_controls(self, task: str, configuration: str) -> dict[str, Any]:
        """Return each control's ``p_`` value, and the controls that the configuration ``beats``.

        ``p_shuffled`` is that of the permutation test, if there were two or more ``permutations``.
        """
        cells = self.finished[(self.finished[_NAMES] == [task, configuration]).all(axis=1)]
        records = [self.records[key] for key in cells["cell"]]
        result: dict[str, Any] = {}
        beaten = []
        for name in CONTROL_NAMES:
            if all(name in each["correct"] for each in records):
                ends = [(each, each, name) for each in records]
                pairs = disagreements(cells[["task", *_ON_SPLIT]], ends, ["task"])
                test = paired_test(pairs, ["task"]).iloc[0]
                result[f"p_{name}"] = test["p"]
                beaten += [name] * bool(test["p"] < ALPHA and test["difference"] > 0)
        if (count := len(records[0].get("permutations", ()))) > 1:
            result |= {"p_shuffled": permutation_p(records), "permutations": count}
            beaten += ["shuffled"] * (result["p_shuffled"] < ALPHA)
        return result | {"beats": beaten}


def _first_good(rows: pd.DataFrame, slack: float, by: list[str]) -> pd.DataFrame:
    """Return each group's first row whose validation score is within `slack` of its best."""
    scores = leading(rows)["validation_accuracy"]
    best = scores.groupby([rows[each] for each in by]).transform("max")
    return rows[scores >= best - slack - 1e-9].drop_duplicates(by)
