"""What a table's columns are: labels, subjects, times, bookkeeping, or data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from spikewright.datasets.reading import SECONDS, Reading, listing, position, time_unit
from spikewright.datasets.tables import LABELS, is_number

_ID = r"(?: ?(?:id|no|nr|number|index|idx))?"
_ROLES = {
    "subject": rf"(?:subject|subj|sub|patient|participant|animal){_ID}",
    "record": rf"(?:groups?|record|recording|session){_ID}",
    "trial": rf"(?:trial|epoch|segment|sweep){_ID}",
    "unit": rf"(?:unit|neuron|cell|cluster){_ID}",
    "spike": r"spike ?(?:times?|timestamps?)|spikes",
    "time": r"t|times?|time ?stamps?|elapsed time|zeit|temps|tiempo",
    "other": rf"|#|id|index|idx|unnamed.*|(?:row|sample|run|block){_ID}|file ?(?:name)?",
}


@dataclass(frozen=True)
class Columns:
    """The columns' numbers, by role."""

    values: list[int]
    label: int | None
    group: int | None
    trial: int | None
    unit: int | None
    time: int | None
    seconds: float | None
    """The unit of the time column, if its name states one."""
    are_spikes: bool

    @property
    def texts(self) -> list[int]:
        """The columns that hold names."""
        return [c for c in (self.label, self.group, self.trial, self.unit) if c is not None]


def assign_roles(
    names: Sequence[str], has_header: bool, head: list[list[str]], reading: Reading
) -> Columns:
    """Tell the columns' roles from their names, their first rows and the options."""
    cells = [[row[c] for row in head if c < len(row) and row[c]] for c in range(len(names))]
    lower = [name.lower() for name in names]
    parsed = [_role(name) if has_header else (None, None) for name in lower]
    if not has_header and any(names):  # pandas' numbers, and its index without one
        parsed = [(None if name else "other", None) for name in names]
    label, group = (
        None if (wanted := reading.field(key)) is None else position(wanted, names, "column")
        for key in ("label", "group")
    )
    if label is not None and label == group:
        raise ValueError("label and group name the same column")
    # Beside x, y is an axis.
    labels = [c for c, n in enumerate(lower) if n in LABELS and (n != "y" or "x" not in lower)]
    free = [c for c in range(len(names)) if cells[c] and c not in (label, group)]
    free += [c for c in range(len(names)) if not cells[c] and names[c] and c not in (label, group)]
    if label is None and not reading.is_pattern("label"):
        words = [c for c in free if cells[c] and not any(map(is_number, cells[c]))]
        found = [c for c in labels if c != group] if has_header else words[:2]
        if len(found) > 1:
            choices = listing(names[c] or c for c in found)
            raise ValueError(f"it has {len(found)} label columns ({choices}); choose with label=")
        label = found[0] if found else None
    free = sorted(set(free) - {label, *labels})

    def first(*roles: str) -> int | None:
        return next((c for role in roles for c in free if parsed[c][0] == role), None)

    group = first("subject", "record") if group is None else group
    values, time = [c for c in free if parsed[c][0] is None], first("spike", "time")
    are_spikes = first("spike") is not None or (time is not None and not values)
    unit = first("unit")
    if time is not None and unit is None and [lower[c] for c in values] == ["channel"]:
        unit, are_spikes = values[0], True
    are_spikes |= time is not None and unit is not None
    seconds = None if time is None else parsed[time][1]
    return Columns(values, label, group, first("trial"), unit, time, seconds, are_spikes)


def _role(name: str) -> tuple[str | None, float | None]:
    """Return a name's role, and the time unit that ends it, as in ``Time (ms)``."""
    words = re.findall(r"[^\W_]+|#", name)
    unit = time_unit(words[-1]) if words else None
    if unit and len(words) == 1:
        return ("time", SECONDS[unit]) if len(name) > 1 else (None, None)
    text = " ".join(words[:-1] if unit else words).removesuffix(" in")
    role = next((role for role, form in _ROLES.items() if re.fullmatch(form, text)), None)
    return role, SECONDS[unit] if unit else None
