"""A neuron model as Brian2 equations: the form that every built-in model reduces to."""

import functools
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from brian2 import Equations, Quantity, amp, get_dimensions, ms, mV, nS, pA, siemens, volt
from brian2.core.functions import DEFAULT_CONSTANTS, DEFAULT_FUNCTIONS
from brian2.core.namespace import DEFAULT_UNITS
from brian2.equations.equations import SUBEXPRESSION, EquationError
from brian2.utils.stringtools import get_identifiers
from sklearn.base import BaseEstimator

from spikewright.models.checks import check_choice, check_time
from spikewright.models.synapses import QuantalSynapse

METHODS = ("euler", "exponential_euler", "rk2", "rk4", "exact")
CONSTANTS = {**DEFAULT_UNITS, **{name: c.value for name, c in DEFAULT_CONSTANTS.items()}}
"""The units and constants that equations may name."""

_BUILT_IN = {*CONSTANTS, *DEFAULT_FUNCTIONS, "t", "dt", "i", "N", "True", "False"}
_RESERVED = re.compile(r"level|target|threshold_shift|refractory_time|(sample|rule\d+)_\w+")
_COMPARISON = re.compile(r"\s*(\w+)\s*(>=?)((?:(?!\b(?:and|or)\b)[^<>=])+)")
_TYPICAL_WEIGHT = {volt.dim: 1 * mV, amp.dim: 100 * pA, siemens.dim: 1 * nS}


class Crossing(NamedTuple):
    """A threshold of the form ``variable > bound``."""

    variable: str
    operator: str
    bound: str
    scale: Any


class NeuronModel(BaseEstimator):
    """The base of all neuron models. A subclass stores its settings and implements `define`."""

    def define(self) -> "Neuron":
        """Check the settings and return the model as equations."""
        raise NotImplementedError


