"""Turning a JAX function of single numbers into a compiled loop over arrays."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numba
import numpy as np
from jax.extend.core import Literal

_OPERATORS = {
    "add": "+",
    "add_any": "+",
    "sub": "-",
    "mul": "*",
    "div": "/",
    "pow": "**",
    "gt": ">",
    "ge": ">=",
    "lt": "<",
    "le": "<=",
    "eq": "==",
    "ne": "!=",
    "and": "&",
    "or": "|",
}
_SAME_IN_NUMPY = "abs ceil cos cosh exp expm1 floor log log1p sign sin sinh sqrt tan tanh"
_UNCHANGED = "broadcast_in_dim convert_element_type copy stop_gradient"
_EXPRESSIONS = {
    **{name: f"{{0}} {symbol} {{1}}" for name, symbol in _OPERATORS.items()},
    **{name: f"np.{name}({{0}})" for name in _SAME_IN_NUMPY.split()},
    **dict.fromkeys(_UNCHANGED.split(), "{0}"),
    "neg": "-{0}",
    "not": "not {0}",
    "max": "max({0}, {1})",
    "min": "min({0}, {1})",
    "square": "{0} * {0}",
    "integer_pow": "{0} ** {y}",
    "select_n": "{2} if {0} else {1}",
}
_CALLS = {"jit": "jaxpr", "pjit": "jaxpr", "custom_jvp_call": "call_jaxpr"}
_FAST = {"arcp", "contract", "nsz", "reassoc"}  # NaN and infinity must still show a divergence


def compile_loop(
    function: Callable[..., Sequence[jax.Array]],
    signature: Any,
    arguments: str,
    reads: Sequence[str],
    writes: Sequence[str],
) -> Any:
    """Compile ``for j in range(count): writes = function(*reads)``, in single precision.

    `reads` and `writes` are array elements, written in terms of ``j`` and of `arguments`, one of
    which is ``count``. Raises NotImplementedError if the function uses what has no translation.
    """
    lines = [f"read{n} = {element}" for n, element in enumerate(reads)]
    traced = jax.make_jaxpr(function)(*np.zeros(len(reads), np.float32))
    results = _translate(traced, [f"read{n}" for n in range(len(reads))], lines)
    lines += [f"{element} = {result}" for element, result in zip(writes, results, strict=True)]
    body = "".join(f"        {line}\n" for line in lines)
    return _compile(f"def loop({arguments}):\n    for j in range(count):\n{body}", signature)


def _translate(traced: Any, inputs: list[str], lines: list[str]) -> list[str]:
    """Append a traced function's statements to `lines`, and return the names of its results."""
    names = dict(zip(traced.jaxpr.invars, inputs, strict=True))
    names |= zip(traced.jaxpr.constvars, map(_number, traced.consts), strict=True)

    def name(variable: Any) -> str:
        return _number(variable.val) if isinstance(variable, Literal) else names[variable]

    for equation in traced.jaxpr.eqns:
        operation, operands = equation.primitive.name, [name(each) for each in equation.invars]
        if operation in _CALLS:
            results = _translate(equation.params[_CALLS[operation]], operands, lines)
        elif operation in _EXPRESSIONS:
            value = _EXPRESSIONS[operation].format(*operands, **equation.params)
            results = [f"value{len(lines)}"]
            lines.append(f"{results[0]} = {_typed(value, equation.outvars[0].aval.dtype)}")
        else:
            raise NotImplementedError(f"no loop can be made of {operation}")
        names |= zip(equation.outvars, results, strict=True)
    return [name(each) for each in traced.jaxpr.outvars]


def _number(value: Any) -> str:
    return _typed(repr(float(value)), np.asarray(value).dtype)


def _typed(expression: str, dtype: np.dtype) -> str:
    return f"{'bool' if dtype.kind == 'b' else 'np.float32'}({expression})"


@functools.lru_cache(maxsize=64)
def _compile(source: str, signature: Any) -> Any:
    scope: dict[str, Any] = {"np": np, "inf": np.inf, "nan": np.nan}
    exec(source, scope)  # made of numbers and the tables above, never of a model's text
    return numba.cfunc(signature, fastmath=_FAST, error_model="numpy")(scope["loop"])
