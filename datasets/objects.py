"""Data that are already in Python: pandas frames, and objects of MNE and Neo."""

from typing import Any

from spikewright.datasets.dataset import Dataset
from spikewright.datasets.failures import naming
from spikewright.datasets.mne_recordings import epoch_samples, raw_samples
from spikewright.datasets.parts import join, keep_events, kept_classes
from spikewright.datasets.reading import Reading
from spikewright.datasets.table_samples import table_samples
from spikewright.datasets.tables import Frame
from spikewright.datasets.units import neo_samples


def load_object(source: Any, reading: Reading) -> Dataset | None:
    """Return None for an object of any other library. None is imported to find that out."""
    inner = source
    while isinstance(inner, list | tuple) and inner:
        inner = inner[0]
    bases = {(base.__module__.partition(".")[0], base.__name__) for base in type(inner).__mro__}
    if any(library == "neo" for library, _ in bases):
        return join([neo_samples(source, reading)], reading)
    if inner is not source:
        return None
    if ("mne", "BaseRaw") in bases:
        return join(keep_events([raw_samples("the recording", source, reading)], reading), reading)
    if ("mne", "BaseEpochs") in bases:
        return kept_classes(join([epoch_samples(source, reading)], reading), "events", reading)
    if ("pandas", "DataFrame") in bases:
        with naming("the frame"):
            part = table_samples(Frame(source), reading)
        return join([part], reading)
    return None
