"""Training the network of the encoding paper: Backprop against snnTorch and SpikingJelly, one core.

All train the same layers with AdamW on the same batch of 128. Our time depends on the spikes, so
our network first learns for a while, and the last case has input at every place.
The data are the folders mnist/, nmnist_frames/ and nmnist/ in SPIKEWRIGHT_DATA.
Set PEER_PYTHON if torch, snntorch and spikingjelly are in another environment.
Our products run in OpenBLAS. Where OPENBLAS_CORETYPE holds it to AVX2, we take up to twice as long.
"""

import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
from tables import header, row, run_sections
from threadpoolctl import threadpool_info

from spikewright.datasets import load
from spikewright.encoders import ClusterTriggered2D, ClusterTriggered3D, SpikeTrains
from spikewright.simulations import preset

BATCH, SAMPLES = 128, 1000
PEERS = ("snnTorch", "SpikingJelly")
# Without this, glibc maps each large tensor afresh, and the peers take several times as long.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**34)}


def cases():
    for name, folder, encoder in (
        ("MNIST", "mnist", ClusterTriggered2D()),
        ("N-MNIST, 9 bins", "nmnist_frames", preset("cte-nmnist").encoder),
        ("N-MNIST, as in the paper", "nmnist", ClusterTriggered3D(size=28)),
    ):
        train, _ = load(Path(os.environ["SPIKEWRIGHT_DATA"]) / folder).split()
        some = train.subset(np.arange(SAMPLES))
        yield name, encoder.fit_transform(some.X), np.unique(some.y, return_inverse=True)[1]
    noise = np.random.default_rng(0).random((SAMPLES, 12, 28, 28)) < 0.1
    yield "noise, 10% of voxels", SpikeTrains(noise), np.arange(SAMPLES) % 10


def ours(X, y):
    from spikewright.learning.descent import Descent, Recipe  # JAX counts its cores when it starts

    model = preset("cte-mnist").set_params(encoder=None, size=(128, 10), epochs=2, random_state=0)
    rule = model.fit(X, y).rule
    recipe = Recipe(**{name: getattr(rule, name) for name in vars(Recipe())})
    descent = Descent(model.network_, X.steps, rule.goal, False, 0, recipe)
    times = timeit.repeat(
        lambda: float(descent.step(X[:BATCH], y[:BATCH], 0.0015)), number=1, repeat=5
    )
    return min(times) / BATCH * 1e3


def theirs(peer, X, y):
    spikes = np.asarray(X[:BATCH]).reshape(BATCH, X.steps, -1, *X.shape[-2:])
    python = os.environ.get("PEER_PYTHON", sys.executable)
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "batch.npz", spikes=spikes, labels=y[:BATCH])
        command = [python, Path(__file__).with_name("conv_peers.py"), peer, path]
        return float(subprocess.check_output(command, env=os.environ | KEEP_MEMORY))


def conv():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    header(
        "input", "shape", "spikes", *(f"{peer} (ms a sample)" for peer in PEERS), "ours", "ratio"
    )
    for name, X, y in cases():
        peers, own = [theirs(peer, X, y) for peer in PEERS], ours(X, y)
        shape, times = "x".join(map(str, X.shape[1:])), (f"{each:.2f}" for each in (*peers, own))
        row(name, shape, f"{X.totals().mean():.0f}", *times, f"{min(peers) / own:.1f}")
    kernels = {each["architecture"] for each in threadpool_info() if "architecture" in each}
    print(f"\nOpenBLAS kernels: {', '.join(sorted(kernels))}")


if __name__ == "__main__":
    run_sections(__doc__, conv)
