import sys
from itertools import pairwise

import numpy as np
import pytest
from brian2 import Mohm, ms, mV, pA, second
from numpy.lib.stride_tricks import sliding_window_view

from spikewright.encoders import SpikeTrains
from spikewright.models import (
    LIF,
    STIMULUS,
    ConvDense,
    Convolution,
    Dense,
    DiscreteLIF,
    Layer,
    LevyBaxter,
    MetaNeuron,
    Network,
    Neuron,
    OneToOne,
    Perceptron,
    Pooling,
    Projection,
    Sparse,
)
from spikewright.models.architectures import Brief
from spikewright.simulations import Simulator, SpikingClassifier, nir_import
from spikewright.simulations.nir_export import export_nir
from spikewright.simulations.nir_import import import_nir

nir = pytest.importorskip("nir")
STEPS = 24


def run_graph(graph, raster, step=1e-4):
    """Follow NIR's definitions by Euler steps, for one sample. A loop takes one step."""
    out, state, result = {}, {name: {"v": 0, "I": 0, "past": []} for name in graph.nodes}, []
    for spikes in raster:
        last, out = out, {}

        def value(name, spikes=spikes, last=last, out=out):
            node = graph.nodes[name]
            if name not in out:
                out[name] = last.get(name, np.zeros(node.output_type["output"]))
                inputs = [value(a) for a, b in graph.edges if b == name]
                x = sum(inputs) if inputs else spikes.reshape(node.output_type["output"])
                out[name] = run_node(node, x.astype(float), state[name], step)
            return out[name]

        result.append(value(*graph.outputs))
    return np.array(result)


def run_node(node, x, state, step):
    def windows(size):
        padded = np.pad(x, [(0, 0), *((p, p) for p in node.padding)])
        return sliding_window_view(padded, size, (1, 2))[:, :: node.stride[0], :: node.stride[1]]

    match node:
        case nir.Input() | nir.Output():
            return x
        case nir.Flatten():
            return x.ravel()
        case nir.Scale():
            return x * node.scale
        case nir.Linear() | nir.Affine():
            return node.weight @ x + getattr(node, "bias", 0)
        case nir.Conv2d():
            maps = np.einsum("cyxij,ocij->oyx", windows(node.weight.shape[2:]), node.weight)
            return maps + node.bias[:, None, None]
        case nir.SumPool2d():
            return windows(node.kernel_size).sum((3, 4))
        case nir.AvgPool2d():
            return windows(node.kernel_size).mean((3, 4))
        case nir.Delay():
            state["past"].insert(0, x)
            return [*state["past"], *[0 * x] * 9][round(node.delay.flat[0] / step)]
        case nir.IF() | nir.I():
            state["v"] += node.r * x
        case nir.LIF() | nir.LI():
            state["v"] += step * (node.v_leak - state["v"] + node.r * x) / node.tau
        case nir.CubaLIF() | nir.CubaLI():
            state["I"] += step * (node.w_in * x - state["I"]) / node.tau_syn
            state["v"] += step * (node.v_leak - state["v"] + node.r * state["I"]) / node.tau_mem
    if not hasattr(node, "v_threshold"):
        return state["v"].copy()
    fired = state["v"] > node.v_threshold
    state["v"] = np.where(fired, node.v_reset, state["v"])
    return fired * 1.0


def simulate(network, raster, depth, trace=False):
    """Return the last layer's spikes, or voltage, from the step in which input first reaches it."""
    name, spikes = network.layers[-1].name, SpikeTrains(raster[None], network.dt)
    simulator, keys = Simulator(network, "numpy", "float64"), np.zeros(1, int)
    if trace:
        found = simulator.run(spikes, keys, traces=[(name, "v")]).traces[name, "v"]
    else:
        found = np.asarray(simulator.run(spikes, keys, [name]).spikes[name])
    return found[0, depth : depth + STEPS].reshape(STEPS, -1)


def raster_for(shape):
    return np.random.default_rng(1).random((STEPS, *shape)) < 0.3


def channels_last(frames):
    return (np.moveaxis(frames, 1, 3) if frames.ndim == 4 else frames).reshape(len(frames), -1)


def chain(model, scale=1.0):
    rng, neuron = np.random.default_rng(0), model.define()
    layers = [Layer("hidden", (12,), neuron), Layer("output", (9,), neuron, populations=3)]
    links = [
        Projection(STIMULUS, "hidden", Dense(), rng.normal(0.2, 0.5, (8, 12)), 0.7 * scale),
        Projection("hidden", "output", Dense(), rng.normal(0.2, 0.5, (12, 9)), 0.6 * scale),
    ]
    for link in links:
        link.synapse = neuron.synapse
    return Network((8,), layers, links)


