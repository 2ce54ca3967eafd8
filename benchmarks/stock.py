"""Stock Brian2 as a peer. It is charged only for its loop over time steps."""

import multiprocessing
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import brian2
from brian2.devices.cpp_standalone.device import CPPStandaloneDevice
from brian2.devices.device import RuntimeDevice
from harness import KEPT, Timing, all_cores, attempt, command, sized, timed

from spikewright.simulations import compiler
from spikewright.simulations.assembly import private_device
from spikewright.simulations.cache import content_key
from spikewright.simulations.device import unity
from spikewright.simulations.device.dropin import SpikewrightCodeObject

_ENOUGH_SECONDS = 1.5  # a loop this long needs no repeat


class QuicklyBuilt(CPPStandaloneDevice):
    """Stock code and flags, compiled as two files and kept, which saves most of a build."""

    def generate_makefile(self, writer, compiler, **settings):
        unity.merge_sources(writer, SpikewrightCodeObject.templater.env.get_template("unit.cpp"))
        super().generate_makefile(writer, compiler, **settings)
        with (Path(writer.project_dir) / "makefile").open("a") as makefile:
            makefile.write(f"\n{Path(unity.SETUP).stem}.o: OPTIMISATIONS += -O0\n")

    def compile_source(self, directory, *settings):
        project = Path(directory)
        names = sorted({"makefile", *self.writer.source_files, *self.writer.header_files})
        key = content_key(compiler.fingerprint(), *((project / n).read_bytes() for n in names))
        kept = KEPT / "peers" / "standalone" / key
        if kept.exists():
            shutil.copy(kept, project / "main")
            return
        with all_cores():
            super().compile_source(directory, *settings)
        kept.parent.mkdir(parents=True, exist_ok=True)
        Path(shutil.copy(project / "main", kept.with_suffix(".part"))).rename(kept)


@contextmanager
def preferences(settings):
    before = {name: brian2.prefs[name] for name in settings}
    brian2.prefs.update(settings)
    try:
        yield
    finally:
        brian2.prefs.update(before)


def recording(model, layers):
    """Keep only the monitors of `layers`, and return them."""
    model.network.remove([each for name, each in model.monitors.items() if name not in layers])
    return [model.monitors[name] for name in layers]


def standalone(make, layers, units, openmp=0, processes=1, device=QuicklyBuilt):
    """Time the `BrianModel` that `make` returns, and count the spikes of `layers`.

    With several `processes`, each does the whole work at the same time, as if on its own share.
    """
    device, threads = device(), {"devices.cpp_standalone.openmp_threads": openmp}
    with (
        tempfile.TemporaryDirectory() as folder,
        private_device(device, "float32"),
        preferences(threads),
    ):
        model = make()
        monitors = recording(model, layers)
        model.network.run(model.duration, namespace={})
        device.build(directory=folder, run=False, with_output=False)
        results = [Path(folder) / f"results{number or ''}" for number in range(processes)]
        runs = []
        with ThreadPoolExecutor(processes) as pool:
            while len(runs) < sized(3, 1) and sum(each.seconds for each in runs) < _ENOUGH_SECONDS:
                runs.append(max(pool.map(_run, results), key=lambda each: each.seconds))
        device.has_been_run = True
        spikes = sum(monitor.num_spikes for monitor in monitors)
    seconds = min(each.seconds for each in runs)
    return Timing(seconds / units / processes, spikes, runs[0].peak * processes)


def _run(results):
    results.mkdir(exist_ok=True)
    whole = command("env", "-C", results.parent, "./main", "--results_dir", f"{results}/")
    return Timing(float((results / "last_run_info.txt").read_text().split()[0]), peak=whole.peak)


def cython(make, layers, units):
    """Like `standalone`, in the runtime mode with Cython.

    It runs in a fork, since what it loads would count as our memory in later rows.
    """
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=lambda: sender.send(attempt(_cython, make, layers, units)))
    process.start()
    sender.close()
    process.join()
    return receiver.recv()


def _cython(make, layers, units):
    device = RuntimeDevice()
    settings = {
        "codegen.target": "cython",
        "codegen.runtime.cython.cache_dir": str(KEPT / "peers" / "cython"),
    }
    with private_device(device, "float32"), preferences(settings):
        model = make()
        monitors = recording(model, layers)
        timing = timed(lambda: model.network.run(model.duration, namespace={}), repeat=1)
        timing.work = sum(monitor.num_spikes for monitor in monitors)
    timing.seconds = device._last_run_time / units
    return timing
