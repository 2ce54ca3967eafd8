"""The memory that training will take, estimated before it starts."""

from spikewright.learning import Backprop, Rule
from spikewright.models import Network
from spikewright.models.memory import check_memory

# Bytes in single precision, rounded down from the measured peaks of LIF networks.
_RESIDENT, _STOCK, _DESCENT = 8, 80, 32  # a weight
_UNROLLED = 24  # a neuron, step and sample of a gradient's batch


def weight_bytes(rule: Rule | None, backend: str, dtype: str) -> int:
    """Return the memory for each weight, with its copies, indices and moments."""
    simulated = _RESIDENT * (1 + (dtype == "float64")) if backend == "cpp" else _STOCK
    return simulated + _DESCENT * isinstance(rule, Backprop)


def check_training(network: Network, rule: Rule | None, steps: int, samples: int) -> None:
    """Refuse a gradient whose batch cannot be unrolled in time."""
    if isinstance(rule, Backprop) and isinstance(rule.batch_size, int):
        # Feature maps may be trained event by event, which takes far less.
        neurons = sum(layer.size for layer in network.layers if len(layer.shape) == 1)
        check_memory(
            f"a gradient through {steps:,} steps of {neurons:,} neurons",
            min(rule.batch_size, samples) * steps * neurons * _UNROLLED,
            "use a smaller rule__batch_size, segment or size",
        )