def check_export(network, path, depth, moved=False):
    """Require the same spikes from the network, its graph, and the network read back."""
    raster = raster_for(network.input_shape)
    expected = simulate(network, raster, depth)
    assert 0.03 < expected.mean() < 0.8
    export_nir(network, path)
    graph = nir.read(path)
    found = run_graph(graph, np.moveaxis(raster, 3, 1) if moved else raster)
    np.testing.assert_array_equal(channels_last(found), expected)
    read = import_nir(path)
    np.testing.assert_array_equal(simulate(read, raster, depth), expected)
    assert (read.input_shape, read.dt) == (network.input_shape, network.dt)
    assert read.layers[-1].populations == network.layers[-1].populations
    return graph


def own(equations, reset="v = 0", **options):
    return Neuron(equations, "v > 1", reset, **{"input": "v", **options})


IN_VOLTS = Neuron(
    "du/dt = (rest - u + drive)/tau : volt\ndrive = R*J : volt\ndJ/dt = -J/(3*ms) : amp",
    "u > -55*mV",
    "u = rest - 4*mV",
    input="J",
    parameters={"rest": -65 * mV, "tau": 6 * ms, "R": 100 * Mohm},
    initial={"u": "rest + 2*mV", "J": 30 * pA},
    method="rk2",
    weight=200 * pA,
)


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (LIF(bias=0.4, tau_s=2 * ms), "CubaLIF"),
        (DiscreteLIF(0.8, reset="zero"), "LIF"),
        (Perceptron(bias=0.3), "LIF"),
        (own("dv/dt = 0.07/ms : 1", "v = -0.2"), "IF"),
        (IN_VOLTS, "CubaLIF"),
    ],
)
def test_the_equations_decide_the_node_and_the_spikes_are_the_same(tmp_path, model, kind):
    network, rng = chain(model), np.random.default_rng(2)
    network.layers[1].values["threshold_shift"] = rng.uniform(-0.1, 0.3, 9)
    if "tau" in model.define().constants:
        network.layers[0].values["tau"] = rng.uniform(0.003, 0.008, 12)
    output = check_export(network, tmp_path / "a.nir", 2).nodes["output"]
    assert type(output).__name__ == kind
    assert np.ptp(output.v_threshold) == 0  # as snnTorch needs


@pytest.mark.parametrize(("test", "fires"), [(">=", True), (">", False)])
def test_a_voltage_right_at_the_threshold(tmp_path, test, fires):
    neuron = Neuron("dv/dt = (I - v)/dt : 1\ndI/dt = -I/dt : 1", f"v {test} 0.3")
    link = Projection(STIMULUS, "cell", OneToOne(), np.array([0.3]))
    export_nir(Network((1,), [Layer("cell", (1,), neuron)], [link]), tmp_path / "a.nir")
    assert run_graph(nir.read(tmp_path / "a.nir"), np.ones((1, 1))).item() == fires


@pytest.mark.parametrize("shifts", [3, 48])
def test_convolution_pooling_and_flattening(tmp_path, shifts):
    rng, neuron = np.random.default_rng(3), DiscreteLIF(reset="zero").define()
    shapes = {"maps": (4, 4, 3), "pooled": (2, 2, 3), "output": (7,)}
    layers = [Layer(name, shape, neuron) for name, shape in shapes.items()]
    layers[0].values["threshold_shift"] = np.resize(rng.uniform(-0.4, 0.4, shifts), 48)
    links = [
        Projection(STIMULUS, "maps", Convolution(3, 2, 1), rng.normal(0.1, 0.4, (3, 3, 2, 3))),
        Projection("maps", "pooled", Pooling(2), np.array([0.41, 0.73, 0.57]), 0.9),
        Projection("pooled", "output", Dense(), rng.normal(0.1, 0.5, (12, 7))),
    ]
    check_export(Network((7, 8, 2), layers, links), tmp_path / "a.nir", 3, moved=True)
    kinds = [each.connectivity for each in import_nir(tmp_path / "a.nir").projections]
    assert kinds == [each.connectivity for each in links]


