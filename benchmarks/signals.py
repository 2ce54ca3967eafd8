"""The encoders of signals against the same codes in plain NumPy and SciPy, and a long recording.

Both sides get the same fitted scales, and the plain ones work on all trials at once.
"""

from functools import partial

import numpy as np
from harness import Row, attempt, sized, timed, wanted
from scipy.signal import lfilter, sosfilt

from spikewright.encoders import (
    DeltaEncoder,
    FilterBankEncoder,
    LIFEncoder,
    MedianEncoder,
    Signals,
    ThresholdEncoder,
)

STEPS, CHANNELS = 1024, 4


def median(encoder, X):
    return centred(X) > 0


def threshold(encoder, X):
    x, lower = centred(X)[..., None], np.arange(encoder.levels) < encoder.levels // 2
    return np.concatenate([x < encoder.levels_[:, lower], x > encoder.levels_[:, ~lower]], axis=3)


def bank(encoder, X):
    mirrored = X[:, int(2 / encoder.edges_[0]) : 0 : -1]
    padded = np.concatenate([mirrored, X], axis=1) - mirrored.mean(axis=1, keepdims=True)
    designs = np.moveaxis(encoder.sections_, -1, 0).copy()
    levels = encoder.levels_.reshape(CHANNELS, len(designs), -1)
    spikes = np.zeros((*X.shape, *levels.shape[1:]), bool)
    for band, sos in enumerate(designs):
        above = sosfilt(sos, padded, axis=1)[:, -STEPS:, :, None] > levels[:, band]
        spikes[:, 1:, :, band] = above[:, 1:] > above[:, :-1]
    return spikes


def delta(encoder, X):
    spikes = np.empty((*X.shape, encoder.scales, 2), bool)
    copies = np.repeat(X[:, 0, :, None], encoder.scales, axis=2)
    for step in range(STEPS):
        lead = X[:, step, :, None] - copies
        on, off = lead >= encoder.steps_, lead <= -encoder.steps_
        copies += encoder.steps_ * (on.view(np.int8) - off.view(np.int8))
        spikes[:, step, ..., 0], spikes[:, step, ..., 1] = on, off
    return spikes


def lif(encoder, X):
    x, decay = centred(X)[..., None], np.exp(-float(encoder.dt / encoder.tau))
    spikes = np.empty((*X.shape, encoder.gains_.shape[1]), bool)
    v = np.zeros((len(X), *encoder.gains_.shape))
    for step in range(STEPS):
        drive = x[:, step] * encoder.gains_
        v = drive + (v - drive) * decay
        spikes[:, step] = v >= 1
        v *= v < 1
    return spikes


def centred(X):
    return X - np.median(X, axis=1, keepdims=True)


def noise(*shape):
    return lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=shape), axis=1)


def total(spikes):
    return spikes.totals().sum()


def rows():
    for trials in sized((100, 1000), (10,)):
        X = noise(trials, STEPS, CHANNELS)
        for encoder, plain in (
            (MedianEncoder(), median),
            (ThresholdEncoder(), threshold),
            (FilterBankEncoder(), bank),
            (DeltaEncoder(), delta),
            (LIFEncoder(), lif),
        ):
            name = f"{type(encoder).__name__}, {trials:,} trials of {STEPS:,} x {CHANNELS} values"
            if wanted(name):
                encoder.fit(X[:100]).transform(X[:1])
                theirs = attempt(timed, partial(plain, encoder, X), X.size, 2, np.count_nonzero)
                yield Row(
                    name,
                    timed(partial(encoder.transform, X), X.size, work=total),
                    {"NumPy and SciPy": theirs},
                    per="value",
                    check="spikes",
                    tolerance=1e-5,
                )
    for minutes in sized((6, 60), (1,)):
        name = f"FilterBankEncoder, {minutes} minutes of 64 channels at 160 Hz"
        if wanted(name):
            X = Signals(noise(1, minutes * 60 * 160, 64), rate=160)
            encoder = FilterBankEncoder().fit(X)
            timing = timed(partial(encoder.transform, X), np.prod(X.shape), repeat=2)
            yield Row(name, timing, per="value")
