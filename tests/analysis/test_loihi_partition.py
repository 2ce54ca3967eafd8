import tracemalloc
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from brian2 import ms

from spikewright.analysis import loihi_partition
from spikewright.analysis.loihi_measurements import LAYER_CORES, TOTAL_CORES
from spikewright.analysis.loihi_paper_networks import paper_network
from spikewright.analysis.loihi_partition import LIMITS, partition, resets_by_subtraction
from spikewright.models import (
    LIF,
    STIMULUS,
    Competitive,
    ConvDense,
    Convolution,
    Convolutional,
    Dense,
    Feedforward,
    Layer,
    MetaNeuron,
    Network,
    Neuron,
    OneToOne,
    Pooling,
    Projection,
    Reservoir,
    Sparse,
)
from spikewright.models.architectures import Brief

HARD, SOFT = (Neuron("v : 1", "v > 1", reset, input="v") for reset in ("v = 0", "v -= 1"))
SMALL = {"compartments": 24, "input_axons": 100, "output_axons": 90, "synapse_bytes": 1200}


def build(shapes, links, neuron=HARD):
    layers = [Layer(name, shape, neuron) for name, shape in shapes.items() if name != STIMULUS]
    network = Network(shapes.get(STIMULUS, (1,)), layers, [])
    for source, target, connectivity in links:
        size = connectivity.weight_shape(shapes[source], shapes[target])
        weights = np.broadcast_to(np.float32(1), size)
        network.projections.append(Projection(source, target, connectivity, weights))
    return network


def tangle(seed, neuron):
    """Every kind of projection, with loops within a layer and back to an earlier one."""
    rng = np.random.default_rng(seed)
    image = (*map(int, rng.integers(7, 11, 2)), 2)
    window = Convolution(3, stride=1 + seed % 2, padding=int(rng.integers(3)))
    maps = window.output_shape(image, 3)
    pooled, size = Pooling(2).output_shape(maps), int(rng.integers(15, 25))

    def sparse(sources, targets, count):
        return Sparse(np.sort(rng.integers(sources, size=count)), rng.integers(targets, size=count))

    shapes = {STIMULUS: image, "relay": image, "maps": maps, "pool": pooled, "last": (size,)}
    links = [
        (STIMULUS, "relay", OneToOne()),
        ("relay", "maps", window),
        ("maps", "maps", Convolution(1)),
        ("maps", "pool", Pooling(2)),
        ("pool", "last", sparse(np.prod(pooled), size, 300)),
        ("last", "last", Dense()),
        ("last", "relay", sparse(size, np.prod(image), 900)),
    ]
    return build(shapes, links, neuron)


def literal_use(network, placed, spiking_input):
    """Count what each core uses, one synapse at a time."""
    home = {
        (name, neuron): (name, number)
        for name, cores in placed.layers.items()
        for number, core in enumerate(cores)
        for neuron in core.neurons
    }
    used = {core: Counter() for core in home.values()}
    synapses = []
    for number, link in enumerate(network.projections):
        if spiking_input or link.source != STIMULUS:
            shapes = network.shape(link.source), network.shape(link.target)
            pre, post, _ = link.connectivity.pairs(*shapes)
            synapses += [
                (number, (link.source, i), (link.target, j)) for i, j in zip(pre, post, strict=True)
            ]
    for neuron, core in home.items():
        soft = network.layer(neuron[0]).neuron is SOFT
        used[core]["compartments"] += 1 + soft
        synapses += [("reset", neuron, neuron)] * soft
    for _, _, target in synapses:
        used[home[target]]["synapse_bytes"] += 3
    for _, source, core in {(link, source, home[target]) for link, source, target in synapses}:
        used[core]["input_axons"] += 1
        if source in home:
            used[home[source]]["output_axons"] += 1
    return used


def check_literally(network, spiking_input=False):
    placed = partition(network, spiking_input)
    used = literal_use(network, placed, spiking_input)
    for layer in network.layers:
        cores = placed.layers[layer.name]
        assert [n for core in cores for n in core.neurons] == list(range(layer.size))
        for number, core in enumerate(cores):
            for limit, most in loihi_partition.LIMITS.items():
                assert getattr(core, limit) == used[layer.name, number][limit] <= most
    return placed


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("neuron", [HARD, SOFT], ids=["hard", "soft"])
def test_every_core_is_within_the_limits_by_a_literal_count(monkeypatch, seed, neuron):
    monkeypatch.setattr(loihi_partition, "LIMITS", SMALL)
    placed = check_literally(tangle(seed, neuron), spiking_input=seed < 3)
    assert placed.cores > 10


