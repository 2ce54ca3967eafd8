"""Scores and tests over the cells of a seed, from the right answers that each cell stores."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from spikewright.analysis.metrics import BALANCED, PLAIN, effective_samples, measured, monte_carlo_p
from spikewright.analysis.statistics import fold_scores

type Record = Mapping[str, Any]


def score_column(classifier: str) -> str:
    """Name the table's column for an entry of a record's ``correct``."""
    if classifier == "model":
        return "accuracy"
    return f"{'accuracy' if classifier.startswith('noise_') else 'control'}_{classifier}"


def with_pooled(table: pd.DataFrame, records: Mapping[str, Record]) -> pd.DataFrame:
    """Add the ``pooled_`` scores and ``effective_share`` of cells with unequal classes."""
    found: dict[int, dict[str, float]] = {}
    unequal = table[table["measure"] == BALANCED]
    for _, rows in unequal.groupby(["task", "configuration", "seed"]):
        own = [records[key] for key in rows["cell"]]
        counts, columns = _by_class(own), {}
        for name in own[0]["correct"]:
            if all(name in each["correct"] for each in own):
                hits = _by_class(own, [_bits(each, name) for each in own])
                columns[f"pooled_{score_column(name)}"] = fold_scores(hits, counts)
        if all("permutations" in each for each in own):
            shuffles = [fold_scores(*each) for each in _permutations(own)]
            columns["pooled_control_shuffled"] = np.mean(shuffles, axis=0)
        hits = _by_class(own, [_bits(each) for each in own]).sum(axis=0)
        share = effective_samples(hits, counts.sum(axis=0)) / counts.sum()
        found |= pd.DataFrame(columns, rows.index).assign(effective_share=share).to_dict("index")
    return table.assign(**pd.DataFrame.from_dict(found, orient="index"))


def disagreements(
    rows: pd.DataFrame, pairs: Sequence[tuple[Record, Record, str]], by: Sequence[str]
) -> pd.DataFrame:
    """Add what `paired_test` needs, for each row's model against the other record's classifier.

    With unequal classes, samples weigh inversely to their class's size. ``worth`` then gives the
    counts the variance of that weighted sum.
    """
    ends = [(_bits(first), _bits(second, name)) for first, second, name in pairs]
    only = [(a & ~b, b & ~a) for a, b in ends]
    sums = [[wins.sum(), losses.sum(), 1] for wins, losses in only]
    values = np.array(sums, float).reshape(-1, 3)
    for places in rows.groupby([*by, "seed"]).indices.values():
        own = [pairs[each][0] for each in places]
        if _measure(own[0]) == BALANCED:
            counts = _by_class(own)
            wins, losses = (_by_class(own, [only[each][end] for each in places]) for end in (0, 1))
            for column, each in enumerate((wins, losses)):
                values[places, column] = fold_scores(each, counts) * counts.sum(axis=1)
            weights = 1 / np.maximum(counts.sum(axis=0), 1) / np.count_nonzero(counts.any(axis=0))
            if (differing := (wins + losses).sum(axis=0)).any():
                values[places, 2] = differing @ weights / (differing @ weights**2) / counts.sum()
    return rows.assign(**dict(zip(("wins", "losses", "worth"), values.T, strict=True)))


def permutation_p(records: Sequence[Record]) -> float:
    """Compare one configuration's score, over all its seeds and folds, with each shuffle's."""
    measure, scores = _measure(records[0]), []
    for seed in {each["seed"] for each in records}:
        own = [each for each in records if each["seed"] == seed]
        hits = _by_class(own, diagonal=True)
        runs: list[Any] = [(hits, _by_class(own)), *_permutations(own)]
        scores.append([measured(measure, a.sum(axis=0), b.sum(axis=0)) for a, b in runs])
    observed, *null = np.mean(scores, axis=0)
    return float(monte_carlo_p(observed, np.array(null)))


def _measure(record: Record) -> str:
    return record["metrics"].get("measure", PLAIN)


def _bits(record: Record, classifier: str = "model") -> np.ndarray:
    """Tell for each test sample whether it was classified right."""
    packed = np.frombuffer(base64.b64decode(record["correct"][classifier]), np.uint8)
    return np.unpackbits(packed, count=record["metrics"]["test_count"]).view(bool)


def _by_class(
    records: Sequence[Record], bits: Sequence[np.ndarray] = (), diagonal: bool = False
) -> np.ndarray:
    """Count by record and class: the test samples, the `bits` in class order, or the hits."""
    classes = sorted({name for each in records for name in each["classes"]})
    result = np.zeros((len(records), len(classes)))
    for row, record in enumerate(records):
        columns, counts = (
            np.searchsorted(classes, record["classes"]),
            np.sum(record["confusion"], 1, int),
        )
        if bits:
            result[row] = np.bincount(np.repeat(columns, counts), bits[row], len(classes))
        else:
            result[row, columns] = np.diag(record["confusion"]) if diagonal else counts
    return result


def _permutations(records: Sequence[Record]) -> Iterator[np.ndarray]:
    """Yield each shuffle's hits and samples, by record and class."""
    yield from np.array([each["permutations"] for each in records]).transpose(1, 2, 0, 3)
