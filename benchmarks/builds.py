"""The drop-in device's loop, and the time that each way takes to generate and compile its code."""

import os
import resource
import tempfile
from functools import partial

import stock
from brian2.devices.cpp_standalone.device import CPPStandaloneDevice
from harness import QUICK, Row, Timing, all_cores, attempt, sized
from networks import Case
from simulation import Steps

from spikewright.simulations import Simulator, compiler
from spikewright.simulations.assembly import private_device
from spikewright.simulations.backends import cpp
from spikewright.simulations.backends.stock import build_brian
from spikewright.simulations.device import SpikewrightDevice
from spikewright.simulations.planning import plan


def cpu_time(call, *arguments):
    def used():
        both = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(each.ru_utime + each.ru_stime for each in both)

    before = used()
    with all_cores():
        call(*arguments)
    return Timing(used() - before)


def builds(work):
    planned = plan(work.network, "float32", work.rules)
    batch = Simulator(work.network).batch(*(each[:2] for each in work.inputs))

    def project(device):
        with tempfile.TemporaryDirectory() as folder, private_device(device, "float32"):
            model = build_brian(planned, batch)
            model.network.run(model.duration, namespace={})
            device.build(directory=folder, run=False, with_output=False, clean=True)

    peers = {} if QUICK else {"standalone": attempt(cpu_time, project, CPPStandaloneDevice())}
    with tempfile.TemporaryDirectory() as os.environ["SPIKEWRIGHT_CACHE"]:
        for name, build in (
            ("cpp, cold", partial(cpp.load, planned.blueprint)),
            ("cpp, from the disk cache", partial(cpp.load, planned.blueprint)),
            ("drop-in device, cold", partial(project, SpikewrightDevice())),
        ):
            cpp._loaded.clear()
            compiler._fingerprint.cache_clear()
            yield Row(f"building {work.case}: {name}", cpu_time(build), peers, note="CPU time")


def rows():
    works = [Steps(Case("STDP", size)) for size in sized((128, 1024), (128,))]
    for work in works:
        run = partial(stock.standalone, work.brian, work.layers, work.units)
        ours, peers = run(device=SpikewrightDevice), {"standalone": attempt(run)}
        yield Row(
            f"the same script on the drop-in device, {work.case}", ours, peers, "step", "spikes"
        )
    yield from builds(works[0])
