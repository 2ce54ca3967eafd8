"""The options that say how files are read, given as objects or as text."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from brian2 import Hz, Quantity, have_same_dimensions, second

from spikewright.encoders.channel_names import loose

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6}
_SPELLINGS = {
    "s": r"s|secs?|seconds?",
    "ms": r"ms|msecs?|msecond|millis|milliseconds?",
    "us": r"[uµμ]s|[uµμ]secs?|usecond|micros|microseconds?",
}
_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*\*?\s*(\w*)")
_AXES = ("samples", "time", "channels")


class Reading:
    """Checked options, which remember whether a reader has used them."""

    def __init__(self, **options: Any) -> None:
        self._values = {
            key: _PARSERS.get(key, lambda _, value: value)(key, value)
            for key, value in options.items()
            if value is not None
        }
        self._used: set[str] = set()

    def take(self, key: str, default: Any = None) -> Any:
        """Return an option, which thereby counts as used."""
        self._used.add(key)
        return self._values.get(key, default)

    def peek(self, key: str, default: Any = None) -> Any:
        """Return an option without using it."""
        return self._values.get(key, default)

    def has(self, *keys: str) -> bool:
        """Tell whether any of these options is given."""
        return any(key in self._values for key in keys)

    def field(self, key: str) -> str | int | None:
        """Take `label` or `group` if it names a column or variable, and no part of a path."""
        return None if self.is_pattern(key) else self.take(key)

    def is_pattern(self, key: str) -> bool:
        """Tell whether `label` or `group` names a part of each file's path, or is settled."""
        return "{}" in str(self.peek(key))

    def settle(self, key: str) -> None:
        """Note that `label` or `group` is known for each file, so that no reader looks for it."""
        self._values[key] = "{}"
        self._used.add(key)

    def numbers_channels(self) -> bool:
        """Tell whether `channels` chooses by number alone."""
        return all(isinstance(each, int) for each in self.peek("channels", [""]))

    def wants_events(self) -> bool:
        """Tell whether annotations cut recordings: unless refused, or the paths give the labels."""
        if self.peek("events") == {}:
            return bool(self.take("events"))
        return self.has("events") or not self.is_pattern("label")

    def check_used(self, source: object) -> None:
        """Refuse an option that had no effect."""
        if unused := [key for key in self._values if key not in self._used]:
            raise ValueError(f"the option {unused[0]} does not apply to {source}")


def time_unit(word: str) -> str | None:
    """Return ``s``, ``ms`` or ``us`` for any of their spellings."""
    return next((u for u, form in _SPELLINGS.items() if re.fullmatch(form, word, re.I)), None)


def plain(name: object) -> str:
    """Return text without outer spaces, and with accents in one encoding."""
    return unicodedata.normalize("NFC", str(name)).strip()


def listing(names: Iterable[Any], most: int = 20) -> str:
    """Join names for a message."""
    names = [str(name) for name in names]
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def position(wanted: str | int, names: Sequence[str], kind: str) -> int:
    """Find a name, in any case and with or without EDF's padding dots, or a number from 0."""
    if isinstance(wanted, int):
        if -len(names) <= wanted < len(names):
            return wanted % len(names)
    else:
        for form in (plain, lambda name: loose(plain(name))):
            found = [place for place, name in enumerate(names) if form(name) == form(wanted)]
            if len(found) > 1:
                raise ValueError(f"{len(found)} {kind}s are named {wanted!r}")
            if found:
                return found[0]
    known = listing(name or place for place, name in enumerate(names))
    raise ValueError(f"it has no {kind} {wanted!r}; its {kind}s are {known}")


def renaming(key: str, wanted: Mapping[str, str], labels: np.ndarray) -> dict[str, str]:
    """Check `events` or `classes` against the labels. A merged class needs one of its members."""
    known = np.unique(labels).astype(str).tolist()
    found = {old: new for old, new in wanted.items() if old in known}
    if missing := [old for old, new in wanted.items() if new not in found.values()]:
        raise ValueError(f"{key} names {missing[0]!r}, but the data have only {listing(known, 30)}")
    return found


