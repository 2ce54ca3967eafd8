"""The drop-in device against stock ``cpp_standalone``, on one script with many awkward synapses."""

import subprocess
import sys

import numpy as np
import pytest

SCRIPT = """
import sys
import brian2 as b
import numpy as np
from brian2 import Hz, ms
import spikewright.simulations.device

device, folder = sys.argv[1:]
b.set_device(device, build_on_run=False)
b.seed(3)
source = b.PoissonGroup(50, 300 * Hz, name="source")
cells = b.NeuronGroup(
    50, "dv/dt = -v/(5*ms) : 1 (unless refractory)\\nsent : 1", threshold="v > 1", reset="v = 0",
    refractory=1 * ms, method="exact", name="cells",
)
plastic = dict(on_pre="v_post += w; w = clip(w - 0.001, 0, 1)", on_post="w += 0.002*(1 - w)")
kinds = {
    "dense": (source, cells, {}, plastic),
    "diagonal": (source, cells, {"j": "i"}, plastic),
    "subgroups": (source[7:30], cells[11:48], {}, plastic),
    "sparse": (source, cells, {"p": 0.2}, plastic),
    "repeated": (source[:5], cells[:5], {"n": 2}, plastic),
    "shuffled": (source[:2], cells[:2], {"i": [0, 0, 1, 1], "j": [1, 0, 0, 1]}, plastic),
    "delayed": (source, cells, {}, plastic | {"delay": 2 * ms}),
    "late": (source, cells, {}, plastic),
    "two_paths": (source, cells, {}, {"on_pre": {"up": "v_post += w", "down": "v_post *= 0.99"}}),
    "noisy": (source, cells, {}, {"on_pre": "v_post += w*rand()", "on_post": "w += 0.001*rand()"}),
    "loops": (cells, cells, {}, {"on_pre": "v_post += w*v_pre; sent_pre += w*(i - j)"}),
}
synapses = {}
for name, (pre, post, pattern, code) in kinds.items():
    synapses[name] = b.Synapses(pre, post, "w : 1", name=name, **code)
    synapses[name].connect(**pattern)
    synapses[name].w = "0.02*rand()"
monitor = b.SpikeMonitor(cells)
network = b.Network(source, cells, synapses, monitor)
network.run(40 * ms)
synapses["late"].pre.delay = "rand()*3*ms"
network.run(40 * ms)
report = 'std::cout << spikewright::layout<&{0}_pre>().kind;'
for name in ("dense", "diagonal", "subgroups", "sparse", "repeated", "shuffled", "delayed", "late"):
    b.device.insert_code("main", report.format(name) if device == "spikewright" else "")
b.device.build(directory=folder)
np.savez(
    folder + ".npz", i=monitor.i[:], t=monitor.t_[:], sent=cells.sent[:],
    compiled=b.device.timers["compile"]["make"] is not None,
    **{name: each.w[:] for name, each in synapses.items()},
)
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder, results = tmp_path_factory.mktemp("device"), {}
    for name, device in (
        ("stock", "cpp_standalone"),
        ("ours", "spikewright"),
        ("again", "spikewright"),
    ):
        command = [sys.executable, "-c", SCRIPT, device, str(folder / name)]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        results[name] = dict(np.load(folder / f"{name}.npz")) | {"printed": printed}
    return results


def test_the_device_equals_stock_recognises_structure_and_caches(runs):
    assert len(runs["stock"]["i"]) > 200
    for run in ("ours", "again"):
        for name in runs["stock"].keys() - {"printed", "compiled"}:
            np.testing.assert_allclose(
                runs[run][name], runs["stock"][name], rtol=1e-9, err_msg=name
            )
    # 1 is all-to-all, 2 one-to-one, 0 Brian2's own queue.
    assert runs["ours"]["printed"].endswith("12100000")
    assert (runs["ours"]["compiled"], runs["again"]["compiled"]) == (True, False)
