"""What a study found."""

import base64
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import pandas as pd

from spikewright.analysis.drawing import CONTROL_NAMES
from spikewright.analysis.statistics import holm, paired_test, summarize
from spikewright.models.checks import check_choice
from spikewright.simulations.study.store import Store
from spikewright.simulations.study.table import tidy, write_csv

COSTS = ("seconds", "fit_seconds", "test_seconds", "synaptic_operations", "network_spikes")
ALPHA = 0.05
_NAMES = ["task", "configuration"]
_ON_SPLIT = ["sample_set", "seed", "fold", "train_count", "test_count", "test_pool"]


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
        self.table, self.axes = tidy(cells)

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
        """One row a task and configuration: means, and the accuracy's interval (`low`, `high`)."""
        labels = self.finished.drop_duplicates(_NAMES).set_index(_NAMES)[self.axes]
        means = summarize(self.finished.drop(columns=self.axes), _NAMES)
        return labels.join(means).reset_index()

    def to_csv(self, path: str | Path) -> None:
        """Write the table."""
        write_csv(self.table, Path(path))

    def answer(self, cost: str = "seconds", tolerance: float = 0.01) -> pd.DataFrame:
        """Choose each task's best configuration, and its cheapest good one, on validation data.

        A good one is within `tolerance` of the best. Only those with the most splits can win. The
        rows are those of `summary`, with the ``choice``; each control's ``p_`` value; the controls
        that it ``beats``; and ``nested_accuracy``, the test accuracy if each split chooses for
        itself. Without validation data there are no rows.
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
                nested = _first_good(cells, slack, ["seed", "fold"])["accuracy"].mean()
                mine = cells[cells["configuration"] == row["configuration"]]
                rows.append(
                    {
                        "choice": choice,
                        **row,
                        "nested_accuracy": nested,
                        **self._against_controls(mine),
                    }
                )
        return pd.DataFrame(rows, columns=None if rows else ["choice", *summary.columns])

    def compare(self, reference: str | None = None, cost: str = "seconds") -> pd.DataFrame:
        """Test each configuration against `reference`, on the splits that they share.

        By default that is each task's best (of equals, that of least `cost`), or without
        validation data its first. ``difference`` is the lead in test accuracy over it. ``p_holm``
        allows for the number of comparisons.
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
        ends = (
            (self._hits(a), self._hits(b))
            for a, b in zip(pairs["cell"], pairs["other"], strict=True)
        )
        tests = paired_test(
            _with_disagreements(pairs, list(ends)), [*_NAMES, "reference"]
        ).reset_index()
        return tests.assign(p_holm=tests.groupby("task")["p"].transform(holm))

    def report(
        self, folder: str | Path | None = None, cost: str = "seconds", tolerance: float = 0.01
    ) -> Path:
        """Write the report, by default into ``report`` in the study's folder; return its page."""
        from spikewright.simulations.study.report import write_report

        return write_report(self, Path(folder or self.folder / "report"), cost, tolerance)

    def _hits(self, cell: str, classifier: str = "model") -> int:
        """Return a bit for each test sample, set if it was classified right."""
        return int.from_bytes(base64.b64decode(self.records[cell]["correct"][classifier]))

    def _against_controls(self, cells: pd.DataFrame) -> dict[str, Any]:
        result, beaten = {}, []
        for name in CONTROL_NAMES:
            if f"control_{name}" in cells and cells[f"control_{name}"].notna().all():
                ends = [(self._hits(key), self._hits(key, name)) for key in cells["cell"]]
                test = paired_test(
                    _with_disagreements(cells[["task", *_ON_SPLIT]], ends), ["task"]
                ).iloc[0]
                result[f"p_{name}"] = test["p"]
                beaten += [name] * bool(test["p"] < ALPHA and test["difference"] > 0)
        return result | {"beats": beaten}


def _first_good(rows: pd.DataFrame, slack: float, by: list[str]) -> pd.DataFrame:
    """Return each group's first row whose validation accuracy is within `slack` of its best."""
    best = rows.groupby(by)["validation_accuracy"].transform("max")
    return rows[rows["validation_accuracy"] >= best - slack - 1e-9].drop_duplicates(by)


def _with_disagreements(rows: pd.DataFrame, hits: list[tuple[int, int]]) -> pd.DataFrame:
    return rows.assign(
        wins=[(a & ~b).bit_count() for a, b in hits], losses=[(b & ~a).bit_count() for a, b in hits]
    )
