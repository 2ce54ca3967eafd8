"""An ordinary Brian2 script on the tuned device. Only the import and `set_device` differ."""

import brian2 as b2
from brian2 import Hz, ms

import spikewright.simulations.device  # noqa: F401
from spikewright.analysis import population_lzc
from spikewright.encoders import SpikeTrains

b2.set_device("spikewright", directory=None)
b2.defaultclock.dt = 1 * ms
b2.seed(0)

inputs = b2.PoissonGroup(200, 50 * Hz)
cells = b2.NeuronGroup(
    100, "dv/dt = -v/(10*ms) : 1", threshold="v > 1", reset="v = 0", method="exact"
)
synapses = b2.Synapses(inputs, cells, "w : 1", on_pre="v += w")
synapses.connect()
synapses.w = "0.02*rand()"
monitor = b2.SpikeMonitor(cells)
b2.run(1000 * ms)

spikes = SpikeTrains.from_monitor(monitor)
print(f"{monitor.num_spikes} spikes, normalised LZC {population_lzc(spikes).item():.3f}")
