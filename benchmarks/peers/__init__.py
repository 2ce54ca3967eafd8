"""The peers' side of the benchmarks. These files run in PEER_PYTHON, without Spikewright.

The files named ``*_network`` take `layers`, `spikes` of shape (samples, steps, channels), and the
`steps` in which neurons may fire. In each step a layer computes, from its source's spikes ``s`` of
the step before, ``i = fading*i + gain*(s @ weights)`` and ``v = leak*v + i``, and fires and resets
at ``v >= 1``. Without `weights` it is joined one to one. With `release`, its synapses are Levy and
Baxter's. With `stdp`, they learn.
"""
