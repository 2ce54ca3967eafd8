import os
import tempfile
from pathlib import Path

import numpy as np
import pytest
from brian2 import ms
from hypothesis import settings

from spikewright.datasets import bernoulli
from spikewright.encoders import SpikeTrains
from spikewright.learning import Context
from spikewright.models import STIMULUS, Dense, Layer, Network, OneToOne, Perceptron, Projection
from spikewright.simulations import Simulator

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ["MPLBACKEND"] = "agg"


def pytest_configure(config):
    """Give the run one empty build cache, which parallel workers inherit."""
    if not hasattr(config, "workerinput"):
        cache = tempfile.TemporaryDirectory()
        config.add_cleanup(cache.cleanup)
        os.environ["SPIKEWRIGHT_CACHE"] = cache.name


@pytest.fixture(scope="session")
def mnist_folder():
    folder = Path(os.environ.get("SPIKEWRIGHT_DATA", "missing")) / "mnist"
    if not folder.is_dir():
        pytest.skip("set SPIKEWRIGHT_DATA to a folder that holds mnist/")
    return folder


@pytest.fixture(params=["cpp", "numpy"])
def backend(request):
    return request.param


@pytest.fixture(scope="session")
def bits():
    return bernoulli(p=(0.1, 0.3), samples=80, length=256, random_state=0)


@pytest.fixture
def drive():
    """Run one layer behind dense weights on rasters of shape (samples, steps, channels)."""

    def run(model, raster, weights, backend="cpp", record=(), dtype="float64", keys=None):
        neuron, spikes, weights = model.define(), SpikeTrains(raster), np.array(weights, float)
        layer = Layer("cell", weights.shape[1:], neuron)
        link = Projection(STIMULUS, "cell", Dense(), weights, synapse=neuron.synapse)
        network = Network(weights.shape[:1], [layer], [link])
        network.check()
        keys = np.arange(len(spikes)) if keys is None else keys
        traces = [("cell", name) for name in record]
        outcome = Simulator(network, backend, dtype).run(spikes, keys, ["cell"], traces)
        return np.asarray(outcome.spikes["cell"]), {n: outcome.traces["cell", n] for n in record}

    return run


@pytest.fixture
def pair():
    """Make a plastic synapse between two relays, fire them at given steps, and return it.

    A spike listed in `pre` arrives at the synapse in that step; one in `post` is fired in it.
    """

    def run(rule, pre, post, weight=0.5, steps=20, label=0, state=None, backend="cpp", **options):
        relay = Perceptron().define()
        target = options.get("target", Perceptron()).define()
        layers = [Layer("pre", (1,), relay), Layer("post", (1,), target)]
        plastic = Projection(
            "pre", "post", OneToOne(), np.array([weight]), options.get("gain", 0.0)
        )
        plastic.state = {name: np.array([value]) for name, value in (state or {}).items()}
        network = Network(
            (2,),
            layers,
            [
                Projection(STIMULUS, "pre", Dense(), np.array([[1.0], [0.0]])),
                Projection(
                    STIMULUS, "post", Dense(), np.array([[0.0], [options.get("kick", 9.0)]])
                ),
                plastic,
            ],
        )
        raster = np.zeros((1, steps, 2), bool)
        raster[0, np.array(pre, int) - 2, 0] = raster[0, np.array(post, int) - 1, 1] = True
        context = Context(plastic, steps, 1 * ms, target, 1, 0.1, 0.1, populations=2)
        plasticity = rule.define(context)
        Simulator(network, backend, "float64").learn(
            {2: plasticity}, SpikeTrains(raster), np.zeros(1, int), np.array([label])
        )
        plastic.parameters, plastic.layer = plasticity.parameters, layers[1]
        return plastic

    return run
