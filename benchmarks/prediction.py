"""`predict` on one sample and on many. Ours includes encoding and the readout; no peer's does."""

from functools import partial

import numpy as np
import stock
from harness import THREADS, Row, attempt, peer, sized, timed, wanted
from networks import Case, Workload, plain_layers, relative

from spikewright.models import LevyBaxter
from spikewright.simulations import Simulator
from spikewright.simulations.backends.stock import build_brian
from spikewright.simulations.planning import plan

ALL_CORES = True

NOISY = {"neuron": LevyBaxter(), "rule": None}
CASES = [
    (Case("LIF", 128), 10_000),
    (Case("Levy-Baxter", 128, **NOISY), 10_000),
    (Case("LIF", 16), 10_000),
    (Case("LIF", 1024), 2048),
    (Case("LIF", 4096), 128),
    (Case("LIF", 300, activity="sparse"), 10_000),
    (Case("LIF", 1000, full=True), 2048),
    (Case("LIF", 1024, full=True), 2048),
    (Case("LIF", 200, activity="busy", full=True), 10_000),
    (Case("Levy-Baxter", 1024, **NOISY), 2048),
]
PEER_NEURON_SAMPLES = 2**17
DENSE_STOCK_SAMPLES = 48


def brian(network, spikes):
    batch = Simulator(network).batch(spikes, np.arange(len(spikes)))
    return build_brian(plan(network, "float32"), batch)


def stock_peers(work, spikes):
    """Yield a name, the samples run, and the call. Each core gets a process."""
    case, networks = work.case, {}
    if case.full or str(case) == "LIF, 1,024 neurons":
        networks[""] = work.network, spikes[:DENSE_STOCK_SAMPLES]
    if not case.full:
        networks[" without zeros"] = work.without_zeros(), spikes
    for storage, (network, some) in networks.items():
        run = partial(stock.standalone, partial(brian, network, some), ["output"], len(some))
        yield f"standalone{storage}", len(some), partial(run, processes=THREADS)
        if THREADS > 1 and case.full and case.size == 1000:
            yield f"OpenMP{storage}", len(some), partial(run, openmp=THREADS)


def other_peers(case):
    yield "snnTorch", partial(peer, "torch_network.predict", "snnTorch")
    if case.size == 128 and THREADS == 1:  # each size takes a slow build
        yield "ANNarchy", partial(peer, "annarchy_network.predict")
    if case.name == "LIF":
        yield "SpikingJelly", partial(peer, "torch_network.predict", "SpikingJelly")
        if case.full or case.size == 128:
            yield "BindsNET", partial(peer, "bindsnet_network.predict")


def measure(work, workload, X):
    model = work.model.set_params(n_jobs=THREADS)
    ours = timed(partial(model.predict, X), len(X), work=lambda _: 1)
    some = X[: PEER_NEURON_SAMPLES // work.case.size]
    spikes, fired = model.encode(some), model.simulate(some)
    totals = fired["output"].totals()
    described = plain_layers(work.network), np.asarray(spikes), work.steps
    peers = {name: relative(run(*described), totals.sum()) for name, run in other_peers(work.case)}
    if len(X) > 1:  # standalone starts a process for each call, and its loop's time would hide that
        for name, samples, run in stock_peers(work, spikes):
            peers[name] = relative(attempt(run), totals[:samples].sum())
    limit = work.limit(ours.seconds, fired, batched=len(X) > 1)
    # Each side draws noise of its own, and a count of spikes spreads by about its square root.
    tolerance = 0.02 + (work.case.name == "Levy-Baxter") * 4 / np.sqrt(totals.sum())
    return Row(workload, ours, peers, "sample", "spikes", tolerance, limit)


def rows():
    for case, samples in sized(CASES, [(case, 32) for case, _ in CASES[:2]]):
        workloads = {f"{case}, {samples:,} samples": samples}
        if THREADS == 1 and case.size in (128, 1024) and not case.full:
            workloads[f"{case}, one sample repeated"] = 1
        if chosen := list(filter(wanted, workloads)):
            work, (X, _) = Workload(case), case.data(samples)
            yield from (measure(work, each, X[: workloads[each]]) for each in chosen)
