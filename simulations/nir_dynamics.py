"""A layer's step as a linear recurrence, derived from its equations, if it is one."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy
from brian2.core.functions import timestep
from brian2.core.variables import Constant
from brian2.equations.equations import SUBEXPRESSION
from brian2.parsing.statements import parse_statement
from brian2.parsing.sympytools import str_to_sympy
from brian2.stateupdaters.base import StateUpdateMethod
from scipy.special import exprel

from spikewright.models import Layer
from spikewright.models.neuron import CONSTANTS, strip_comments

_NOISE = re.compile(r"\b(xi(_\w+)?|rand|randn|poisson)\b")
_FUNCTIONS = {"int_": np.trunc, "clip": np.clip, "exprel": exprel}
_DIGITS = 12  # of a decay factor; beyond them is rounding, as in 1 - dt/tau at tau = dt


class Inexpressible(ValueError):
    """Its text is the feature that NIR lacks."""


@dataclass
class Dynamics:
    """One number a neuron in each field. From ``current = v = 0``, a step with the input x is::

    current = keep*current + gain*x + bias
    v = decay*v + current + leak
    if v > threshold: v = reset      (>= if `inclusive`; never without a threshold)
    """

    keep: np.ndarray
    gain: np.ndarray
    bias: np.ndarray
    decay: np.ndarray
    leak: np.ndarray
    threshold: np.ndarray | None
    reset: np.ndarray
    inclusive: bool = False


def derive(layer: Layer, dt: float, depth: int) -> Dynamics:
    """Return what a layer does from the step `depth` on, when the first input can reach it.

    The recurrence is that of the model's own integrator, so nothing is approximated.
    """
    _check_features(layer, dt)
    model = _Model(layer, dt)
    voltage, entry = model.voltage(), _symbol(layer.neuron.input)
    step = {name: model.steady(each, depth) for name, each in model.update.items()}
    into_v, leak = model.linear(step[voltage])
    state, zeros = model.idle(voltage, depth), np.zeros(layer.size)
    decay, keep, bias = into_v[voltage].round(_DIGITS), zeros, zeros
    gain = into_v[entry]
    if entry != voltage:
        into_current, constant = model.linear(step[entry])
        if into_current[voltage].any() or model.reset[entry] != entry:
            raise Inexpressible(f"an input {entry} that the voltage or a spike changes")
        keep = into_current[entry].round(_DIGITS)
        # NIR's current starts at 0, so ours is counted from its value in the step before.
        carried = gain * (state[entry] - constant)
        if np.any((keep == 0) & (carried != 0)):
            raise Inexpressible(f"an initial value of {entry}")
        offset = carried / np.where(keep == 0, 1, keep)
        bias, leak = gain * constant + (keep - 1) * offset, leak + offset
    _check_factors(keep, decay, gain)
    threshold, reset = model.firing(voltage, depth, remembers=bool(decay.any()))
    if threshold is None:
        if np.any(decay * state[voltage]):
            raise Inexpressible("a voltage that is read out and is not 0 when input arrives")
        return Dynamics(keep, gain, bias, decay, leak, None, zeros)
    # NIR's voltage starts at 0 too. Without a memory any origin will do, so it cancels `leak`.
    origin = np.where(decay == 0, leak, state[voltage])
    leak, reset = leak + (decay - 1) * origin, np.where(decay == 0, 0, reset - origin)
    inclusive = ">=" in (layer.neuron.threshold or "")
    return Dynamics(keep, gain, bias, decay, leak, threshold - origin, reset, inclusive)


def _check_features(layer: Layer, dt: float) -> None:
    neuron = layer.neuron
    code = [neuron.equations, neuron.threshold or "", neuron.reset]
    code += [value for value in neuron.start.values() if isinstance(value, str)]
    if _NOISE.search(strip_comments("\n".join(code))):
        raise Inexpressible("noise")
    if neuron.threshold and not neuron.crossing:
        raise Inexpressible("a threshold that is not of the form 'variable > expression'")
    if neuron.threshold and neuron.refractory is not None:
        blocks_input = "unless refractory" in neuron.parsed[neuron.input].flags  # even at 0 ms
        if blocks_input or timestep(float(neuron.refractory), dt) > 1:
            raise Inexpressible("a refractory time")


def _check_factors(keep: np.ndarray, decay: np.ndarray, gain: np.ndarray) -> None:
    if np.any(keep == 1):
        raise Inexpressible("an input current that is held")
    if min(keep.min(), decay.min()) < 0 or max(keep.max(), decay.max()) > 1:
        raise Inexpressible("a state that grows, or changes its sign, on its own")
    if np.any(decay == 1) and (keep.any() or np.any(decay < 1)):
        raise Inexpressible("a voltage without a leak, beside leaky ones or a synaptic current")
    if not gain.all():
        raise Inexpressible("an input that does not reach the voltage within a step")


def _symbol(name: str) -> Any:
    return str_to_sympy(name)


class _Model:
    """A layer's statements as SymPy expressions of its state, time and per-neuron values."""

    def __init__(self, layer: Layer, dt: float) -> None:
        self.layer, self.dt, neuron = layer, dt, layer.neuron
        given = {"i": np.arange(layer.size), **layer.values}
        self.varying = {_symbol(n): np.asarray(v, float) for n, v in given.items() if np.ptp(v)}
        numbers = {"dt": dt, "N": layer.size, **neuron.constants}
        numbers |= {name: np.ravel(values)[0] for name, values in given.items()}
        self.numbers = {name: float(value) for name, value in (CONSTANTS | numbers).items()}
        self.start: dict[Any, Any] = {_symbol(name): sympy.S.Zero for name in neuron.start}
        for name, value in neuron.start.items():
            text = value if isinstance(value, str) else repr(float(value))
            self.start[_symbol(name)] = self.parse(text).xreplace(self.start)
        code = ""
        if neuron.parsed.diff_eq_names:
            variables = {name: Constant(name, 1.0) for name in neuron.constants}
            code = StateUpdateMethod.apply_stateupdater(neuron.parsed, variables, neuron.method)
        self.update, self.reset = self.run(code), self.run(neuron.reset if neuron.threshold else "")
        self.bound = self.parse(neuron.crossing.bound) if neuron.crossing else sympy.S.Zero
        self._drop_idle_variables()

    def parse(self, text: str) -> Any:
        """Read an expression, and put in subexpressions and the numbers that all neurons share."""
        expression, known = str_to_sympy(text.strip()), {}
        equations = self.layer.neuron.parsed
        for symbol in expression.free_symbols - self.varying.keys():
            if symbol.name in equations:
                if equations[symbol.name].type == SUBEXPRESSION:
                    known[symbol] = self.parse(str(equations[symbol.name].expr))
            elif symbol.name in self.numbers:
                known[symbol] = sympy.Rational(self.numbers[symbol.name])  # so that 0*x vanishes
        return expression.xreplace(known)

    def run(self, code: str) -> dict[Any, Any]:
        """Return each state variable after some statements."""
        scope = {name: name for name in self.start}
        for line in filter(str.strip, re.split(r"[;\n]", strip_comments(code))):
            name, operator, text, _ = parse_statement(line.strip())
            text = text if operator == "=" else f"{name} {operator[:-1]} ({text})"
            scope[_symbol(name)] = self.parse(text).xreplace(scope)
        return {name: scope[name] for name in self.start}

    def _drop_idle_variables(self) -> None:
        """Replace each variable that never leaves its start, such as an adaptation of size 0."""
        neuron = self.layer.neuron
        kept = {neuron.input, neuron.crossing.variable if neuron.crossing else None}
        idle = {
            name: start
            for name, start in self.start.items()
            if name.name not in kept
            and all(
                sympy.expand(after[name].xreplace({name: start}) - start).is_zero
                for after in (self.update, self.reset)
            )
        }
        self.bound = self.bound.xreplace(idle)
        self.start, self.update, self.reset = (
            {name: each.xreplace(idle) for name, each in table.items() if name not in idle}
            for table in (self.start, self.update, self.reset)
        )

    def voltage(self) -> Any:
        """Return the variable that spikes or is read out. Beside it, only the input may be left."""
        neuron = self.layer.neuron
        others = sorted((name for name in self.start if name.name != neuron.input), key=str)
        voltage = others[0] if others else _symbol(neuron.input)
        if neuron.crossing:
            voltage = _symbol(neuron.crossing.variable)
        if voltage not in self.start:
            raise Inexpressible(f"a threshold on the subexpression {voltage}")
        if (
            neuron.crossing
            and self.reset[voltage].has(voltage)
            and self.update[voltage].has(voltage)
        ):
            if self.reset[voltage] == voltage:
                raise Inexpressible("a spike that does not reset the voltage")
            is_shift = self.reset[voltage].diff(voltage) == 1
            raise Inexpressible("reset by subtraction" if is_shift else "a partial reset")
        for name in (name for name in others if name != voltage):
            kind = "a further state variable" if self.reset[name] == name else "adaptation"
            raise Inexpressible(f"{kind} ({name})")
        return voltage

    def firing(self, voltage: Any, depth: int, remembers: bool) -> tuple[Any, np.ndarray]:
        """Return the threshold, or None, and the voltage after a spike."""
        reset = self.reset[voltage] if remembers else sympy.S.Zero
        if not self.layer.neuron.crossing:
            return None, np.zeros(self.layer.size)
        if (self.bound.free_symbols | reset.free_symbols) & self.start.keys():
            raise Inexpressible("a threshold or a reset that follows the state")
        return self.threshold(self.steady(self.bound, depth)), self.value(self.steady(reset, depth))

    def threshold(self, bound: Any, scope: dict[Any, Any] | None = None) -> np.ndarray:
        """Evaluate the threshold, with the layer's shift."""
        assert self.layer.neuron.crossing
        shift = np.asarray(self.layer.values.get("threshold_shift", 0.0), float)
        return self.value(bound, scope) + float(self.layer.neuron.crossing.scale) * shift

    def steady(self, expression: Any, depth: int) -> Any:
        """Settle switches such as ``int(t > onset)`` that have switched by the step `depth`."""
        time = _symbol("t")
        for switch in expression.atoms(sympy.Function):
            test = switch.args[0] if switch.args else None
            if isinstance(test, sympy.Rel) and test.free_symbols == {time}:
                first, last = (bool(test.subs(time, t)) for t in (depth * self.dt, 1e12))
                is_linear = (test.lhs - test.rhs).diff(time).is_number
                if first == last and is_linear and test.rel_op not in ("==", "!="):
                    expression = expression.xreplace({switch: sympy.Integer(first)})
        if expression.has(time):
            raise Inexpressible("equations that change with time")
        return expression

    def linear(self, expression: Any) -> tuple[dict[Any, np.ndarray], np.ndarray]:
        """Return an expression's factor on each state variable, and its constant term."""
        rest = expression.xreplace(dict.fromkeys(self.start, sympy.S.Zero))
        parts = expression.atoms(sympy.Function)
        if not any(part.free_symbols & self.start.keys() for part in parts):
            factors = {name: expression.diff(name) for name in self.start}
            if not any(each.free_symbols & self.start.keys() for each in factors.values()):
                return {name: self.value(each) for name, each in factors.items()}, self.value(rest)
        raise Inexpressible("equations that are not linear")

    def idle(self, voltage: Any, steps: int) -> dict[Any, np.ndarray]:
        """Return the state after the steps in which no input can have arrived."""
        time, fired = _symbol("t"), np.zeros(self.layer.size, bool)
        state = {name: self.value(each, {time: 0.0}) for name, each in self.start.items()}
        for step in range(steps):
            scope = state | {time: step * self.dt}
            state = {name: self.value(each, scope) for name, each in self.update.items()}
            if crossing := self.layer.neuron.crossing:
                scope |= state
                above: Callable = np.greater if crossing.operator == ">" else np.greater_equal
                spikes = above(state[voltage], self.threshold(self.bound, scope))
                reset = self.value(self.reset[voltage], scope)
                state[voltage], fired = np.where(spikes, reset, state[voltage]), fired | spikes
        if fired.any():
            warnings.warn(
                f"{fired.sum()} neurons of layer {self.layer.name!r} fire before any input can "
                "reach them; the NIR graph lacks those first spikes",
                stacklevel=2,
            )
        return state

    def value(self, expression: Any, scope: dict[Any, Any] | None = None) -> np.ndarray:
        """Evaluate an expression for each neuron."""
        known = self.varying | (scope or {})
        if unknown := expression.free_symbols - known.keys():
            raise Inexpressible(f"equations that use {min(map(str, unknown))}")
        if not expression.has(sympy.zoo, sympy.nan):
            function = sympy.lambdify(
                list(known), sympy.nfloat(expression, 17), [_FUNCTIONS, "numpy"]
            )
            with np.errstate(all="ignore"):
                values = np.zeros(self.layer.size) + function(*known.values())
            if np.isfinite(values).all():
                return values
        raise Inexpressible("a step that is NaN or infinite")
