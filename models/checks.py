"""Checks of the settings of models and rules, with messages that name ``Class.attribute``."""

import math
from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

from brian2 import Quantity, have_same_dimensions, second


def check_time(owner: object, name: str, zero: bool = False) -> None:
    """Require a finite, positive time with a unit (or, with `zero`, one that is not negative)."""
    value = getattr(owner, name)
    if not (
        isinstance(value, Quantity) and value.size == 1 and have_same_dimensions(value, second)
    ):
        _refuse(owner, name, "a time with a Brian2 unit, such as 5*ms")
    if not (0 < float(value) < math.inf or (zero and float(value) == 0)):
        _refuse(owner, name, "a time that is not negative" if zero else "a positive time")


def check_number(
    owner: object, name: str, low: float = -math.inf, high: float = math.inf, above: bool = False
) -> None:
    """Require a finite, plain number in ``[low, high]``, or with `above`, ``(low, high]``."""
    value = getattr(owner, name)
    if not (isinstance(value, Real) and math.isfinite(value)):
        _refuse(owner, name, "a finite number without a unit")
    if not low <= value <= high or (above and value == low):
        limits = [f"{'above' if above else 'at least'} {low:g}"] if low > -math.inf else []
        limits += [f"at most {high:g}"] if high < math.inf else []
        _refuse(owner, name, " and ".join(limits))


def check_count(owner: object, name: str, low: int = 1) -> None:
    """Require a whole number of at least `low`."""
    value = getattr(owner, name)
    if not isinstance(value, Integral) or value < low:
        _refuse(owner, name, f"a whole number of at least {low}")


def check_choice(what: str, value: Any, choices: Collection[str]) -> None:
    """Require one of `choices`, and suggest the nearest one otherwise."""
    if not isinstance(value, str) or value not in choices:
        message = f"{what} must be one of {', '.join(choices)}; got {value!r}."
        raise ValueError(f"{message} {suggestion(value, choices)}".rstrip())


def suggestion(value: Any, choices: Collection[str]) -> str:
    """Return a question that offers the choice nearest to `value`, or "" if none is near."""
    near = get_close_matches(str(value).lower(), list(choices), n=1)
    return f"Did you mean {near[0]!r}?" if near else ""


def _refuse(owner: object, name: str, wanted: str) -> None:
    value = " ".join(repr(getattr(owner, name)).split())
    raise ValueError(f"{type(owner).__name__}.{name} must be {wanted}; got {value}")
