"""The `Study`."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import pandas as pd

from spikewright.simulations.study.execution import execute
from spikewright.simulations.study.grid import MAX_CELLS, configurations
from spikewright.simulations.study.plan import Cell, plan_cells, select
from spikewright.simulations.study.protocol import Protocol
from spikewright.simulations.study.reading import read_study
from spikewright.simulations.study.results import Results
from spikewright.simulations.study.store import Store, file_name
from spikewright.simulations.study.table import label_table

_OWN_KEYS = ("name", "seeds", "cases", *(each.name for each in dataclasses.fields(Protocol)))


class Study:
    """A grid of classifiers, each scored on the same splits of the same data.

    Creating a study reads its data and checks its keys; nothing runs before `run`.

    Parameters
    ----------
    name : str
        Names the study's files, and its default folder.
    seeds : int or sequence of int
        Each fixes a split, the weights and noise, and a built-in task's samples.
    cases : sequence of dict
        Variants, each with a ``name`` and settings that replace the grid's.
    folds : int or "groups", optional
        Cross-validate over all samples, stratified, with groups kept together; or leave out each
        group in turn.
    test_size : float or int, optional
        Hold this much out instead. By default the data's own test set, or else a tenth.
    validation : float, int or "groups"
        The fraction of the training data that is held out for tuning and for choosing the best; or
        inner folds, after which the best candidate is fitted on all of it.
    tune : int
        The candidates that each cell fits. The first is always the untuned one.
    space : dict, optional
        For each setting to tune, a list of values or ``{"low": ..., "high": ..., "log": ...}``.
        By default learning rates, time constants and the target rate.
    controls : bool
        Whether to fit each cell's three controls.
    noise : sequence of float
        Levels of `spikewright.datasets.add_noise` at which the test data are also scored.
    permutations : int
        How often each cell is repeated with shuffled labels: once for a control, and 99 times or
        more for a permutation test.
    **grid
        ``data``, ``classes``, ``samples``, ``train_samples``, ``test_samples``, ``preset`` and any
        setting of `SpikingClassifier`, nested ones too. A list is an axis, and a dict is one whose
        values have names. Values are objects, or text as on the command line. ``read`` is a dict of
        arguments of `load`, whose values are no axes.

    Examples
    --------
    >>> study = Study(data="markov", neuron=["lif", "perceptron"], neuron__tau=["4ms", "8ms"])
    >>> study.cells()[["neuron", "neuron__tau"]].fillna("").to_numpy().tolist()
    [['lif', '4ms'], ['lif', '8ms'], ['perceptron', '']]
    """

    def __init__(
        self,
        name: str = "study",
        *,
        seeds: int | Iterable[int] = 42,
        cases: Sequence[Mapping[str, Any]] = (),
        folds: int | str | None = None,
        test_size: float | int | None = None,
        validation: float | str = 0.1,
        tune: int = 1,
        space: Mapping[str, Any] | None = None,
        controls: bool = True,
        noise: float | Iterable[float] = (),
        permutations: int = 0,
        **grid: Any,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"a study's name must be text; got {name!r}")
        if not isinstance(cases, list | tuple):
            raise ValueError("cases must be a list of tables; in TOML, head each with [[cases]]")
        self.name, seeds = name, _seeds(seeds)
        levels: Any = tuple(noise) if isinstance(noise, Iterable) else (noise,)
        protocol = Protocol(
            folds, test_size, validation, tune, space, controls, levels, permutations
        )
        least = 1 if folds is None or isinstance(folds, str) else folds
        found = configurations(grid, cases, _OWN_KEYS, len(seeds) * least)
        self._cells = plan_cells(found, protocol, seeds)

    @classmethod
    def load(cls, source: str | Path, **changes: Any) -> Self:
        """Read a TOML file, or a built-in study by name. `changes` replace its settings."""
        return cls(**read_study(source, changes))

    def csv_path(self, folder: str | Path | None = None) -> Path:
        """Return the file to which `run` writes the table."""
        return self._store(folder).folder / f"{file_name(self.name)}.results.csv"

    def cells(
        self, folder: str | Path | None = None, only: Mapping[str, Any] | None = None
    ) -> pd.DataFrame:
        """List the cells, and whether `folder` has each already. Nothing is run or written."""
        store, cells = self._store(folder), select(self._cells, only or {})
        table = label_table([each.labels for each in cells])
        return table.assign(stored=[store.result(each.key) is not None for each in cells])

    def run(
        self,
        folder: str | Path | None = None,
        *,
        n_jobs: int = -1,
        scheduler: Any = None,
        only: Mapping[str, Any] | None = None,
        verbose: bool | None = None,
    ) -> Results:
        """Run the cells that `folder` lacks, and return the results, which are also in a CSV file.

        The folder is ``studies/NAME`` by default. `n_jobs` is the number of worker processes, by
        default one a core. `scheduler` is a Dask scheduler's address or a ``Client``, to use
        instead. `only` runs a slice, such as ``{"size": [16, 32]}``; slices add up in the folder.
        A cell that fails is recorded, and tried again by the next run.
        """
        if not isinstance(n_jobs, Integral) or n_jobs == 0:
            raise ValueError(f"n_jobs must be a number of workers, or -1 for all; got {n_jobs!r}")
        store, wanted = self._store(folder), select(self._cells, only or {})
        entries = [_entry(each) for each in self._cells]
        store.write_study(self.name, entries)
        known = {each.key: store.result(each.key) for each in self._cells}
        if missing := {each.key: each for each in wanted if not known[each.key]}:
            execute(list(missing.values()), store, n_jobs, scheduler, verbose)
        results = Results(
            {self.name: entries}, lambda key: known[key] or store.record(key), store.folder
        )
        results.to_csv(self.csv_path(folder))
        return results

    def _store(self, folder: str | Path | None) -> Store:
        return Store(folder or Path("studies") / file_name(self.name))


def _entry(cell: Cell) -> dict[str, Any]:
    return {"cell": cell.key, "labels": cell.labels}


def _seeds(seeds: Any) -> list[int]:
    if isinstance(seeds, range) and len(seeds) > MAX_CELLS:
        raise ValueError(f"the study has more seeds than the limit of {MAX_CELLS:,} cells")
    listed = list(seeds) if isinstance(seeds, Iterable) else [seeds]
    valid = all(isinstance(each, Integral) and 0 <= int(each) < 2**32 for each in listed)
    if not (listed and valid and len(set(listed)) == len(listed)):
        raise ValueError(f"seeds must be distinct whole numbers from 0 to 2^32 - 1; got {seeds!r}")
    return [int(each) for each in listed]
