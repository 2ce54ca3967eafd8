"""Brian2 devices that keep Brian2's statements and replace the loops around them.

Importing this package makes ``brian2.set_device("spikewright")`` available to any script.
"""

from brian2.devices.device import all_devices

from spikewright.simulations.device.dropin import SpikewrightDevice

all_devices["spikewright"] = SpikewrightDevice()

__all__ = ["SpikewrightDevice"]
