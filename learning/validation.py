"""The training samples that are set aside to pick the best epoch."""

from typing import Any

import numpy as np

FEWEST_GROUPS = 5
"""With fewer, a whole group is too much of the training data to give up."""


def check_groups(groups: Any, samples: int) -> np.ndarray | None:
    """Return `groups` as an array with an entry for each sample, or None."""
    if groups is not None and np.shape(groups) != (samples,):
        raise ValueError(f"X has {samples} samples, but groups has shape {np.shape(groups)}")
    return None if groups is None else np.asarray(groups)


def set_aside(
    labels: np.ndarray, groups: np.ndarray | None, fraction: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to validate on, and those to train on, each in random order.

    Groups are set aside whole, but never the last one that has a class.
    """
    order, wanted = rng.permutation(len(labels)), int(fraction * len(labels))
    if groups is None or len(np.unique(groups)) < FEWEST_GROUPS:
        return order[:wanted], order[wanted:]
    members, classes = (np.unique(each, return_inverse=True)[1] for each in (groups, labels))
    table = np.zeros((members.max() + 1, classes.max() + 1), int)
    np.add.at(table, (members, classes), 1)
    aside, left = np.zeros(len(table), bool), table.sum(axis=0)
    for group in rng.permutation(len(table)):
        if len(labels) - left.sum() < wanted and np.all(left > table[group]):
            aside[group], left = True, left - table[group]
    return order[aside[members[order]]], order[~aside[members[order]]]
