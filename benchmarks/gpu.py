"""Build and run times of the GPU back ends, beside `cpp` on all cores and snnTorch on the card.

The network is the classifier's default, on `markov`, with every weight in use or with its usual
local fields. A back end is charged for the whole Python call, with the transfers to the card.
"""

import argparse
import copy
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product

import numpy as np
from harness import CORES, Timing, peer, timed
from networks import Case, Workload, plain_layers
from speed_table import duration, figure
from tables import header, row

from spikewright.simulations import Simulator
from spikewright.simulations.backends.availability import missing
from spikewright.simulations.gpu.meeting import party
from spikewright.simulations.gpu.toolkit import find_card
from spikewright.simulations.runner import Runner
from spikewright.simulations.stopwatch import Stopwatch

SEEDS = 8
TARGET = 5
"""The aim for STDP at 4,096 neurons, as a multiple of the speed of `cpp`."""


def prediction(work, backend, samples):
    """Return a call that gives the output's spike count, and the samples that it runs."""
    jobs = len(CORES) if backend == "cpp" else 1
    runner = Runner(Simulator(work.network, backend), 0, n_jobs=jobs)
    spikes = work.spikes[np.arange(4 * samples) % len(work.spikes)]

    def call(_):
        chunks = runner.stream(spikes, lambda each: each.spikes["output"].totals(), ["output"])
        return sum(totals.sum() for _, totals in chunks)

    return call, len(spikes), lambda: None


def training(work, backend, samples, seeds):
    def learn(network, seed):
        order = np.random.default_rng(seed).integers(len(work.spikes), size=samples)
        inputs = work.spikes[order], np.arange(samples), work.y[order], ["output"]
        outcome = Simulator(network, backend).learn(work.rules, *inputs)
        return outcome.spikes["output"].totals().sum()

    def call(networks):
        fits = [partial(learn, network, seed) for seed, network in enumerate(networks)]
        if backend != "cpp":
            return sum(member.result.result() for member in party(fits))
        with ThreadPoolExecutor(len(CORES)) as pool:
            return sum(pool.map(lambda fit: fit(), fits))

    return call, samples * seeds, lambda: [copy.deepcopy(work.network) for _ in range(seeds)]


TASKS = {
    "prediction": prediction,
    "STDP": partial(training, seeds=1),
    f"STDP, {SEEDS} seeds": partial(training, seeds=SEEDS),
}


def measure(call, units, setup):
    """Return the seconds that a first call takes beyond a later one, and a later call's timing."""
    with (watch := Stopwatch())("first"):
        call(setup())
    timing = timed(call, units, repeat=2, work=float, setup=setup)
    return max(sum(watch.seconds.values()) - timing.seconds * units, 0), timing


def results(work, task, options):
    for backend in ("cpp", *options.backends):
        yield backend, *measure(*TASKS[task](work, backend, options.samples))
    if task == "prediction" and options.device:
        spikes = np.asarray(work.spikes[np.arange(4 * options.samples) % len(work.spikes)])
        layers = plain_layers(work.network)
        yield "snnTorch", 0, peer("torch_card.predict", layers, spikes, work.steps, options.device)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    ready = [name for name in ("genn", "cuda") if not missing(name)]
    parser.add_argument("--backends", nargs="+", default=ready)
    parser.add_argument("--sizes", nargs="+", type=int, default=[128, 1024, 4096])
    parser.add_argument(
        "--samples", type=int, default=1024, help="for a seed; 4x as many predicted"
    )
    parser.add_argument("--device", default="cuda", help="snnTorch's; empty to leave it out")
    options = parser.parse_args()
    if not options.backends:
        raise SystemExit("No GPU back end works here; `spikewright backends` says why.")
    print(f"{find_card().name if ready else 'No card'}; cores: {len(CORES)}")
    header("network", "task", "on", "build", "a sample", "speed / cpp", "spikes / cpp")
    speeds = {}
    for full, size in product((True, False), options.sizes):
        work = Workload(Case("LIF", size, full=full))
        for task in TASKS:
            for name, build, timing in results(work, task, options):
                if not isinstance(timing, Timing):
                    row(work.case, task, name, f"failed: {timing}", "", "", "")
                    continue
                if name == "cpp":
                    base = timing
                speed = base.seconds / timing.seconds
                if name in options.backends:
                    weights = "full weights" if full else "local fields"
                    speeds.setdefault(f"{name}, {task}, {weights}", {})[size] = speed
                cells = f"{build:.1f} s", duration(timing.seconds), figure(speed)
                row(work.case, task, name, *cells, f"{timing.work / base.work:.3f}")
    header("", "faster than cpp from", f"at 4,096 (target for STDP: {TARGET})")
    for name, by_size in speeds.items():
        pays = min((size for size, speed in by_size.items() if speed > 1), default="no size tried")
        row(name, pays, figure(by_size[4096]) if 4096 in by_size else "not run")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:  # so that every build is timed cold
        os.environ["SPIKEWRIGHT_CACHE"] = cache
        main()
