"""The peers' side of the benchmarks. These files run in PEER_PYTHON, without Spikewright."""
