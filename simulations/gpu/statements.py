"""Rewriting Brian2 statements so that many blocks, each under a condition, become one."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from brian2.core.variables import Subexpression
from brian2.parsing.statements import parse_statement

_WORD = re.compile(r"(?<![\w.])[A-Za-z_]\w*")


class UnsupportedError(ValueError):
    """The GPU back ends lack a feature that the model needs."""

    def __init__(self, feature: str) -> None:
        super().__init__(f"the GPU back ends cannot run {feature}; use the back end 'cpp'")


def split(code: str) -> Iterator[tuple[str, str, str]]:
    """Yield each statement's variable, operator and expression."""
    for line in re.split(r"[;\n]", code):
        if line.partition("#")[0].strip():
            yield parse_statement(line)[:3]


class Block:
    """Statements in the making. `locate` returns what stands for a variable of `owner`."""

    def __init__(self, owner: Any, locate: Callable[[str], str]) -> None:
        self.lines: list[str] = []
        self._variables, self._locate = owner.variables, locate
        self._temporary: dict[str, str] = {}

    def expression(self, code: str) -> str:
        """Rewrite an expression, with its subexpressions written out."""
        return _WORD.sub(lambda word: self._word(word[0]), code)

    def _word(self, name: str) -> str:
        if name in self._temporary:
            return self._temporary[name]
        if name == "poisson":
            raise UnsupportedError("poisson(), which draws other numbers on each back end")
        if name not in self._variables:
            return name
        if isinstance(variable := self._variables[name], Subexpression):
            return f"({self.expression(variable.expr)})"
        return self._locate(name)

    def add(
        self,
        code: str,
        condition: str,
        divert: Callable[[str, str, str], str | None] = lambda *_: None,
    ) -> None:
        """Append statements that take effect under `condition`, or always if that is empty.

        `divert` sees each assignment to a variable. It returns None to let it pass, a condition
        that it needs too, or an empty string if it has dealt with the assignment itself.
        """
        for name, operator, written in split(code):
            value = self.expression(written)
            if name not in self._variables:
                local = self._temporary.setdefault(name, f"{name}_{len(self.lines)}")
                self.lines.append(f"{local} {operator} {value}")
            elif (also := divert(name, operator, value)) != "":
                self.assign(self._locate(name), operator, value, both(condition, also))
        self._temporary = {}

    def assign(self, target: str, operator: str, value: str, condition: str) -> None:
        """Append one statement, whose parts are already rewritten."""
        if operator != "=":
            value = f"{target} {operator[:-1]} ({value})"
        self.lines.append(f"{target} = {pick(condition, value, target)}")


def both(*conditions: str | None) -> str:
    """Join the conditions that are not empty."""
    return " and ".join(filter(None, conditions))


def pick(condition: str, value: str, otherwise: str) -> str:
    """Return an expression that evaluates only one of two."""
    return f"tape_pick({condition}, {value}, {otherwise})" if condition else value