def test_lenet_is_within_the_chips_own_limits_by_a_literal_count():
    network = paper_network("lenet", "digits", kernels=(2, 4))
    for layer in network.layers:
        layer.neuron = SOFT
    check_literally(network)


def chain(*sizes, neuron=HARD):
    shapes = {f"n{n}": (size,) for n, size in enumerate(sizes)}
    return build(shapes, [(*pair, Dense()) for pair in pairwise(shapes)], neuron)


def sizes_of(placed, name):
    return [len(core.neurons) for core in placed.layers[name]]


def test_each_limit_fills_a_core_to_the_last_neuron():
    assert sizes_of(partition(chain(1025)), "n0") == [1024, 1]
    assert sizes_of(partition(chain(1025, neuron=SOFT)), "n0") == [512, 512, 1]
    wide = partition(chain(1000, 430))
    assert sizes_of(wide, "n1") == [43] * 10  # 2**17 bytes // (1,000 synapses of 3)
    assert sizes_of(wide, "n0") == [409, 409, 182]  # 4,096 axons // 10 cores to reach
    pooled = build({"a": (90, 90, 1), "b": (30, 30, 1)}, [("a", "b", Pooling(3))])
    assert sizes_of(partition(pooled), "b") == [455, 445]  # 4,096 axons // 9 sources


def test_a_chip_holds_128_cores():
    assert [partition(chain(128 * 1024 + n)).chips for n in (0, 1)] == [1, 2]


def test_a_large_recurrent_dense_layer_is_cut_without_listing_its_synapses():
    network = build({"pool": (4096,)}, [("pool", "pool", Dense())])
    tracemalloc.start()
    placed = partition(network)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 4096**2  # checking the weights takes a byte each, and a list 24
    assert sizes_of(placed, "pool") == [8] * 512  # 10 fit the memory, but not the output axons
    assert max(core.output_axons for core in placed.layers["pool"]) == LIMITS["output_axons"]


def test_the_stimulus_takes_room_only_as_spikes():
    network = build({STIMULUS: (28, 28, 8), "first": (50,)}, [(STIMULUS, "first", Dense())])
    assert partition(network).layers["first"] == [(range(50), 50, 0, 0, 0)]
    with pytest.raises(ValueError, match=r"'first'.* 6,272 input axons, and a core has 4,096"):
        partition(network, spiking_input=True)


def test_a_neuron_that_no_core_can_hold_is_named_with_its_limit(monkeypatch):
    repeated = Sparse(np.zeros(50_000, int), np.zeros(50_000, int))
    with pytest.raises(ValueError, match=r"'b'.* 150,000 synapse bytes"):
        partition(build({"a": (1,), "b": (1,)}, [("a", "b", repeated)]))
    monkeypatch.setattr(loihi_partition, "LIMITS", SMALL)
    with pytest.raises(ValueError, match=r"'n0'.* 91 output axons"):
        partition(chain(1, 91 * 24))


def test_a_projection_without_synapses_takes_nothing():
    empty = Sparse(np.zeros(0, int), np.zeros(0, int))
    check_literally(build({"a": (3,), "b": (2,)}, [("a", "b", empty)]))


@pytest.mark.parametrize(
    ("reset", "subtracts"),
    [("v -= 1", True), ("v = v - 1", True), ("v = 0; u += v", False), ("v = 0 # v -= 1", False)],
)
def test_a_reset_by_subtraction_is_read_from_the_equations(reset, subtracts):
    assert resets_by_subtraction(Neuron("v : 1\nu : 1", "v > u", reset, input="v")) is subtracts


def test_adaptation_is_no_reset_by_subtraction():
    assert not any(resets_by_subtraction(model.define()) for model in (LIF(), MetaNeuron()))


@pytest.mark.parametrize("name", TOTAL_CORES)
def test_core_counts_are_near_the_papers(name):
    placed = partition(paper_network(name, "alphabet"))
    assert placed.cores == pytest.approx(TOTAL_CORES[name], rel=0.1)
    for layer, cores in LAYER_CORES[name].items():
        assert abs(len(placed.layers[layer]) - cores) <= (2 if "conv" in layer else 0)


@pytest.mark.parametrize(
    "architecture",
    [
        Feedforward(inhibition=1),
        Competitive(),
        Convolutional(3, 3, 2, 1),
        Reservoir(),
        ConvDense(2),
    ],
    ids=lambda each: type(each).__name__,
)
def test_the_built_in_architectures_by_a_literal_count(monkeypatch, architecture):
    monkeypatch.setattr(loihi_partition, "LIMITS", SMALL)
    brief = Brief((6, 6), 1 * ms, LIF(), (30, 30), 2, True, "all", None, np.random.default_rng(0))
    check_literally(architecture.build(brief))
