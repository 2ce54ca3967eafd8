"""The back ends under test, and networks that hold every model, rule and connectivity."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from brian2 import ms, mV
from brian2.devices.cpp_standalone.device import CPPStandaloneDevice

from spikewright import models
from spikewright.encoders import CurrentEncoder, SpikeTrains
from spikewright.learning import SDSP, STDP, Context, RewardSTDP, Tempotron
from spikewright.learning.rule import LocalRule, Plasticity
from spikewright.learning.spiking_layers import spiking_network
from spikewright.models import (
    LIF,
    STIMULUS,
    Convolution,
    Dense,
    Layer,
    Network,
    OneToOne,
    Pooling,
    Projection,
    Sparse,
)
from spikewright.models.ann import MaxPool, Weighted
from spikewright.simulations import Simulator
from spikewright.simulations.backends import BACKENDS, availability
from spikewright.simulations.backends.gpu import Cuda
from spikewright.simulations.compiler import find_compiler
from spikewright.simulations.gpu.toolkit import run_tool

INCLUDE = re.compile(r"^\s*#\s*include\s*[<\"].+[>\"]", re.MULTILINE)
CUDA_HEADERS = """cuda curand curand_kernel cuda_profiler_api thrust/sort thrust/reduce
    thrust/unique thrust/host_vector thrust/device_vector thrust/system_error"""
LANED = ["genn", "genn-cpu", "cuda", "cuda-on-cpu"]


class CudaOnCpu(Cuda):
    """brian2cuda's project, with each kernel's threads run in turn by the processor."""

    def build(self, program, widths, folder):
        from spikewright.simulations.gpu import cuda

        cuda.generate(program, folder)
        source = (folder / "cuda_main.cu").read_text()
        (folder / "all.cpp").write_text(re.sub(r"(\w+)<<<(.*?)>>>", r"LAUNCH(\2) \1", source))
        (folder / "thrust").mkdir()
        for name in CUDA_HEADERS.split():
            (folder / f"{name}.h").touch()
        compile_plainly(folder, "-include", str(Path(__file__).with_name("cuda_on_cpu.h")))


def compile_plainly(folder, *options):
    run_tool([*find_compiler(), "-std=c++17", "-w", "-I.", *options, "all.cpp", "-omain"], folder)


def compile_as_one_file(device, directory, *_):
    """Stand in for Brian2's makefile, which takes a second for each of hundreds of files."""
    folder, headers, bodies = Path(directory), {}, []
    names = sorted(device.writer.source_files, key=lambda name: "code_objects/" not in name)
    for number, name in enumerate(names):
        text = (folder / name).read_text()
        headers |= dict.fromkeys(h for h in INCLUDE.findall(text) if "code_objects/" not in h)
        body = INCLUDE.sub("", text)
        apart = f"namespace unit{number} {{\n{body}\n}}\nusing namespace unit{number};"
        bodies.append(apart if "code_objects/" in name else body)
    (folder / "all.cpp").write_text("\n".join([*headers, *bodies]))
    compile_plainly(folder, "-Ibrianlib")


@pytest.fixture(autouse=True)
def stand_ins(monkeypatch):
    monkeypatch.setattr(CPPStandaloneDevice, "compile_source", compile_as_one_file)
    monkeypatch.setitem(BACKENDS, "cuda-on-cpu", CudaOnCpu(on_card=False))
    monkeypatch.setitem(availability.NEEDS, "cuda-on-cpu", (availability._brian2cuda,))


def present(name):
    if lacking := availability.missing(name):
        pytest.skip(f"{name} needs {lacking[0]}")
    return name


@pytest.fixture(params=["cpp", "numpy", *LANED])
def backend(request, stand_ins):
    """Each back end that works here, except the reference."""
    return present(request.param)


@pytest.fixture(params=LANED)
def laned(request, stand_ins):
    """Each back end with lanes that works here."""
    return present(request.param)


@dataclass
class Case:
    network: Network
    spikes: SpikeTrains
    rules: dict = field(default_factory=dict)
    traces: list = field(default_factory=list)

    def __post_init__(self):
        self.keys, self.labels = np.arange(len(self.spikes)) - 3, np.arange(len(self.spikes)) % 2
        self.layers = [each.name for each in self.network.layers if each.neuron.threshold]
        for number, rule in self.rules.items():
            projection = self.network.projections[number]
            neuron = self.network.layer(projection.target).neuron
            self.rules[number] = rule.define(Context(projection, 20, ms, neuron, 40, 0.2, 0.2, 2))

    def run(self, backend, dtype="float64"):
        simulator = Simulator(self.network, backend, dtype)
        if self.rules:
            return simulator.learn(self.rules, self.spikes, self.keys, self.labels, self.layers)
        return simulator.run(self.spikes, self.keys, self.layers, self.traces)


def images(rng):
    lif = LIF(refractory=2 * ms).define()
    layers = [
        Layer("input", (7, 6, 2), lif),
        Layer("maps", (4, 3, 5), models.MetaNeuron().define()),
        Layer("pool", (2, 1, 5), lif),
    ]
    projections = [
        Projection(STIMULUS, "input", OneToOne(), np.ones(84), 1.2),
        Projection("input", "maps", Convolution(3, 2, 1), rng.random((3, 3, 2, 5)), 0.4),
        Projection("maps", "pool", Pooling(2), rng.uniform(0.8, 1, 5), 0.55),
    ]
    return Network((7, 6, 2), layers, projections), SpikeTrains(rng.random((6, 20, 7, 6, 2)) < 0.2)


def plastic_kernels(rng):
    return Case(*images(rng), {1: STDP(0.002), 2: STDP(0.002)})


