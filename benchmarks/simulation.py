"""A time step of each local rule, and of Levy-Baxter neurons, with every layer's spikes recorded.

We are charged for the whole Python call, and each peer only for its loop over the samples.
"""

import copy
from functools import partial

import numpy as np
import stock
from harness import QUICK, THREADS, Row, attempt, peer, sized, timed, wanted
from networks import Case, Workload, plain_layers, relative

from spikewright.learning import SDSP, STDP, RewardSTDP, Tempotron
from spikewright.models import LIF, LevyBaxter
from spikewright.simulations import Simulator
from spikewright.simulations.backends.stock import build_brian
from spikewright.simulations.planning import plan

ALL_CORES = True

KINDS = {
    "STDP": (LIF(), STDP()),
    "Levy-Baxter": (LevyBaxter(), None),
    "Levy-Baxter, STDP": (LevyBaxter(), STDP()),
    "tempotron": (LIF(), Tempotron()),
    "reward STDP (and BAL)": (LIF(), RewardSTDP()),
    "SDSP, taught": (LIF(), SDSP()),
    "SDSP, untaught": (LIF(), SDSP(teacher=False)),
}
CASES = [
    *(Case(name, size, *kind) for name, kind in KINDS.items() for size in (128, 1024)),
    Case("STDP", 16),
    Case("STDP", 4096),
    Case("STDP", 300, activity="sparse"),
    Case("STDP", 128, full=True),
    Case("STDP", 1000, full=True),
    Case("STDP", 200, activity="busy", full=True),
    Case("Levy-Baxter", 128, *KINDS["Levy-Baxter"], full=True),
    Case("Levy-Baxter", 1000, *KINDS["Levy-Baxter"], full=True),
]
SAMPLES = {16: 1000, 128: 1000, 200: 200, 300: 200, 1000: 24, 1024: 24, 4096: 128}
PEER_SAMPLES = 24
ANNARCHY = {
    ("STDP, 128 neurons", False),
    ("STDP, 1,024 neurons", False),
    ("Levy-Baxter, STDP, 128 neurons", False),
    ("STDP, 1,000 neurons, full weights", False),
    ("STDP, 1,000 neurons, full weights", True),
}
"""Where ANNarchy runs, and whether on all cores. Each takes a slow build."""


class Steps(Workload):
    """The last samples of the data, to be learned."""

    def __init__(self, case):
        super().__init__(case)
        self.samples = sized(SAMPLES[case.size], 4)
        self.inputs = self.spikes[-self.samples :], np.arange(self.samples), self.y[-self.samples :]
        self.units = self.samples * self.period

    def ours(self):
        """Return the timing, and each layer's spikes."""

        def fresh():
            simulator = Simulator(copy.deepcopy(self.network))
            simulator.learn(self.rules, *(each[:1] for each in self.inputs))  # aligns the weights
            return simulator

        def learn(simulator):
            return simulator.learn(self.rules, *self.inputs, self.layers).spikes

        return timed(learn, self.units, setup=fresh), learn(fresh())

    def brian(self, network=None):
        network = network or self.network
        batch = Simulator(network).batch(*self.inputs, self.layers)
        return build_brian(plan(network, "float32", self.rules), batch)


def stock_peers(work):
    """Yield each way to run stock Brian2 that could be the fastest, or that the targets name."""
    case, plain = work.case, work.case.rule is None or isinstance(work.case.rule, STDP)
    dense = partial(stock.standalone, work.brian, work.layers, work.units)
    listed = partial(work.brian, work.without_zeros())
    sparse = partial(stock.standalone, listed, work.layers, work.units)
    # Under STDP a weight of 0 stays 0, so such synapses need not exist.
    thin = plain and not case.full
    if THREADS == 1:
        if case.size in (128, 1024) or not thin:
            yield "standalone", dense
        if thin:
            yield "standalone without zeros", sparse
        if str(case) == "STDP, 128 neurons" and not QUICK:
            yield "Cython without zeros", partial(stock.cython, listed, work.layers, work.units)
    elif case.name == "STDP" and case.size >= 1000:
        if thin:
            yield "OpenMP without zeros", partial(sparse, openmp=THREADS)
        else:
            yield "OpenMP", partial(dense, openmp=THREADS)


def other_peers(case):
    if (str(case), THREADS > 1) in ANNARCHY:
        yield "ANNarchy", "annarchy_network.train"
    if case.name == "STDP" and case.size <= 1024 and (THREADS == 1 or case.full):
        yield "BindsNET", "bindsnet_network.train"


def rows():
    for case in filter(lambda case: wanted(str(case)), sized(CASES, [CASES[0], CASES[4]])):
        work = Steps(case)
        ours, fired = work.ours()
        totals, ours.work = sum(each.totals() for each in fired.values()), 1
        peers = {name: relative(attempt(run), totals.sum()) for name, run in stock_peers(work)}
        for name, function in other_peers(case):
            layers, some = plain_layers(work.network, work.rules), work.inputs[0][:PEER_SAMPLES]
            timing = peer(function, layers, np.asarray(some), work.steps)
            peers[name] = relative(timing, totals[:PEER_SAMPLES].sum())
        limit = work.limit(ours.seconds * work.period, fired, work.rules) if THREADS == 1 else ""
        yield Row(str(case), ours, peers, "step", "spikes", limit=limit)
