"""The spiking network that an ANN's stages describe."""

from collections import Counter
from math import prod

import numpy as np

from spikewright.encoders import CurrentEncoder
from spikewright.learning.folding import Map, Stage, fold
from spikewright.models import (
    STIMULUS,
    Convolution,
    Layer,
    Network,
    OneToOne,
    Pooling,
    Projection,
    Sparse,
)
from spikewright.models.ann import ANN, MaxPool, Weighted
from spikewright.models.connectivity import Connectivity, Shape
from spikewright.models.integrators import MAX_POOLED, integrator, maximum

_SILENCED = -1e9  # a start from which no input reaches the threshold


def spiking_network(
    ann: ANN,
    encoder: CurrentEncoder,
    ceilings: dict[int, np.ndarray],
    start: float,
    align: bool,
    span: np.ndarray | None,
) -> tuple[Network, dict[str, int]]:
    """Return the network, and for each layer of rectifiers its position in the ANN.

    A spike stands for its channel's ceiling, by the ANN layer's position. With a `span` of input
    values, a first layer turns those into spikes too.
    """
    planes = (*ann.input_shape[:-1], ann.input_shape[-1] * encoder.bits_)
    front = [_digits(ann, encoder), *([] if span is None else _rate_code(ann.input_shape, span))]
    positions = {id(layer): number for number, layer in enumerate(ann.layers)}
    network = Network(planes, [], [], encoder.dt)
    origins: dict[str, int] = {}
    source, worth, kinds = STIMULUS, np.ones(planes[-1]), Counter[str]()
    stages = fold(ANN(planes, [*front, *ann.layers]))
    for depth, stage in enumerate(stages, 1):
        position, shape, last = (
            positions.get(id(stage.layer), -1),
            stage.layer.shape,
            stage is stages[-1],
        )
        kind = "pool" if stage.map is None else "conv" if len(shape) == 3 else "fc"
        kinds[kind] += position >= 0
        name = "output" if last else "input" if position < 0 else f"{kind}{kinds[kind]}"
        if stage.map is None:
            layer, link = _max_pool(name, stage, network.shape(source))
            weights = link.weights
        else:
            link, own = stage.map, ceilings.get(position, np.ones(shape[-1]))
            weights, worth = link.scaled(worth, 1 / own), own
            silent = np.isinf(stage.bias)
            values = {
                "bias": np.where(silent, 0, stage.bias) / np.resize(own, prod(shape)),
                "start": np.where(silent, _SILENCED, 0 if last else start),
            }
            onset = depth * (align or source == STIMULUS) * network.dt
            layer = Layer(name, shape, integrator(not last, source == STIMULUS, onset), values)
            origins |= {name: position} if position in ceilings else {}
        network.layers.append(layer)
        network.projections.append(
            Projection(source, name, link.connectivity, weights.astype(np.float32))
        )
        source = name
    network.check()
    return network, origins


def _digits(ann: ANN, encoder: CurrentEncoder) -> Weighted:
    """Return the layer that makes the ANN's input from its binary digits."""
    channels, bits = ann.input_shape[-1], encoder.bits_
    weights = np.outer(encoder.unit_ / ann.spread, 2.0 ** np.arange(bits)).ravel()
    owner = np.arange(channels).repeat(bits)
    connectivity: Connectivity = Sparse(np.arange(channels * bits), owner)
    if len(ann.input_shape) == 3:
        connectivity, weights = (
            Convolution(1),
            (np.eye(channels)[owner] * weights[:, None])[None, None],
        )
    return Weighted(
        "input", ann.input_shape, connectivity, weights, (encoder.low_ - ann.mean) / ann.spread
    )


def _rate_code(shape: Shape, span: np.ndarray) -> list[Weighted]:
    """Return rectifiers that map the span to rates from 0 to 1, and the layer that undoes that."""
    low, width = span[0], np.where(span[1] > span[0], span[1] - span[0], 1)
    each: Connectivity = Pooling(1) if len(shape) == 3 else OneToOne()
    return [
        Weighted("input", shape, each, 1 / width, -low / width, "relu"),
        Weighted("input", shape, each, width, low),
    ]


def _max_pool(name: str, stage: Stage, source: Shape) -> tuple[Layer, Map]:
    pool = stage.layer
    assert isinstance(pool, MaxPool)
    if (inputs := pool.window.size**2) > MAX_POOLED:
        raise ValueError(
            f"cannot convert the layer {pool.name!r}: max pooling takes windows up to 4x4"
        )
    places, channels = pool.window.pairs((*source[:2], 1), (*pool.shape[:2], 1)), source[2]
    pre, post = ((each[:, None] * channels + np.arange(channels)).ravel() for each in places[:2])
    order = np.argsort(pre, kind="stable")
    weights = 2.0 ** places.weight.repeat(channels)[order]
    return Layer(name, pool.shape, maximum(inputs)), Map(
        Sparse(pre[order], post[order]), weights, source, pool.shape
    )
