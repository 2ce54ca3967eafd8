"""What a table's columns are: labels, subjects, times, bookkeeping, or data."""

import re
from dataclasses import dataclass

from spikewright.datasets.layouts import is_number
from spikewright.datasets.reading import SECONDS, Reading, listing, position, time_unit
from spikewright.datasets.tables import LABELS, Table, is_date

NOTES = r"notes?|comments?|remarks?"
_ID = r"(?: ?(?:id|no|nr|number|index|idx|code|name))?"
SUBJECTS = "subject|subj|sub|patient|participant|person|proband|volunteer|user|animal|mouse|monkey"
_ROLES = {
    "subject": rf"(?:{SUBJECTS}){_ID}|pid",
    "record": rf"(?:groups?|record|recording|session){_ID}",
    "trial": rf"(?:trial|epoch|segment|sweep){_ID}",
    "unit": rf"(?:unit|neuron|cell|cluster){_ID}",
    "spike": r"spike ?(?:times?|timestamps?)",
    "time": r"t|times?|time ?stamps?|elapsed time|zeit|temps|tiempo",
    "other": rf"|#|id|index|idx|unnamed.*|(?:row|sample|run|block){_ID}|file ?(?:name)?|{NOTES}",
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
    by_session: bool
    """Whether the group's column was taken for want of one with subjects."""

    @property
    def texts(self) -> list[int]:
        """The columns that hold names."""
        return [c for c in (self.label, self.group, self.trial, self.unit) if c is not None]


def assign_roles(table: Table, reading: Reading) -> Columns:
    """Tell the columns' roles from their names, their first rows and the options."""
    names, lower = table.names, [name.lower() for name in table.names]
    cells = [table.first_cells(column) for column in range(len(names))]
    roles: list[str | None] = []
    for name, own in zip(lower, cells, strict=True):
        if table.has_header:
            roles.append(_role(name)[0])
        elif not own or (any(names) and not name):  # empty, or the index that pandas writes
            roles.append("other")
        else:
            roles.append("time" if is_date(own[0]) else None)
    label, group = (
        None if (wanted := reading.field(key)) is None else position(wanted, names, "column")
        for key in ("label", "group")
    )
    if label is not None and label == group:
        raise ValueError("label and group name the same column")
    if table.has_header:  # beside x, y is an axis
        labels = [c for c, n in enumerate(lower) if n in LABELS and (n != "y" or "x" not in lower)]
    else:
        labels = [c for c, own in enumerate(cells) if roles[c] is None and _are_words(own)]
    if label is None and not reading.is_pattern("label"):
        if len(found := [column for column in labels if column != group]) > 1:
            choices = listing(names[column] or column for column in found)
            raise ValueError(f"it has {len(found)} label columns ({choices}); choose with label=")
        label = found[0] if found else None
    free = [column for column in range(len(names)) if column not in (label, group, *labels)]

    def first(*wanted: str) -> int | None:
        return next((c for role in wanted for c in free if roles[c] == role), None)

    by_session = group is None and first("subject") is None
    group = first("subject", "record") if group is None else group
    if group is None and label is not None and first("spike", "time") is None:
        ids = (c for c in free if lower[c] == "id" and len(set(cells[c])) < len(cells[c]))
        group = next(ids, None)  # an ID that recurs is no row's number
    values, time, unit = [c for c in free if not roles[c]], first("spike", "time"), first("unit")
    if time is not None and unit is None and [lower[c] for c in values] == ["channel"]:
        unit = values.pop()
    are_spikes = time is not None and (roles[time] == "spike" or not values)
    are_spikes |= time is not None and unit is not None and reading.has("dt")
    if time is not None and unit is not None and not are_spikes and len(set(cells[unit])) > 1:
        raise ValueError(
            f"it has units and times, but also {listing(names[c] for c in values)}; give dt=1ms if "
            "each row is a spike, or save a column for each channel"
        )
    word = None if time is None else _role(lower[time])[1]
    if time is not None and not word and time < len(table.units):
        word = time_unit(table.units[time])
    seconds, unit = SECONDS.get(word or ""), unit if are_spikes else None
    trial = first("trial")
    return Columns(values, label, group, trial, unit, time, seconds, are_spikes, by_session)


def _are_words(cells: list[str]) -> bool:
    """Tell whether cells name classes: they are no numbers, and do not all differ."""
    return not any(map(is_number, cells)) and (len(set(cells)) < len(cells) or len(cells) < 4)


def _role(name: str) -> tuple[str | None, str | None]:
    """Return a name's role, and the time unit that ends it, as in ``Time (ms)``."""
    words = re.findall(r"[^\W_]+|#", name)
    unit = time_unit(words[-1]) if words else None
    if unit and len(words) == 1:
        return ("time", unit) if len(name) > 1 else (None, None)
    text = " ".join(words[:-1] if unit else words).removesuffix(" in")
    role = next((role for role, form in _ROLES.items() if re.fullmatch(form, text)), None)
    return role, unit
