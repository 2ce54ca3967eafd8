"""The cells of a study."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from spikewright.analysis.metrics import PLAIN, measure_for
from spikewright.datasets import Dataset
from spikewright.datasets.splits import BY_GROUP, group_names
from spikewright.models.checks import check_choice
from spikewright.simulations.options import refuse_setting
from spikewright.simulations.study.cell import Job
from spikewright.simulations.study.description import describe, digest
from spikewright.simulations.study.grid import (
    Configuration,
    Label,
    check_size,
    known_settings,
    label,
)
from spikewright.simulations.study.protocol import Protocol
from spikewright.simulations.study.sources import Source
from spikewright.simulations.study.tuning import read_space, space_for

_STRUCTURE = (
    "backend",
    "dtype",
    "ann",
    "architecture",
    "neuron",
    "size",
    "encoder",
    "rule",
    "readout",
)
_DEPENDS = ("measure", "stratified_groups")
"""What the data decide about the protocol. Each is in a cell's key only where it applies."""


@dataclass(frozen=True)
class Cell:
    """A configuration with a seed and a fold. `key` changes with anything that could change it."""

    configuration: Configuration
    job: Job
    protocol: dict[str, Any]
    stem: str
    """The part of the key that all seeds and folds share."""
    key: str
    left_out: str | None = None
    """The group that is tested, if each is left out in turn."""

    @property
    def source(self) -> Source:
        return self.configuration.source

    @property
    def labels(self) -> dict[str, Label]:
        """The cell's place in the study."""
        place = self.configuration.labels | {"seed": self.job.seed, "fold": self.job.fold}
        return place if self.left_out is None else place | {"left_out": self.left_out}

    @property
    def identity(self) -> dict[str, Any]:
        """The part of the cell's record that says what was run."""
        configuration, job = self.configuration, self.job
        data = {"fingerprint": self.source.fingerprint, "drawn": self.source.is_task}
        splitting = [self.protocol[name] for name in ("folds", "test_size", "validation")]
        splitting += [self.protocol[name] for name in _DEPENDS if name in self.protocol]
        return {
            "cell": self.key,
            "configuration": self.stem,
            "task": digest(data, configuration.selection, splitting),
            "labels": configuration.labels,
            "seed": job.seed,
            "fold": job.fold,
            "settings": configuration.settings,
            "protocol": self.protocol,
            "data": data | configuration.selection,
        }

    def structure(self) -> list[str]:
        """Return a key that sorts together the cells that share their builds."""
        parts = (self.configuration.settings.get(name) for name in _STRUCTURE)
        return [str(part["class"] if isinstance(part, dict) else part) for part in parts]


def plan_cells(
    configurations: Sequence[Configuration], protocol: Protocol, seeds: Sequence[int]
) -> list[Cell]:
    """List every cell."""
    given = None if protocol.space is None else read_space(protocol.space)
    cells: list[Cell] = []
    tuned: set[str] = set()
    shared = describe(protocol)
    if not protocol.permutations:
        del shared["permutations"]
    survey = functools.cache(functools.partial(_survey, protocol))
    surveys = [survey(c.source, tuple(c.selection["classes"] or ())) for c in configurations]
    check_size(len(seeds) * sum(len(folds) for _, folds in surveys))
    for each, (decided, folds) in zip(configurations, surveys, strict=True):
        space = space_for(each.model, given, each.labels) if protocol.tune > 1 else {}
        tuned |= set(space)
        described = shared | {"space": describe(space)} | decided
        measure = decided.get("measure", PLAIN)
        stem = digest(each.key, described)
        cells += [
            Cell(
                each,
                Job(each.model, each.selection, protocol, space, seed, fold, measure),
                described,
                stem,
                digest(stem, seed, fold),
                group,
            )
            for seed in seeds
            for fold, group in enumerate(folds)
        ]
    for key in sorted(set(given or ()) - tuned):
        if any(key in each.labels for each in configurations):
            raise ValueError(f"{key} is set by the study, so it cannot also be in its space")
        refuse_setting(key, known_settings([each.model for each in configurations[:1000]]))
    return cells


def _survey(
    protocol: Protocol, source: Source, classes: tuple[str, ...]
) -> tuple[dict[str, Any], list[Any]]:
    """Return the `_DEPENDS` that apply to the data, and each fold's left-out group or None."""
    decided: dict[str, Any] = {}
    groups = None
    if isinstance(data := source.content, Dataset):  # a built-in task has equal classes
        data = replace(data, X=data.labels)  # so that no sample is copied
        data = data.select(classes) if classes else data
        if (measure := measure_for(data.labels)) != PLAIN:
            decided["measure"] = measure
        own_split = data.has_split and protocol.test_size is None
        holds_out = protocol.validation or not (protocol.folds or own_split)
        if (groups := data.groups) is not None and holds_out:
            decided["stratified_groups"] = True
        if protocol.folds:
            data.fold_rows(protocol.folds)  # refuses folds that these data cannot give
    if protocol.folds == BY_GROUP:
        return decided, group_names(groups).astype(str).tolist()
    return decided, [None] * int(protocol.folds or 1)


def select(cells: Sequence[Cell], only: Mapping[str, Any]) -> list[Cell]:
    """Keep the cells whose labels are among the values that `only` lists."""

    def text(value: Any) -> str:
        return "".join(str(label(value)).lower().split())

    for key, values in only.items():
        check_choice(
            "an axis to slice", key, list({name: None for each in cells for name in each.labels})
        )
        wanted = [text(each) for each in (values if isinstance(values, list | range) else [values])]
        present = list({text(each.labels.get(key)): None for each in cells})
        for value in wanted:
            check_choice(key, value, present)
        cells = [each for each in cells if text(each.labels.get(key)) in wanted]
    return list(cells)