def test_delays_loops_and_shortcuts(tmp_path):
    network, rng = chain(DiscreteLIF(reset="zero"), 0.8), np.random.default_rng(4)
    network.projections[0].delay, network.dt = 2, 2 * ms
    loop = Sparse(np.repeat(np.arange(12), 3), rng.integers(12, size=36))
    network.projections += [
        Projection("hidden", "hidden", loop, rng.normal(0, 0.6, 36)),
        Projection("output", "output", Dense(), rng.normal(0, 0.4, (9, 9)), delay=1),
        Projection(STIMULUS, "output", Dense(), rng.normal(0, 0.5, (8, 9))),
    ]
    check_export(network, tmp_path / "a.nir", 1)


def test_event_frames_stay_channels_first(tmp_path):
    rng = np.random.default_rng(1)
    brief = Brief((2, 3, 4), 1 * ms, DiscreteLIF(reset="zero"), (9,), 3, True, "all", None, rng)
    network = ConvDense(2, strength=2).build(brief)
    network.projections[-1].gain = 2.0
    graph = check_export(network, tmp_path / "a.nir", 3)
    assert graph.input_type[STIMULUS].tolist() == [2, 3, 4]


def test_a_classifier_predicts_the_same_after_writing_and_reading(tmp_path):
    y = np.arange(6) % 2
    X = SpikeTrains(np.random.default_rng(0).random((6, 10, 8)) < 0.2 + 0.4 * y[:, None, None])
    options = {"readout": "count", "backend": "numpy"}
    model = SpikingClassifier(architecture=chain(LIF()), **options).fit(X, y)
    export_nir(model, tmp_path / "a.nir", step=1 * ms)
    read = SpikingClassifier(architecture=import_nir(tmp_path / "a.nir"), **options).fit(X, y)
    scores = model.decision_function(X)
    assert np.ptp(scores)
    np.testing.assert_allclose(read.decision_function(X), scores)


@pytest.mark.parametrize(
    ("model", "feature"),
    [
        (own("dv/dt = -v/(5*ms) : 1", "v -= 1"), "reset by subtraction"),
        (own("dv/dt = -v/(5*ms) : 1", "old = v; v = old - 1"), "reset by subtraction"),
        (own("dv/dt = -v/(5*ms) : 1", "v *= 0.5"), "a partial reset"),
        (own("dv/dt = -v/(5*ms) : 1", ""), "a spike that does not reset"),
        (own("dv/dt = -v**2/(5*ms) : 1"), "equations that are not linear"),
        (own("dv/dt = -int(v)/(5*ms) : 1"), "equations that are not linear"),
        (own("dv/dt = xi/sqrt(ms) : 1"), "noise"),
        (own("dv/dt = int(t > 9*ms)/ms : 1"), "equations that change with time"),
        (own("dv/dt = v/(5*ms) : 1"), "a state that grows"),
        (own("dv/dt = (I - v)/ms : 1\nI : 1", input="I"), "an input current that is held"),
        (LIF(adaptation=0.1), r"adaptation \(theta\)"),
        (LIF(refractory=2 * ms), "a refractory time"),
        (LevyBaxter(), "stochastic synapses"),
        (MetaNeuron(), r"adaptation \(u\)"),
    ],
)
def test_what_nir_lacks_is_refused_by_layer_and_feature(tmp_path, model, feature):
    with pytest.raises(ValueError, match=f"layer 'hidden' .*: it has {feature}"):
        export_nir(chain(model), tmp_path / "a.nir")
    assert not list(tmp_path.iterdir())


def test_spikes_that_precede_the_input_are_reported(tmp_path):
    with pytest.warns(UserWarning, match="fire before any input"):
        export_nir(chain(Perceptron(bias=2)), tmp_path / "a.nir")


def lif(shape, tau=4e-3, threshold=0.3):
    full = np.ones(shape)
    return nir.LIF(tau * full, 3 * full, 0.1 * full, threshold * full, -0.1 * full)


def write(path, *nodes):
    nir.write(path, nir.NIRGraph.from_list(*nodes))
    return nir.read(path)


