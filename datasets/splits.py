"""Which samples train and which test. Splits are stratified, and keep each group on one side."""

import warnings
from math import ceil
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

type Rows = tuple[np.ndarray, np.ndarray]

BY_GROUP = "groups"
"""The value of ``folds`` that leaves out each group in turn."""
_TOLERANCE = 0.1
"""Groups are exchanged until each class has its due share of the test set, to within this part."""


def hold_out(labels: np.ndarray, groups: np.ndarray | None, size: float, random_state: Any) -> Rows:
    """Return training and test rows; `size` is a fraction or number of samples, or of groups.

    The test set grows if it has no room for every class. A class with one sample, or within one
    group, is trained on and not tested.
    """
    from sklearn.model_selection import train_test_split  # slow to import

    total = len(labels if groups is None else np.unique(groups))
    if groups is not None and total < 2:
        raise ValueError(
            f"all samples are of the group {groups[0]}, and a split keeps each group on one side"
        )
    whole = isinstance(size, Integral)
    if not (isinstance(size, Real) and 0 < size < (total if whole else 1)):
        kind = "samples" if groups is None else "groups"
        raise ValueError(
            f"test_size must be a fraction, or a number below the {total} {kind}; got {size}"
        )
    count = int(size) if whole else min(ceil(size * total), total - 1)
    if groups is not None:
        return _hold_out_groups(labels, groups, count, check_random_state(random_state))
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    rows, classes = np.flatnonzero(counts[codes] > 1), int(np.sum(counts > 1))
    if classes < min(2, len(counts)):
        raise ValueError("a split needs two classes with two or more samples each")
    count = min(max(count, classes), len(rows) - classes)
    train, test = train_test_split(
        rows, test_size=count, stratify=labels[rows], random_state=random_state
    )
    return np.concatenate([train, np.flatnonzero(counts[codes] == 1)]), test


def _hold_out_groups(
    labels: np.ndarray, groups: np.ndarray, count: int, rng: np.random.RandomState
) -> Rows:
    classes, members, table = _crossed(labels, groups)
    chosen, order = np.arange(len(table)) < count, rng.permutation(len(table))
    chosen[order] = _stratified(table[order], chosen)  # in that order, ties fall at random
    untrained, untested = (~table[side].any(axis=0) for side in (~chosen, chosen))
    if untrained.any() or np.sum(~untested) < min(2, len(classes)):
        rare = np.argmin(np.where(untrained | untested, np.count_nonzero(table, axis=0), np.inf))
        raise ValueError(
            f"cannot split {len(table)} groups so that the classes are both trained and tested: "
            f"the class {classes[rare]} is in {np.count_nonzero(table[:, rare])} of them. Leave "
            "it out, or add groups that have it"
        )
    return np.flatnonzero(~chosen[members]), np.flatnonzero(chosen[members])


def _stratified(table: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Exchange test groups while that helps; change their number only to give a side a class."""
    totals = table.sum(axis=0)

    def cost(tested: np.ndarray) -> np.ndarray:
        """Whole numbers count classes that a side lacks, and the fraction is the mismatch."""
        due = totals * tested.sum(axis=-1, keepdims=True) / totals.sum()
        excess = np.maximum(np.abs(tested - due) - np.maximum(_TOLERANCE * due, 1), 0)
        mismatch = np.mean(excess / (due + 1), axis=-1)
        lacking = (len(totals) + 1) * (tested == totals).sum(axis=-1) + (tested == 0).sum(axis=-1)
        return lacking + mismatch / (1 + mismatch)

    def move(state: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        costs = cost(state @ table + np.where(state, -1, 1)[:, None] * table)
        return state ^ (np.arange(len(state)) == np.argmin(np.where(allowed, costs, np.inf)))

    while now := cost(chosen @ table):
        more, fewer = move(chosen, ~chosen), move(chosen, chosen)
        exchanges = [move(more, chosen), move(fewer, ~chosen)]
        resized = [fewer] * bool(fewer.any()) + [more] * bool(2 * more.sum() <= len(more))
        better = [each for each in exchanges if cost(each @ table) < now - 1e-9] or [
            each for each in resized if cost(each @ table) < np.floor(now)
        ]
        if not better:
            break
        chosen = min(better, key=lambda each: float(cost(each @ table)))
    return chosen


def fold_rows(
    labels: np.ndarray, groups: np.ndarray | None, folds: int | str, random_state: Any
) -> list[Rows]:
    """Return each fold's training and test rows. With `BY_GROUP`, groups come in sorted order."""
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    check_folds(folds)
    if folds == BY_GROUP:
        tests = (groups == name for name in group_names(groups))
        return [(np.flatnonzero(~each), np.flatnonzero(each)) for each in tests]
    if groups is not None and int(folds) > (count := len(group_names(groups))):
        raise ValueError(
            f"{folds} folds need as many groups, and there are {count}; use fewer folds, or "
            f"{BY_GROUP!r} to leave out each group in turn"
        )
    if int(folds) > (most := np.unique(labels, return_counts=True)[1].max()):
        raise ValueError(f"{folds} folds are more than the {most} samples of the largest class")
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    with warnings.catch_warnings():
        # Scores are pooled over the folds, so a rare class need not be in each.
        warnings.filterwarnings("ignore", "The least populated class")
        found = list(
            kind(folds, shuffle=True, random_state=random_state).split(labels, labels, groups)
        )
    if not all(len(test) for _, test in found):
        raise ValueError(f"the groups do not fill {folds} folds; use fewer")
    return found


def check_folds(folds: Any) -> None:
    """Refuse what is neither a number of folds nor `BY_GROUP`."""
    if folds != BY_GROUP and not (isinstance(folds, Integral) and int(folds) > 1):
        raise ValueError(f"folds must be a whole number from 2, or {BY_GROUP!r}; got {folds!r}")


def check_trained(labels: np.ndarray, groups: np.ndarray | None, folds: list[Rows]) -> None:
    """Refuse folds that would test a class which they cannot have learned."""
    for train, test in folds:
        if (unseen := np.setdiff1d(labels[test], labels[train])).size:
            own: Any = [] if groups is None else np.unique(groups[labels == unseen[0]]).astype(str)
            where = f"is only in group {', '.join(own)}" if len(own) else "has one sample"
            raise ValueError(
                f"the class {unseen[0]} {where}, so a fold would test it without training on it; "
                "choose the classes to keep"
            )


def group_names(groups: np.ndarray | None) -> np.ndarray:
    """Return the groups that can be left out in turn."""
    names = np.unique([] if groups is None else groups)
    if len(names) < 2:
        raise ValueError(
            f"leaving groups out needs two or more, and these data have {len(names) or 'none'}"
        )
    return names


def shuffled(labels: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """Permute labels within each group. Groups of a single class exchange it among themselves."""
    if groups is None:
        return rng.permutation(labels)
    classes, members, table = _crossed(labels, groups)
    result = np.empty_like(labels)
    result[np.argsort(members, kind="stable")] = labels[
        np.lexsort((rng.random(len(labels)), members))
    ]
    pure, own = np.count_nonzero(table, axis=1) == 1, table.argmax(axis=1)
    own[pure] = rng.permutation(own[pure])
    return np.where(pure[members], classes[own[members]], result)


def _crossed(labels: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the classes, each sample's group number, and the counts by group and class."""
    classes, codes = np.unique(labels, return_inverse=True)
    names, members = np.unique(groups, return_inverse=True)
    table = np.zeros((len(names), len(classes)), np.int64)
    np.add.at(table, (members, codes), 1)
    return classes, members, table
