"""A task in which only the timing of spikes tells the classes apart."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from spikewright.datasets.sources import MAX_BITS, balanced_labels
from spikewright.encoders import SpikeTrains


def patterns(
    classes: int = 10,
    samples: int = 2000,
    channels: int = 64,
    steps: int = 64,
    spikes: int = 3,
    jitter: float = 2.0,
    scattered: float = 0.2,
    random_state: Any = None,
) -> tuple[SpikeTrains, np.ndarray]:
    """Return noisy copies of one frozen spike template for each class.

    Each spike moves by Gaussian `jitter` (in steps), or with probability `scattered` to a random
    step. One that lands on another takes the next free step, so every channel of every sample
    has exactly `spikes` spikes and counts tell nothing.
    """
    for name, value in (("channels", channels), ("steps", steps)):
        check_scalar(value, name, Integral, min_val=1)
    check_scalar(classes, "classes", Integral, min_val=2)
    check_scalar(
        samples, "samples", Integral, min_val=classes, max_val=MAX_BITS // channels // steps
    )
    check_scalar(spikes, "spikes", Integral, min_val=1, max_val=steps)
    check_scalar(jitter, "jitter", Real, min_val=0)
    check_scalar(scattered, "scattered", Real, min_val=0, max_val=1)
    rng = np.random.default_rng(random_state)
    templates = rng.random((classes, channels, steps)).argsort(axis=2)[:, :, :spikes]
    y = balanced_labels(samples, classes, rng)

    def draw(part: slice) -> np.ndarray:
        times = templates[y[part]]
        times = np.clip(np.rint(rng.normal(times, jitter)).astype(int), 0, steps - 1)
        times = np.where(
            rng.random(times.shape) < scattered, rng.integers(steps, size=times.shape), times
        )
        raster = np.zeros((len(times), steps, channels), bool)
        sample, channel = np.indices(times.shape[:2])
        for time in np.moveaxis(times, 2, 0):
            while (taken := raster[sample, time, channel]).any():
                time[taken] = (time[taken] + 1) % steps
            raster[sample, time, channel] = True
        return raster

    return SpikeTrains.from_chunks(draw, (samples, steps, channels)), y