def test_a_foreign_graph_with_biases_and_chains_of_linear_nodes(tmp_path):
    normal, two, ones = np.random.default_rng(5).normal, np.full(2, 2), np.ones(6)
    graph = write(
        tmp_path / "a.nir",
        nir.Conv2d((8, 8), normal(0, 0.4, (3, 2, 3, 3)), 1, 1, 1, 1, normal(0, 0.1, 3)),
        nir.IF(np.ones((3, 8, 8)), np.ones((3, 8, 8))),
        nir.AvgPool2d(two, two, 0 * two),
        nir.Conv2d((4, 4), normal(0, 0.5, (2, 3, 3, 3)), 1, 1, 1, 1, normal(0.1, 0.1, 2)),
        lif((2, 4, 4)),
        nir.SumPool2d(two, two // 2, 0 * two),
        nir.Flatten({"input": np.array([2, 3, 3])}, 0),
        nir.Affine(normal(0, 0.3, (6, 18)), normal(0, 0.3, 6)),
        nir.Scale(normal(1, 0.2, 6)),
        nir.CubaLIF(2e-3 * ones, 5e-3 * ones, 2 * ones, 0 * ones, normal(0.1, 0.3, 6), w_in=1.5),
    )
    raster, network = raster_for((2, 8, 8)), import_nir(tmp_path / "a.nir", step=1 * ms)
    expected = run_graph(graph, raster, 1e-3)
    assert 0.05 < expected.mean() < 0.8
    np.testing.assert_array_equal(simulate(network, raster, network.latency), expected)
    assert [each.connectivity.kind for each in network.projections].count("convolution") == 2
    export_nir(network, tmp_path / "b.nir")
    np.testing.assert_array_equal(run_graph(nir.read(tmp_path / "b.nir"), raster), expected)


@pytest.mark.parametrize("end", [[], [nir.LI(np.full(2, 3.0), np.full(2, 2.0), np.full(2, 0.2))]])
def test_an_output_that_does_not_spike(tmp_path, end):
    normal = np.random.default_rng(6).normal
    nodes = nir.Linear(normal(size=(5, 4))), lif(5, tau=4), nir.Linear(normal(size=(2, 5))), *end
    expected = run_graph(write(tmp_path / "a.nir", *nodes), raster := raster_for((4,)), 1)
    network = import_nir(tmp_path / "a.nir", step=1 * second)
    np.testing.assert_allclose(simulate(network, raster, 2, trace=True), expected, atol=1e-5)
    export_nir(network, tmp_path / "b.nir")
    np.testing.assert_allclose(run_graph(nir.read(tmp_path / "b.nir"), raster), expected, atol=1e-5)


def test_snntorchs_step_is_recognised_and_a_subgraph_is_opened(tmp_path):
    normal, ones = np.random.default_rng(7).normal, np.ones(5)
    inner = {"lif": nir.LIF(5e-4 * ones, 5 * ones, 0 * ones, ones)}
    inner |= {"w": nir.Linear(normal(size=(5, 5))), "a": nir.Input([5]), "b": nir.Output([5])}
    edges = [*pairwise(["a", "lif", "w", "lif", "b"])]
    first = nir.Linear(normal(0.3, 1, (5, 4)))
    write(tmp_path / "a.nir", first, nir.NIRGraph(inner, edges), nir.Output([5]))
    flat = nir.NIRGraph(inner | {"a": first}, edges)
    expected = run_graph(flat, raster := raster_for((4,)))
    assert expected.any()
    np.testing.assert_array_equal(simulate(import_nir(tmp_path / "a.nir"), raster, 1), expected)


@pytest.mark.parametrize(
    ("node", "step", "message"),
    [
        (lif(2), None, r"'lif' \(LIF\): the file does not say how long a step is"),
        (lif(2), 5 * ms, "'lif' .* below the step"),
        (lif(2), 0.001, "step must be a positive time"),
        (nir.Threshold(np.ones(2)), None, "'threshold' .* no counterpart"),
        (nir.Delay(np.array([1e-3, 2e-3])), 1 * ms, "'delay' .* same whole number"),
        (nir.Conv2d((5, 5), np.ones((1, 1, 2, 2)), 1, 0, 2, 1, np.ones(1)), None, "dilated"),
    ],
)
def test_what_cannot_be_imported_is_refused_by_node(tmp_path, node, step, message):
    write(tmp_path / "a.nir", node)
    with pytest.raises(ValueError, match=message):
        import_nir(tmp_path / "a.nir", step)


def test_bad_files_and_arguments(tmp_path, monkeypatch):
    path = tmp_path / "a.nir"
    with pytest.raises(ValueError, match="a Network or a fitted classifier"):
        export_nir(SpikingClassifier(), path)
    export_nir(chain(Perceptron()), path)
    (tmp_path / "cut.nir").write_bytes(path.read_bytes()[:900])
    with pytest.raises(ValueError, match=r"cut\.nir as a NIR graph: .*truncated"):
        import_nir(tmp_path / "cut.nir")
    monkeypatch.setattr(nir_import, "MAX_BYTES", 500)
    with pytest.raises(ValueError, match="more than the limit of 500 bytes"):
        import_nir(path)
    monkeypatch.setitem(sys.modules, "nir", None)
    with pytest.raises(ImportError, match="extra 'exchange'"):
        import_nir(path)
