"""A neuron's step in JAX, derived from its Brian2 equations.

Brian2's state updater turns the equations into assignments, and this module evaluates them.
Conditions become the numbers 0 and 1, with a surrogate derivative.
"""

import ast
import functools
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import jax
import jax.numpy as jnp
from brian2.core.variables import Constant
from brian2.equations.equations import SUBEXPRESSION
from brian2.stateupdaters.base import StateUpdateMethod

from spikewright.models import Neuron
from spikewright.models.neuron import CONSTANTS, parse_equations, strip_comments

type State = dict[str, jax.Array]

_SHARPNESS = 3.0


@jax.custom_jvp
def _surrogate(value: jax.Array, distance: jax.Array) -> jax.Array:
    """Return `value`, with a fast sigmoid's derivative by `distance` (Zenke and Ganguli 2018)."""
    return value


@_surrogate.defjvp
def _surrogate_jvp(primals: tuple, tangents: tuple) -> tuple:
    value, distance = primals
    return value, tangents[1] / (1 + _SHARPNESS * jnp.abs(distance)) ** 2


def _compare(test: Callable, sign: int, left: Any, right: Any, scale: Any = 1.0) -> jax.Array:
    return _surrogate(
        jnp.asarray(test(left, right), float), jnp.asarray(sign * (left - right) / scale, float)
    )


_COMPARISONS = {
    ast.Gt: (operator.gt, 1),
    ast.GtE: (operator.ge, 1),
    ast.Lt: (operator.lt, -1),
    ast.LtE: (operator.le, -1),
    ast.Eq: (operator.eq, 0),
    ast.NotEq: (operator.ne, 0),
}
_OPERATORS: dict[type, Callable] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.Mod: operator.mod,
    ast.FloorDiv: operator.floordiv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: lambda x: 1 - x,
    ast.And: operator.mul,
    ast.Or: jnp.maximum,
}
_SAME_IN_JAX = """
    abs arccos arcsin arctan ceil clip cos cosh exp expm1 floor log log10 log1p sign sin sinh sqrt
    tan tanh
    """
_FUNCTIONS: dict[str, Callable] = {
    **{name: getattr(jnp, name) for name in _SAME_IN_JAX.split()},
    "int": lambda x: x + jax.lax.stop_gradient(jnp.trunc(x) - x),
    "exprel": lambda x: jnp.where(x == 0, 1.0, jnp.expm1(x) / jnp.where(x == 0, 1.0, x)),
    "timestep": lambda t, dt: jnp.floor(t / dt + 1e-3),
    # Noise inside a neuron counts as its mean.
    "rand": lambda: 0.5,
    "randn": lambda: 0.0,
}


