"""The cpp back end against stock cpp_standalone, on the same equations, in float32, on one thread.

Stock Brian2 is charged only for the loop over time steps inside its binary. We are charged for the
whole Python call. Both record every layer's spikes.
"""

import copy
import os
import resource
import tempfile
import time
import timeit

import numpy as np
from brian2.devices.cpp_standalone.device import CPPStandaloneDevice
from tables import header, row, run_sections

from spikewright.datasets import load
from spikewright.learning import SDSP, STDP, RewardSTDP, Tempotron
from spikewright.models import LIF, LevyBaxter
from spikewright.simulations import Simulator, SpikingClassifier, compiler
from spikewright.simulations.assembly import private_device
from spikewright.simulations.backends import cpp
from spikewright.simulations.backends.stock import build_brian
from spikewright.simulations.device import SpikewrightDevice
from spikewright.simulations.planning import plan
from spikewright.simulations.training import Training

CASES = {
    "STDP": (LIF(), STDP()),
    "Levy-Baxter": (LevyBaxter(), None),
    "Levy-Baxter, STDP": (LevyBaxter(), STDP()),
    "tempotron": (LIF(), Tempotron()),
    "reward STDP (and BAL)": (LIF(), RewardSTDP()),
    "SDSP, taught": (LIF(), SDSP()),
    "SDSP, untaught": (LIF(), SDSP(teacher=False)),
}
SAMPLES = {128: 1000, 1024: 24}


class Workload:
    """The classifier's default network on `markov`, 200 samples into its training."""

    def __init__(self, neuron, rule, size):
        data, samples = load("markov", samples=1200), SAMPLES[size]
        model = SpikingClassifier(neuron, rule, size, epochs=0, random_state=0)
        spikes = model.fit(data.X[:200], data.y[:200]).encode(data.X)
        self.network, self.rules = model.network_, {}
        if rule:
            training = Training(model._runner(), spikes, data.y, 1, np.random.default_rng(0), id)
            training.calibrate()
            rule.prepare(training)
            training.present(rule, np.arange(200), (0, 0))
            self.rules = training.plasticity(rule)
        self.layers = [layer.name for layer in self.network.layers]
        self.inputs = spikes[-samples:], np.arange(samples), data.y[-samples:], self.layers
        self.batch = Simulator(self.network).batch(*self.inputs)
        self.plan = plan(self.network, "float32", self.rules)

    def resident(self):
        """Return the best seconds of three, and the spikes."""
        times = []
        for _ in range(3):
            simulator = Simulator(copy.deepcopy(self.network))
            simulator.learn(
                self.rules, *(each[:1] for each in self.inputs[:3])
            )  # align the weights
            started = time.perf_counter()
            outcome = simulator.learn(self.rules, *self.inputs)
            times.append(time.perf_counter() - started)
        return min(times), sum(each.totals().sum() for each in outcome.spikes.values())

    def project(self, device, run=True):
        """Build a standalone project; return the best seconds of three, and the spikes."""
        with tempfile.TemporaryDirectory() as folder, private_device(device, "float32"):
            model = build_brian(self.plan, self.batch)
            model.network.run(model.duration, namespace={})
            device.build(directory=folder, run=False, with_output=False, clean=True)
            if run:
                times = [device.run(with_output=False) or device._last_run_time for _ in range(3)]
                return min(times), sum(each.num_spikes for each in model.monitors.values())


def steps():
    header("network", "neurons", "stock (µs a step)", "ours", "ratio", "spikes, ours / stock")
    for name, case in CASES.items():
        for size in SAMPLES:
            work = Workload(*case, size)
            (ours, our_spikes), (stock, spikes) = (
                work.resident(),
                work.project(CPPStandaloneDevice()),
            )
            scale = 1e6 / SAMPLES[size] / work.batch.period
            ratio, agreement = f"{stock / ours:.1f}", f"{our_spikes / spikes:.3f}"
            row(name, size, f"{stock * scale:.1f}", f"{ours * scale:.1f}", ratio, agreement)


def dropin():
    header("STDP, neurons", "stock (µs a step)", "set_device('spikewright')", "ratio")
    for size in SAMPLES:
        work = Workload(*CASES["STDP"], size)
        stock, ours = (work.project(kind())[0] for kind in (CPPStandaloneDevice, SpikewrightDevice))
        scale = 1e6 / SAMPLES[size] / work.batch.period
        row(size, f"{stock * scale:.1f}", f"{ours * scale:.1f}", f"{stock / ours:.1f}")


def cpu_seconds(call):
    def used():
        both = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(each.ru_utime + each.ru_stime for each in both)

    before = used()
    call()
    return used() - before


def builds():
    """Code generation and compiling together, for STDP at 128 neurons."""
    work = Workload(*CASES["STDP"], 128)
    work.batch = Simulator(work.network).batch(*(each[:2] for each in work.inputs[:3]))
    header("build", "CPU seconds", "stock / this")
    stock = cpu_seconds(lambda: work.project(CPPStandaloneDevice(), run=False))
    row("stock", f"{stock:.1f}", 1)
    with tempfile.TemporaryDirectory() as os.environ["SPIKEWRIGHT_CACHE"]:
        for name, build in (
            ("cpp, cold", lambda: cpp.load(work.plan.blueprint)),
            ("cpp, from the disk cache", lambda: cpp.load(work.plan.blueprint)),
            ("drop-in device, cold", lambda: work.project(SpikewrightDevice(), run=False)),
        ):
            cpp._loaded.clear()
            compiler._fingerprint.cache_clear()
            seconds = cpu_seconds(build)
            row(name, f"{seconds:.2f}", f"{stock / seconds:.1f}")
    del os.environ["SPIKEWRIGHT_CACHE"]


def calls():
    """Whole calls on a warm cache: `markov`, LIF, STDP, 128 neurons."""
    data = load("markov", samples=20000)
    X, y = data.X, data.y
    model = SpikingClassifier(LIF(), STDP(), random_state=0).fit(X[:200], y[:200])
    header("call", "ms")
    for name, call, number in (
        ("fit, 2,000 samples, 10 epochs", lambda: model.fit(X[:2000], y[:2000]), 1),
        ("fit, 20,000 samples, 10 epochs", lambda: model.fit(X, y), 1),
        ("predict, 1 sample", lambda: model.predict(X[:1]), 100),
        ("predict, 10,000 samples", lambda: model.predict(X[:10000]), 1),
    ):
        row(name, f"{min(timeit.repeat(call, number=number, repeat=2)) / number * 1e3:.1f}")


if __name__ == "__main__":
    run_sections(__doc__, steps, dropin, builds, calls)