class OwnRule(LocalRule):
    """Reads what the built-in rules do not: indices, constants, and the side that fired."""

    def define(self, context):
        return Plasticity(
            {"rate": 1e-3},
            on_pre="half = 0.5; w += half*rate*(level_pre + 0.02*(i - j + N_post))",
            on_post="w *= 1 - rate*v_post - rate*int(t > 5.5*ms)",
            sample_end=(("synapse", "w += rate*rand()*t/ms"),),
        )


def projections(rng):
    """Each connectivity, a delay and noise; and spikes of a rule's own in a recurrent layer."""
    (network, spikes), noisy = images(rng), models.LevyBaxter().define()
    network.layers += [Layer("hidden", (40,), noisy), Layer("s", (37,), LIF().define(), {}, 2)]
    repeated = Sparse(np.sort(rng.integers(40, size=300)), rng.integers(40, size=300))
    state = {"X": rng.random((40, 37)), "strong": rng.random((40, 37))}
    unreliable = {"synapse": noisy.synapse}
    network.projections += [
        Projection("pool", "hidden", Dense(), rng.random((10, 40)), 1.2, delay=2, **unreliable),
        Projection("hidden", "hidden", repeated, rng.random(300), 0.2, **unreliable),
        Projection("input", "hidden", Dense(), rng.random((84, 40)), 0.05, **unreliable),
        Projection("hidden", "s", Dense(), rng.normal(0.2, 1, (40, 37)), 0.1, state=state),
        Projection("hidden", "s", Dense(), rng.normal(0.2, 1, (40, 37)), 0.1),
        Projection("s", "s", Dense(), rng.normal(0, 1, (37, 37)), 0.05),
        Projection("input", "s", Dense(), rng.normal(0, 1, (84, 37)), 0.05, delay=3),
    ]
    untaught = SDSP(teacher=False, goal=0.5, drift=0.05)
    rules = {4: STDP(0.01), 5: STDP(0.01, homeostasis=0.01), 6: untaught, 7: Tempotron(0.5)}
    return Case(network, spikes, rules | {8: OwnRule()})


OWN = models.Neuron(
    """
    dv/dt = (rest - v - w + clip(g, 0*mV, 90*mV))/tau + 2*mV*xi/sqrt(tau) : volt (unless refractory)
    dg/dt = -g/(3*ms) : volt
    dw/dt = (int(3.7 + i/N)*mV*exprel(-t/tau) - w)/tau : volt
    """,
    "v > -50*mV",
    "v = rest; kick = 2*rand()*mV; w += kick",
    input="g",
    parameters={"rest": -70 * mV, "tau": 5 * ms},
    initial={"v": "rest + 5*mV*rand()"},
    refractory=2 * ms,
    name="Own",
)
GAINS = {
    LIF(adaptation=0.1, refractory=2 * ms): 0.05,
    models.Perceptron(): 0.1,
    models.LevyBaxter(): 0.25,
    models.MetaNeuron(): 0.04,
    models.DiscreteLIF(): 0.04,
    models.LoihiNeuron(): 4.0,
    OWN: 2.0,
}


def every_model(rng, rules=()):
    """A layer of each model, with one projection that is fixed and one for each rule."""
    relay = Projection(STIMULUS, "input", OneToOne(), np.ones(24), 1.1)
    network, chosen = Network((24,), [Layer("input", (24,), LIF().define())], [relay]), {}
    for model, gain in GAINS.items():
        neuron = model.define()
        network.layers.append(Layer(neuron.name, (21,), neuron, populations=2))
        for rule in (None, *rules):
            chosen |= {len(network.projections): rule} if rule else {}
            each = Projection("input", neuron.name, Dense(), rng.uniform(-0.3, 1, (24, 21)))
            each.gain, each.synapse = 5 * gain / (1 + len(rules)), neuron.synapse
            each.state = {"X": rng.random((24, 21)), "strong": rng.random((24, 21))}
            network.projections.append(each)
    traces = [("Own", "v"), ("LIF", "level")]
    return Case(network, SpikeTrains(rng.random((11, 20, 24)) < 0.2), chosen, traces)


def every_model_and_rule(rng):
    return every_model(rng, [STDP(0.01), SDSP(chance=0.7), RewardSTDP(0.2), Tempotron(0.2)])


def converted(rng):
    def weighted(name, shape, link, size, activation):
        weights, bias = rng.normal(0.1, 0.3, size), rng.normal(0, 0.1, shape[-1])
        return Weighted(name, shape, link, weights, bias, activation)

    layers = [
        weighted("conv", (4, 4, 3), Convolution(3), (3, 3, 1, 3), "relu"),
        MaxPool("pool", (2, 2, 3), Convolution(2, 2)),
        weighted("hidden", (9,), Dense(), (12, 9), "relu"),
        weighted("scores", (3,), Dense(), (9, 3), "linear"),
    ]
    X = rng.integers(256, size=(5, 6, 6, 1), dtype=np.uint8)
    ann, encoder = models.ANN((6, 6, 1), layers, spread=255.0), CurrentEncoder().fit(X)
    network, _ = spiking_network(
        ann, encoder, {0: np.full(3, 2), 2: np.full(9, 4)}, 0.5, True, None
    )
    network.hold = 24
    return Case(network, encoder.transform(X), traces=[("output", "v")])


CASES = (plastic_kernels, projections, every_model, every_model_and_rule, converted)


@pytest.fixture
def case():
    """Return a function that makes a case by its name, with weights and data from a seed."""
    by_name = {each.__name__: each for each in CASES}
    return lambda name, seed=0: by_name[name](np.random.default_rng(seed))