@dataclass(frozen=True)
class NeuronStep:
    """A neuron model as statements. It holds no numbers, so that JAX can cache what it compiles."""

    update: str
    reset: str
    subexpressions: tuple[tuple[str, str], ...]
    initial: tuple[tuple[str, str], ...]
    clamped: tuple[str, ...]
    input: str
    crossing: tuple[str, str, str]
    refractory: bool
    width: float

    @classmethod
    def derive(cls, neuron: Neuron, width: float = 1.0) -> Self:
        """Translate a model. `constants` gives the numbers that go with it.

        `width` stretches the threshold's surrogate derivative.
        """
        if not (crossing := neuron.crossing):
            raise ValueError(
                f"gradients need {neuron.name}.threshold in the form 'variable > expression'; "
                f"got {neuron.threshold!r}"
            )
        equations, refractory = neuron.parsed, neuron.refractory is not None
        return cls(
            _integrate(neuron.equations, neuron.method, tuple(neuron.constants)),
            strip_comments(neuron.reset),
            tuple(
                (n, str(e.expr)) for n, e in sorted(equations.items()) if e.type == SUBEXPRESSION
            ),
            tuple(
                (n, value if isinstance(value, str) else f"sample_initial_{n}")
                for n, value in neuron.start.items()
            ),
            tuple(sorted(n for n, e in equations.items() if refractory and e.flags)),
            neuron.input,
            crossing[:3],
            refractory,
            width,
        )

    @staticmethod
    def constants(neuron: Neuron) -> dict[str, float]:
        """Return the model's numbers in SI units."""
        assert neuron.crossing
        initial = {
            f"sample_initial_{n}": v for n, v in neuron.start.items() if not isinstance(v, str)
        }
        ours = {"sample_scale": neuron.crossing.scale, "refractory_time": neuron.refractory or 0}
        return {name: float(value) for name, value in (neuron.constants | initial | ours).items()}

    def start(self, constants: Mapping[str, Any], shape: tuple[int, ...]) -> State:
        """Return the state at the start of a sample."""
        state = {name: jnp.zeros(shape) for name, _ in self.initial}
        for name, expression in self.initial:
            state[name] = jnp.zeros(shape) + self._value(
                expression, {**constants, **state, "t": 0.0}
            )
        return state | ({"sample_since": jnp.full(shape, 1e9)} if self.refractory else {})

    def step(
        self, state: State, drive: jax.Array, constants: Mapping[str, Any]
    ) -> tuple[State, jax.Array]:
        """Deliver `drive`, integrate, test the threshold and reset, as the schedule does."""
        state, free = dict(state), jnp.asarray(True)
        if self.refractory:
            rest = _FUNCTIONS["timestep"](constants["refractory_time"], constants["dt"])
            if self.input in self.clamped:  # the step before decides, and a spike always blocks
                drive = drive * (state["sample_since"] >= jnp.maximum(rest, 1))
            state["sample_since"] += 1
            free = state["sample_since"] >= rest
        state[self.input] += drive
        updated = self._run(self.update, state, constants)
        state = {
            n: jnp.where(free, v, state[n]) if n in self.clamped else v for n, v in updated.items()
        }
        variable, test, bound = self.crossing
        scope, scale = {**constants, **state}, constants["sample_scale"]
        threshold = self._value(bound, scope) + scale * constants["threshold_shift"]
        above = operator.gt if test == ">" else operator.ge
        voltage = self._value(variable, scope)
        spikes = _compare(above, 1, voltage, threshold, scale * self.width) * free
        after = self._run(self.reset, state, constants)
        if self.refractory:
            after["sample_since"] = jnp.zeros_like(spikes)
        return {name: jnp.where(spikes > 0, after[name], state[name]) for name in state}, spikes

    def _run(self, code: str, state: State, constants: Mapping[str, Any]) -> State:
        scope = {**constants, **state}
        for statement in ast.parse(code).body:
            match statement:
                case ast.Assign([ast.Name(name)], value):
                    scope[name] = self._evaluate(value, scope)
                case ast.AugAssign(ast.Name(name), op, value):
                    scope[name] = _OPERATORS[type(op)](scope[name], self._evaluate(value, scope))
                case _:
                    raise ValueError(f"gradients cannot follow {ast.unparse(statement)!r}")
        return {name: scope[name] + jnp.zeros_like(old) for name, old in state.items()}

    def _value(self, expression: str, scope: Mapping[str, Any]) -> Any:
        return self._evaluate(ast.parse(expression.strip(), mode="eval").body, scope)

    def _evaluate(self, node: ast.expr, scope: Mapping[str, Any]) -> Any:
        value = functools.partial(self._evaluate, scope=scope)
        match node:
            case ast.Constant(int() | float() as number):
                return number
            case ast.Name(name) if name in scope:
                return scope[name]
            case ast.Name(name) if name in dict(self.subexpressions):
                return self._value(dict(self.subexpressions)[name], scope)
            case ast.Name(name) if name in CONSTANTS:
                return float(CONSTANTS[name])
            case ast.BinOp(left, op, right):
                return _OPERATORS[type(op)](value(left), value(right))
            case ast.UnaryOp(op, operand):
                return _OPERATORS[type(op)](value(operand))
            case ast.BoolOp(op, operands):
                return functools.reduce(_OPERATORS[type(op)], map(value, operands))
            case ast.Compare(left, [op], [right]):
                return _compare(*_COMPARISONS[type(op)], value(left), value(right))
            case ast.Call(ast.Name(name), arguments) if name in _FUNCTIONS:
                return _FUNCTIONS[name](*map(value, arguments))
        raise ValueError(f"gradients cannot follow {ast.unparse(node)!r}")


@functools.lru_cache(maxsize=64)
def _integrate(text: str, method: str, constants: tuple[str, ...]) -> str:
    """Return the assignments that advance the equations by one step."""
    quiet = re.sub(r"\bxi(_\w+)?\b|\brandn\(\s*\)", "0", strip_comments(text))
    equations = parse_equations(re.sub(r"\brand\(\s*\)", "0.5", quiet))
    if not equations.diff_eq_names:
        return ""
    variables = {name: Constant(name, 1.0) for name in constants}
    return strip_comments(StateUpdateMethod.apply_stateupdater(equations, variables, method))
