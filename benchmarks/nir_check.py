"""Do networks give the same spikes and classes in snnTorch, by way of a NIR file?

Set PEER_PYTHON if torch, snntorch, nir and nirtorch are in another environment.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from tables import header, row, run_sections

from spikewright.analysis.readouts import Response
from spikewright.datasets import Dataset, load
from spikewright.encoders import RateEncoder, SpikeTrains
from spikewright.learning import Backprop
from spikewright.models import LIF, ConvDense, DiscreteLIF
from spikewright.simulations import Simulator, SpikingClassifier
from spikewright.simulations.nir_export import export_nir
from spikewright.simulations.nir_import import import_nir


def peer(action, graph, rasters):
    inputs, outputs = graph.with_name("in.npy"), graph.with_name("out.npy")
    np.save(inputs, rasters)
    python = os.environ.get("PEER_PYTHON", sys.executable)
    script = Path(__file__).with_name("nir_snntorch.py")
    subprocess.run([python, script, action, graph, inputs, outputs], check=True, stdout=sys.stderr)
    return np.load(outputs)


def compare(name, data, **options):
    train, test = data.split(200)
    model = SpikingClassifier(epochs=8, random_state=0, **options).fit(train.X, train.y)
    ours, latency = np.asarray(model.simulate(test.X)["output"]), model.network_.latency
    with tempfile.TemporaryDirectory() as folder:
        export_nir(model, graph := Path(folder) / "model.nir")
        spikes = peer("run", graph, np.asarray(model.encode(test.X)))
    # snnTorch passes a spike through all layers in one step; we take one for each.
    spikes = np.pad(spikes, ((0, 0), (latency, 0), (0, 0)))
    response = Response(SpikeTrains(spikes), model.network_.layers[-1].populations)
    scores = model.readout_.decide(model.readout_.features(response))
    theirs, own = model.classes_[scores.argmax(axis=1)], model.predict(test.X)
    accuracies = (f"{np.mean(each == test.y):.1%}" for each in (own, theirs))
    same = f"{np.sum(theirs == own)} of {len(own)}"
    row(name, *accuracies, same, ours.sum(), np.sum(ours != spikes))


def export():
    header("network", "accuracy", "in snnTorch", "same class", "output spikes", "differing")
    patterns, digits = load("patterns", samples=1000), load_digits()
    compare("LIF, dense, patterns", patterns, neuron=LIF(), rule=Backprop(), size=(64, 40))
    compare(
        "DiscreteLIF, convolution, 8x8 digits",
        Dataset(digits.images / 16, digits.target),
        neuron=DiscreteLIF(reset="zero"),
        rule=Backprop(learn_neurons=False),  # snnTorch takes one threshold for a feature map
        architecture=ConvDense(8),
        encoder=RateEncoder(steps=16),
        size=(40,),
        readout="count",
    )


def foreign():
    header("network", "output spikes", "differing")
    rasters = np.random.default_rng(0).random((50, 40, 20)) < 0.3
    with tempfile.TemporaryDirectory() as folder:
        theirs = peer("write", graph := Path(folder) / "model.nir", rasters)
        network = import_nir(graph)
    name = network.layers[-1].name
    ours = Simulator(network).run(SpikeTrains(rasters), np.arange(50), [name]).spikes[name]
    differing = np.sum(np.asarray(ours)[:, network.latency :] != theirs)
    row("Synaptic and Leaky with biases, from snnTorch", theirs.sum(), differing)


if __name__ == "__main__":
    run_sections(__doc__, export, foreign)
