"""Simulation on a graphics card, through brian2genn or brian2cuda."""

from spikewright.simulations.gpu.meeting import fit_together

__all__ = ["fit_together"]
