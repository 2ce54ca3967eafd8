"""Code generation that tells the templates how a block of statements may be looped over."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from brian2.codegen.generators.cpp_generator import CPPCodeGenerator
from brian2.codegen.statements import Statement
from brian2.codegen.templates import Templater
from brian2.core.functions import Function
from brian2.devices.cpp_standalone.codeobject import CPPStandaloneCodeObject
from brian2.utils.stringtools import get_identifiers
from jinja2 import ChoiceLoader, PackageLoader, PrefixLoader

_SIDES = {"_idx": "own", "_presynaptic_idx": "pre", "_postsynaptic_idx": "post"}

_LIGHT = {"if", "int_", "_if", "_clip", "_rested", "_brian_abs"}


@dataclass(frozen=True)
class Access:
    """One array element that a block of statements uses."""

    name: str
    ctype: str
    pointer: str
    side: str
    """``own`` (the neuron or synapse itself), ``pre``, ``post`` or ``other``."""
    element: str
    """The C++ expression that reads it."""
    written: bool


@dataclass(frozen=True)
class LoopBody:
    """A block of statements, apart from the loop that runs it.

    Synaptic code finds its neurons in ``_pre`` and ``_post``, which the loop defines, instead of
    looking them up in index arrays.
    """

    accesses: tuple[Access, ...]
    statements: str
    parallel: bool
    """Whether targets may be visited in any order, side by side, and in vain."""

    @property
    def is_light(self) -> bool:
        """Whether the statements call no library function, which would run lane by lane."""
        return set(re.findall(r"(\w+)\(", self.statements)) <= _LIGHT

    @property
    def runs_over(self) -> bool:
        """Whether a loop may go on into padding, so that it needs no slow ending."""
        return self.parallel and self.is_light and all(a.side == "own" for a in self.accesses)

    def on(self, side: str) -> list[Access]:
        """Return the accesses to one side of a synapse."""
        return [access for access in self.accesses if access.side == side]


class LoopGenerator(CPPCodeGenerator):
    """Brian2's C++ generator, which also hands each template a `LoopBody` named ``body``."""

    def translate_statement_sequence(
        self, sc_statements: dict[Any, list[Statement]], ve_statements: dict[Any, list[Statement]]
    ) -> tuple[Any, Any, dict[str, Any]]:
        scalar, vector, keywords = super().translate_statement_sequence(
            sc_statements, ve_statements
        )
        if None in ve_statements:
            keywords["body"] = self._body(ve_statements[None])
        return scalar, vector, keywords

    def _body(self, statements: list[Statement]) -> LoopBody:
        read, write, indices, conditions = self.arrays_helper(statements)
        # Shared variables are read once, by the scalar code.
        used = {name for name in read if not self.variables[name].scalar} | write
        names = [*sorted(indices), *sorted(used - indices)]
        accesses = tuple(self._access(name, name in write) for name in names)
        code = "\n".join(self.translate_to_statements(statements, conditions))
        parallel = (
            self._is_pure(statements)
            and not re.search(r"_brian_(mod|floordiv)", code)  # may divide by zero in an idle lane
            and _is_independent(accesses)
        )
        return LoopBody(accesses, code, parallel)

    def _access(self, name: str, written: bool) -> Access:
        variable = self.variables[name]
        pointer, index = self.get_array_name(variable), self.variable_indices[name]
        side, element = _SIDES.get(index, "other"), f"{pointer}[{index}]"
        if side in ("pre", "post"):
            element = f"{pointer}[_{side}]"
        elif side == "own" and variable.name in ("_synaptic_pre", "_synaptic_post"):
            element = variable.name.removeprefix("_synaptic")
        return Access(name, self.c_data_type(variable.dtype), pointer, side, element, written)

    def _is_pure(self, statements: list[Statement]) -> bool:
        names = {name for statement in statements for name in get_identifiers(str(statement.expr))}
        return all(
            function.stateless and not function.auto_vectorise
            for name in names
            if isinstance(function := self.variables.get(name), Function)
        )


def _is_independent(accesses: tuple[Access, ...]) -> bool:
    """Whether no target's turn writes what another target's turn uses."""
    uses = defaultdict(list)
    for access in accesses:
        if access.side == "other" or (access.side == "pre" and access.written):
            return False
        uses[access.pointer].append(access)
    return not any(len(same) > 1 and any(a.written for a in same) for same in uses.values())


def templater(folder: str) -> Templater:
    """Layer ``templates/<folder>`` over Brian2's templates, which stay at hand as ``stock/``."""
    stock = CPPStandaloneCodeObject.templater
    derived = stock.derive(__package__, templates_dir=f"templates/{folder}")
    derived.env.loader = ChoiceLoader(
        [
            derived.env.loader,
            PackageLoader(str(__package__), "templates/shared"),
            PrefixLoader({"stock": stock.env.loader}),
        ]
    )
    return derived