def renamed(labels: np.ndarray, names: Mapping[str, str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows whose labels have a new name, and those names."""
    text = labels.astype(str)
    rows = np.flatnonzero(np.isin(text, list(names)))
    return rows, np.array([names[label] for label in text[rows].tolist()], str)


def _items(value: Any) -> list[Any]:
    if isinstance(value, str):
        return [each.strip(" '\"") for each in value.strip(" ()[]").split(",") if each.strip()]
    return list(value) if np.iterable(value) else [value]


def _name(key: str, value: Any) -> str | int:
    if isinstance(value, bool) or not isinstance(value, str | Integral):
        raise ValueError(f"{key} takes names, or numbers from 0; got {value!r}")
    return int(value) if re.fullmatch(r"-?[0-9]+", str(value)) else str(value)


def _names(key: str, value: Any) -> list[str | int]:
    names = [_name(key, each) for each in _items(value)]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"{key} needs one or more names or numbers, each once; got {value!r}")
    return names


def _seconds(key: str, value: Any) -> float:
    if isinstance(value, Quantity) and have_same_dimensions(value, second) and not value.ndim:
        if np.isfinite(float(value)):
            return float(value)
    elif match := _QUANTITY.fullmatch(str(value).strip()):
        number, unit = float(match[1]), time_unit(match[2])
        if np.isfinite(number) and (unit or not (number or match[2])):
            return number * SECONDS[unit or "s"]
    raise ValueError(f"{key} needs times with a unit (s, ms or us), such as 250ms; got {value!r}")


def _dt(key: str, value: Any) -> float:
    if (seconds := _seconds(key, value)) <= 0:
        raise ValueError(f"dt must be positive; got {value!r}")
    return seconds


def _window(key: str, value: Any) -> tuple[float, ...]:
    ends = tuple(_seconds(key, each) for each in _items(value))
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise ValueError(f"window needs a start and a later stop, as -250ms,400ms; got {value!r}")
    return ends


def _rate(key: str, value: Any) -> float:
    is_hertz = isinstance(value, Quantity) and have_same_dimensions(value, Hz) and not value.ndim
    match = _QUANTITY.fullmatch(str(float(value) if is_hertz else value).strip())
    scale = match and {"": 1, "hz": 1, "khz": 1000}.get(match[2].lower())
    if not (match and scale and 0 < float(match[1]) < np.inf):
        raise ValueError(f"rate must be a positive number of values a second; got {value!r}")
    return float(match[1]) * scale


def _unit(key: str, value: Any) -> float:
    if isinstance(value, Quantity) or _QUANTITY.fullmatch(str(value)):  # the tick of a clock
        return _dt(key, value)
    if unit := time_unit(str(value)):
        return SECONDS[unit]
    raise ValueError(f"unit must be s, ms or us, or a clock's tick such as 25us; got {value!r}")


def _mapping(key: str, value: Any) -> dict[str, str]:
    """Return each old label's new one, from a mapping, a list, or ``healthy:Z+O,S``."""
    if key == "events" and str(value).lower() == "false":
        return {}
    pairs = (
        list(value.items()) if isinstance(value, Mapping) else [(None, v) for v in _items(value)]
    )
    mapping: dict[str, str] = {}
    for new, old in pairs:
        if new is None and isinstance(old, str) and (named := re.fullmatch(r"(.+?):(\S.*)", old)):
            new, old = named.groups()
        members = re.split(r"(?<=[^+])\+(?=.)", old) if isinstance(old, str) else _items(old)
        for member in map(plain, members):
            if member in mapping:
                raise ValueError(f"{key} names {member!r} twice")
            mapping[member] = "+".join(map(plain, members)) if new is None else plain(new)
    if key == "classes" and not mapping:
        raise ValueError("classes names no class")
    return mapping


def _axes(key: str, value: Any) -> tuple[str, ...]:
    axes = tuple(str(each).lower() for each in _items(value))
    if "time" not in axes or len(set(axes) & set(_AXES)) < len(axes):
        raise ValueError(f"axes lists time, and samples or channels, in order; got {value!r}")
    return axes


def _decimal(key: str, value: Any) -> str:
    if mark := {",": ",", "comma": ",", ".": ".", "point": "."}.get(str(value).lower()):
        return mark
    raise ValueError(f"decimal must be comma or point; got {value!r}")


_PARSERS: dict[str, Callable[[str, Any], Any]] = {
    "label": _name,
    "group": _name,
    "variable": _name,
    "rate": _rate,
    "unit": _unit,
    "dt": _dt,
    "window": _window,
    "channels": _names,
    "match": _names,
    "events": _mapping,
    "classes": _mapping,
    "axes": _axes,
    "decimal": _decimal,
}
