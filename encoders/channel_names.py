"""The names of channels, by which later data are brought into the order of the training data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

SILENT = -1
"""The place of a unit that a list of spikes does not mention."""


@dataclass(frozen=True)
class ChannelNames:
    """The names along the last axis of a batch."""

    names: tuple[str, ...] = ()
    by_number: bool = False
    """Whether the user chose the channels by number, so that other names may stand for them."""
    is_sparse: bool = False
    """Whether a unit without spikes goes unnamed."""

    def places(self, trained: Sequence[str]) -> list[int] | None:
        """Return where each of the `trained` channels is, or None to take all as they come."""
        own, wanted = (list(map(loose, names)) for names in (self.names, trained))
        if len(set(own)) < len(own) or len(set(wanted)) < len(wanted):
            own, wanted = list(self.names), list(trained)
        if own == wanted or not all(self._tell_apart(names) for names in (own, wanted)):
            return None
        known = {name: place for place, name in enumerate(own)}
        places = [known.get(name, SILENT) for name in wanted]
        if SILENT not in places or (self.is_sparse and set(own) <= set(wanted)):
            return places
        if self.by_number:
            return None
        raise ValueError(
            f"X lacks the channel {trained[places.index(SILENT)]} of the training data. Name its "
            "channels as they were named there, or choose them by number, as with channels=0,1"
        )

    def _tell_apart(self, names: list[str]) -> bool:
        is_count = names == list(map(str, range(len(names))))
        return len(set(names)) == len(names) > 0 and (self.is_sparse or not is_count)


class Features(np.ndarray):
    """An array (samples, features) whose columns have names. A choice of its rows keeps them."""

    naming = ChannelNames()

    def __getitem__(self, key: Any) -> Any:
        result = np.asarray(self)[key]
        is_rows = not isinstance(key, tuple) or key[1:] == (Ellipsis,)
        return named(result, self.naming) if is_rows and np.ndim(result) == 2 else result

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]


def named(values: np.ndarray, naming: ChannelNames) -> Features:
    """Return a table's values with the names of its columns, without copying."""
    features = values.view(Features)
    features.naming = naming
    return features


def names_of(X: Any) -> ChannelNames:
    """Return the names that a batch or a pandas frame has, which may be none."""
    if hasattr(X, "columns"):
        return ChannelNames(tuple(map(str, X.columns)))
    return getattr(X, "naming", ChannelNames())


def loose(name: str) -> str:
    """Return a name in one case, and without the dots that pad it in EDF files."""
    return name.rstrip(".").casefold()
