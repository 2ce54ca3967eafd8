"""Different neuron models in different layers."""

from collections.abc import Sequence

from sklearn.base import BaseEstimator

from spikewright.models.lif import LIF
from spikewright.models.neuron import Neuron, NeuronModel
from spikewright.models.perceptron import Perceptron

_FIRST, _REST = LIF(), Perceptron()


class Hybrid(BaseEstimator):
    """One neuron model in the first layer and another behind it.

    Parameters
    ----------
    first, rest : NeuronModel, optional
        By default `LIF` and `Perceptron`.
    """

    def __init__(self, first: NeuronModel | None = None, rest: NeuronModel | None = None) -> None:
        self.first = first
        self.rest = rest


type NeuronChoice = NeuronModel | Hybrid | Sequence[NeuronModel]


def neuron_for_each(choice: NeuronChoice, layers: Sequence[str]) -> list[Neuron]:
    """Return the checked definition of each layer's neurons."""
    if isinstance(choice, Hybrid):
        choice = [choice.first or _FIRST, *[choice.rest or _REST] * (len(layers) - 1)]
    models = list(choice) if isinstance(choice, list | tuple) else [choice] * len(layers)
    if len(models) != len(layers):
        raise ValueError(
            f"neuron lists {len(models)} models for {len(layers)} layers ({', '.join(layers)})"
        )
    definitions = []
    for model in models:
        if not isinstance(model, NeuronModel):
            raise ValueError(f"neuron must be a model such as LIF() or Neuron(...); got {model!r}")
        definitions.append(model.define().define())
    return definitions