class Neuron(NeuronModel):
    """A neuron model from your own Brian2 equations.

    Parameters
    ----------
    equations : str
        Brian2 equations. ``t`` is the time since the sample began. ``rand()``, ``randn()`` and
        ``xi`` draw the same numbers on every back end.
    threshold : str or None
        When to spike; None for a neuron that never does. Gradients and the rules that read the
        voltage need the form ``variable > expression``.
    reset : str
        Statements to run after a spike.
    input : str
        The variable that arriving spikes add to.
    parameters : dict
        The values of the names in the equations. ``set_params`` reaches them by name, and
        changing one compiles nothing.
    initial : dict
        The state at the start of each sample, as values or expressions; zero where not given.
    refractory : Quantity, optional
        The time after a spike in which the neuron cannot fire.
    method : str
        The integrator: euler, exponential_euler, rk2, rk4 or exact.
    weight : Quantity or float, optional
        What a weight of 1 adds to `input` before calibration. By default 1, 1 mV, 100 pA or 1 nS.
    voltage_scale : Quantity or float, optional
        The distance from rest to threshold. By default 1, or 20 mV.
    psp : (Quantity, Quantity)
        The decay and rise times of the response to one spike, which the tempotron rule assumes.
    learnable : tuple of str
        The parameters that `Backprop` trains along with the weights.
    synapse : QuantalSynapse, optional
        Makes the synapses onto this neuron unreliable.
    name : str
        What messages call the model.

    Examples
    --------
    >>> from brian2 import ms
    >>> leaky = Neuron("dv/dt = -v/tau : 1", "v > 1", "v = 0", input="v", parameters={"tau": 5*ms})
    >>> leaky.set_params(tau=8*ms).parameters
    {'tau': 8. * msecond}
    """

    def __init__(
        self,
        equations: str,
        threshold: str | None = None,
        reset: str = "",
        *,
        input: str = "I",
        parameters: Mapping[str, Any] | None = None,
        initial: Mapping[str, Any] | None = None,
        refractory: Quantity | None = None,
        method: str = "euler",
        weight: Any = None,
        voltage_scale: Any = None,
        psp: tuple[Quantity, Quantity] = (4 * ms, 1 * ms),
        learnable: tuple[str, ...] = (),
        synapse: QuantalSynapse | None = None,
        name: str = "Neuron",
    ) -> None:
        self.equations = equations
        self.threshold = threshold
        self.reset = reset
        self.input = input
        self.parameters = parameters
        self.initial = initial
        self.refractory = refractory
        self.method = method
        self.weight = weight
        self.voltage_scale = voltage_scale
        self.psp = psp
        self.learnable = learnable
        self.synapse = synapse
        self.name = name

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings; with `deep`, the equations' parameters too."""
        return {**(self.constants if deep else {}), **super().get_params(deep)}

    def set_params(self, **params: Any) -> Self:
        """Change settings, or parameters of the equations."""
        own = self.constants.keys() - self.get_params(deep=False).keys()
        super().set_params(**{name: value for name, value in params.items() if name not in own})
        if own & params.keys():
            self.parameters = self.constants | {name: params[name] for name in own & params.keys()}
        return self

    @property
    def constants(self) -> dict[str, Any]:
        """The parameters of the equations."""
        return dict(self.parameters or {})

    @property
    def parsed(self) -> Equations:
        """The equations as Brian2 reads them."""
        return parse_equations(self.equations)

    @property
    def start(self) -> dict[str, Any]:
        """The value or expression that each state variable starts a sample with.

        Values come first, since the expressions may use them.
        """
        given = dict(self.initial or {})
        zeros = {
            name: with_unit(0.0, equation.dim)
            for name, equation in self.parsed.items()
            if equation.type != SUBEXPRESSION and name not in given
        }
        return dict(sorted((zeros | given).items(), key=lambda item: isinstance(item[1], str)))

    @property
    def unit_weight(self) -> Any:
        """What a weight of 1 adds to the input variable."""
        dimensions = self.parsed[self.input].dim
        default = _TYPICAL_WEIGHT.get(dimensions, with_unit(1.0, dimensions))
        return default if self.weight is None else self.weight

    @property
    def crossing(self) -> Crossing | None:
        """The threshold's parts, if it has the form ``variable > expression``."""
        match = _COMPARISON.fullmatch(strip_comments(self.threshold or ""))
        if not match or match[1] not in self.parsed:
            return None
        dimensions = self.parsed[match[1]].dim
        default = 20 * mV if dimensions is volt.dim else with_unit(1.0, dimensions)
        scale = default if self.voltage_scale is None else self.voltage_scale
        return Crossing(match[1], match[2], match[3].strip(), scale)

    def define(self) -> "Neuron":
        """Check the definition, and return it."""
        try:
            variables = set(self.parsed.names)
        except (EquationError, SyntaxError) as error:
            reason = " ".join(str(error).split())
            raise ValueError(f"{self.name}.equations cannot be read: {reason}") from None
        for name, equation in self.parsed.items():
            if flags := set(equation.flags) - {"unless refractory"}:
                raise ValueError(
                    f"{self.name} marks {name} as {min(flags)!r}; only 'unless refractory' is "
                    "supported. Give constants in parameters"
                )
        check_choice(f"{self.name}.method", self.method, METHODS)
        check_choice(f"{self.name}.input", self.input, list(self.start))
        for name in self.initial or {}:
            check_choice(f"a key of {self.name}.initial", name, sorted(variables))
        for name in self.learnable:
            check_choice(f"an entry of {self.name}.learnable", name, list(self.constants))
        if self.refractory is not None:
            check_time(self, "refractory", zero=True)
        check_parameters(self.name, self.constants)
        self._check_names(variables | self.constants.keys())
        if get_dimensions(self.unit_weight) is not self.parsed[self.input].dim:
            raise ValueError(f"{self.name}.weight must have the unit of {self.input}")
        return self

    def _check_names(self, defined: set[str]) -> None:
        if taken := sorted(name for name in defined if _RESERVED.fullmatch(name)):
            raise ValueError(f"{self.name} defines {taken[0]!r}, a reserved name; rename it")
        code = [self.threshold or "", self.reset]
        code += [value for value in self.start.values() if isinstance(value, str)]
        used = self.parsed.identifiers | get_identifiers(strip_comments("\n".join(code)))
        temporary = set(re.findall(r"(\w+)\s*=", self.reset))
        if unknown := sorted(
            used - defined - temporary - _BUILT_IN - self.parsed.stochastic_variables
        ):
            raise ValueError(f"{self.name} uses {unknown[0]!r}, which is not among its parameters")


def check_parameters(owner: str, parameters: Mapping[str, Any]) -> None:
    """Require that each parameter is one finite number under a plain name."""
    for name, value in parameters.items():
        array = np.asarray(value)
        if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
            raise ValueError(f"{owner} has a parameter named {name!r}, which is no plain name")
        if array.ndim or array.dtype.kind not in "biuf" or not np.isfinite(array):
            raise ValueError(f"{owner}.{name} must be one finite number; got {value!r}")


def with_unit(value: Any, dimensions: Any) -> Any:
    """Attach SI dimensions to a number."""
    return value if dimensions.is_dimensionless else Quantity(value, dim=dimensions)


@functools.lru_cache(maxsize=1024)
def strip_comments(code: str) -> str:
    """Drop comments and indentation, so that no free text reaches generated code."""
    lines = (line.partition("#")[0].strip() for line in code.splitlines())
    return "\n".join(line for line in lines if line)


@functools.lru_cache(maxsize=256)
def parse_equations(text: str) -> Equations:
    """Parse Brian2 equations, once for each text."""
    return Equations(strip_comments(text))
