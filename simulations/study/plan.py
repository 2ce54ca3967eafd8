"""The cells of a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from spikewright.models.checks import check_choice
from spikewright.simulations.options import refuse_setting
from spikewright.simulations.study.cell import Job
from spikewright.simulations.study.description import describe, digest
from spikewright.simulations.study.grid import Configuration, Label, known_settings, label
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


@dataclass(frozen=True)
class Cell:
    """A configuration with a seed and a fold. `key` changes with anything that could change it."""

    configuration: Configuration
    job: Job
    protocol: dict[str, Any]
    stem: str
    """The part of the key that all seeds and folds share."""
    key: str

    @property
    def source(self) -> Source:
        return self.configuration.source

    @property
    def labels(self) -> dict[str, Label]:
        """The cell's place in the study."""
        return self.configuration.labels | {"seed": self.job.seed, "fold": self.job.fold}

    @property
    def identity(self) -> dict[str, Any]:
        """The part of the cell's record that says what was run."""
        configuration, job = self.configuration, self.job
        data = {"fingerprint": self.source.fingerprint, "drawn": self.source.is_task}
        splitting = [self.protocol[name] for name in ("folds", "test_size", "validation")]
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
    for each in configurations:
        space = space_for(each.model, given, each.labels) if protocol.tune > 1 else {}
        tuned |= set(space)
        described = shared | {"space": describe(space)}
        stem = digest(each.key, described)
        cells += [
            Cell(
                each,
                Job(each.model, each.selection, protocol, space, seed, fold),
                described,
                stem,
                digest(stem, seed, fold),
            )
            for seed in seeds
            for fold in range(protocol.folds or 1)
        ]
    for key in sorted(set(given or ()) - tuned):
        if any(key in each.labels for each in configurations):
            raise ValueError(f"{key} is set by the study, so it cannot also be in its space")
        refuse_setting(key, known_settings([each.model for each in configurations[:1000]]))
    return cells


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
