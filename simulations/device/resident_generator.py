"""The statements of a resident library, where they differ from Brian2's own C++."""

import ast
import re
from typing import Any

import brian2
import numpy as np
from brian2.codegen.statements import Statement
from brian2.core.functions import Function
from brian2.utils.stringtools import get_identifiers

from spikewright.simulations.device.generator import LoopGenerator

_FLOAT_LITERAL = re.compile(r"(?<![\w.])(\d+\.\d*(?:e[-+]?\d+)?|\d+e[-+]?\d+)(?![\w.])")

_RESTED = re.compile(r"_timestep\(t - lastspike, dt\) >= (\w+)")


class ResidentGenerator(LoopGenerator):
    """Keeps float32 code in float32, masks where Brian2 multiplies, and keeps constants."""

    universal_support_code = ""  # the library has it once

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self._steady: set[str] = set()

    def translate_expression(self, expr: str) -> str:
        if "int(" in expr:
            expr = ast.unparse(_Masks().visit(ast.parse(expr.strip(), mode="eval")))
        code = super().translate_expression(expr)
        if "lastspike" in self.variables and self.variables["lastspike"].dtype == np.int32:
            code = _RESTED.sub(r"_rested(_at.step - lastspike, \1)", code)
        single = brian2.prefs.core.default_float_dtype == np.float32
        return _FLOAT_LITERAL.sub(r"\1f", code) if single else code

    def translate_statement(self, statement: Statement) -> str:
        code, name = super().translate_statement(statement), statement.var
        # Brian2 takes these out of the loop over neurons, but still runs them in every step.
        if not (name.startswith("_lio_") and code.startswith("const ")):
            return code
        if not all(map(self._is_steady, get_identifiers(str(statement.expr)))):
            return code
        self._steady.add(name)
        declaration, _, value = code.partition(" = ")
        if not re.search(r"\w\(|/", value):
            return code
        return f"{declaration} = _once(_slots[{self.name}.{name}:16], [&] {{ return {value} }});"

    def _is_steady(self, name: str) -> bool:
        if name.startswith("_lio_"):
            return name in self._steady
        variable = self.variables.get(name)
        if isinstance(variable, Function):
            return bool(variable.stateless)
        return variable is not None and bool(variable.scalar and variable.constant)


class _Masks(ast.NodeTransformer):
    """Rewrites ``int(condition)*x`` as ``_if(condition, x)``."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        for flag, value in ((node.left, node.right), (node.right, node.left)):
            match node.op, flag:
                case ast.Mult(), ast.Call(ast.Name("int"), [ast.Compare() as condition]):
                    return ast.Call(ast.Name("_if"), [condition, value], [])
        return node
