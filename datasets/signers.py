"""Who is shown in a photograph, inferred from the camera's numbering."""

import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

_IN_ORDER = 0.75  # the least share of photographs that show the class after the previous one's
_BREAK = 10  # rounds through the classes that fit into a gap between two sittings
_SHORT = 0.2  # the largest share of the files in a sitting that stays whole


def signer_groups(names: Sequence[str], labels: Any) -> np.ndarray:
    """Infer a group for each file, where one person after another showed the classes in order.

    Files are ordered by the last number in their names. A new group starts where the class falls
    back by more than half the number of classes, or from the last to the first. Retakes, swapped
    neighbours and small gaps in the numbers start none: joining two people is safer than cutting
    one. For that reason, too, a short sitting (up to a fifth of the files, set apart by a long gap)
    is one group: it may be one person's trial, as the first 211 ASL digits appear to be.
    Elsewhere, someone who signs twice is not recognised.

    Examples
    --------
    >>> signer_groups([f"IMG_{n}.JPG" for n in (7, 8, 9, 11, 12, 13)], [0, 1, 2, 0, 1, 2])
    array([0, 0, 0, 1, 1, 1])
    """
    classes, ranks = np.unique(labels, return_inverse=True)
    if ranks.shape != (len(names),) or len(classes) < 2:
        raise ValueError("inferring signers needs a label for each file, and two classes or more")
    numbered: dict[int, int] = {}
    for index, name in enumerate(names):
        digits = re.findall(r"[0-9]+", PurePath(name).stem)
        if not digits:
            raise ValueError(f"cannot infer signers: {name} has no number in its name")
        if (other := numbered.setdefault(int(digits[-1]), index)) != index:
            raise ValueError(f"cannot infer signers: {names[other]} and {name} have one number")
    order = [numbered[number] for number in sorted(numbered)]
    steps = np.diff(ranks[order])
    if (share := np.mean(steps % len(classes) == 1)) < _IN_ORDER:
        raise ValueError(
            "cannot infer signers: the files' numbers do not run through the classes in order "
            f"(only {share:.0%} of them go on to the next class)"
        )
    starts = -steps >= min(len(classes) // 2 + 1, len(classes) - 1)
    breaks = (np.diff(sorted(numbered)) > _BREAK * len(classes)) & (steps < 0)
    sittings = np.cumsum([0, *breaks])
    is_short = np.bincount(sittings) <= _SHORT * len(order)
    starts = breaks | (starts & ~is_short[sittings[1:]])
    groups = np.zeros(len(order), int)
    groups[order[1:]] = np.cumsum(starts)
    return groups
