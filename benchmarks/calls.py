"""Whole calls in a warm process, the share of `fit` that is compiled, and tenfold sizes."""

import ctypes
from contextlib import contextmanager
from functools import partial

import numpy as np
from harness import Row, clock, data_folder, sized, timed, wanted

from spikewright.datasets import load
from spikewright.encoders import SpikeTrains
from spikewright.learning import STDP
from spikewright.models import LIF, Feedforward
from spikewright.simulations import SpikingClassifier
from spikewright.simulations.backends import cpp


def classifier(**settings):
    return SpikingClassifier(LIF(), STDP(), random_state=0, **settings)


@contextmanager
def compiled_time():
    """Yield a list that collects the seconds of each ctypes call into the loaded networks."""
    spans = []

    def watched(function, *arguments):
        started = clock()
        result = function(*arguments)
        spans.append(clock() - started)
        return result

    functions = [
        (library, name, each)
        for library in cpp._loaded.values()
        for name, each in vars(library).items()
        if isinstance(each, ctypes._CFuncPtr)
    ]
    for library, name, each in functions:
        setattr(library, name, partial(watched, each))
    try:
        yield spans
    finally:
        for library, name, each in functions:
            setattr(library, name, each)


def mnist():
    train, test = load(data_folder("mnist")).split()
    X, y = train.X[: sized(10_000, 200)], train.y[: sized(10_000, 200)]
    model = classifier().fit(X[:200], y[:200])
    with compiled_time() as spans:
        ours = timed(partial(model.fit, X, y), repeat=1)
    note = f"{sum(spans) / ours.seconds:.0%} of it in the compiled simulation"
    yield Row(f"`fit`, MNIST, {len(X):,} images, epochs={model.epochs}", ours, note=note)
    for some in (test.X[:1], test.X[: len(X)]):
        yield Row(
            f"`predict`, MNIST, {len(some):,} of its images", timed(partial(model.predict, some))
        )


def tenfold(name, sizes, task):
    """Time `fit` and `predict` at two sizes. ``task(size)`` gives the model, `X` and `y`."""
    before = {}
    for size in sized(sizes, sizes[:1]):
        model, X, y = task(size)
        model.fit(X[:16], y[:16])
        for method, call in (
            ("fit", partial(model.fit, X, y)),
            ("predict", partial(model.predict, X)),
        ):
            ours = timed(call, repeat=2)
            growth = ours.seconds / before.setdefault(method, ours.seconds)
            note = f"{growth:.1f} times the time at a tenth of the size" if size != sizes[0] else ""
            epochs = f", epochs={model.epochs}" if method == "fit" else ""
            yield Row(f"`{method}`, {name.format(size)}{epochs}", ours, note=note)


def by_samples(samples):
    data = load("markov", samples=sized(samples, 100))
    return classifier(), data.X, data.y


def noise(samples, steps, channels):
    spikes = (
        np.random.default_rng(0).random((sized(samples, 32), steps, channels), np.float32) < 0.2
    )
    return SpikeTrains(spikes), np.arange(len(spikes)) % 2


def by_steps(steps):
    return classifier(epochs=1), *noise(2000, steps, 128)


def by_synapses(size):
    return classifier(epochs=1, size=size, architecture=Feedforward(size)), *noise(256, 16, size)


def rows():
    if wanted("`fit`, MNIST") or wanted("`predict`, MNIST"):
        yield from mnist()
    for name, sizes, task in (
        ("markov, {:,} samples", (2000, 20_000), by_samples),
        ("2,000 samples of {} steps", (32, 320), by_steps),
        ("256 samples, full weights between layers of {:,}", (128, 405), by_synapses),
        ("256 samples, full weights between layers of {:,}", (324, 1024), by_synapses),
    ):
        if any(wanted(f"`{method}`, {name.format(sizes[1])}") for method in ("fit", "predict")):
            yield from tenfold(name, sizes, task)
