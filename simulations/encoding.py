"""What ``spikewright encode`` does."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from spikewright.analysis.encoder_figures import plot_stages
from spikewright.datasets import Dataset, save_spikes
from spikewright.datasets.destinations import check_destination, check_figure_name
from spikewright.datasets.npz import check_spikes_destination
from spikewright.encoders import ClusterTriggered2D, ClusterTriggered3D, Encoder, default_encoder
from spikewright.encoders.base import is_binary
from spikewright.encoders.images import is_images
from spikewright.encoders.recordings import Recordings, is_voxels
from spikewright.simulations.options import assign, refuse_setting, resolve, split_assignment

_WINDOW_BITS = 128


def check_outputs(source: str, out: Path | None, figure: Path | None, overwrite: bool) -> None:
    """Find out before any work that the files can be written, and would replace no input."""
    origin = Path(source).expanduser()
    for path in filter(None, (out, figure)):
        if path.exists() and origin.exists() and path.samefile(origin):
            raise ValueError(f"{path} is the input; choose another name")
    if out:
        check_spikes_destination(out, overwrite)
    if figure:
        check_figure_name(figure)
        check_destination(figure, overwrite)


def encode(
    data: Dataset,
    name: str | None,
    assignments: list[str],
    out: Path | None,
    figure: Path | None,
    sample: int,
) -> dict[str, Any]:
    """Encode data, fitted on their training part if they have one, and write what is asked for."""
    encoder = resolve("encoder", name) if name else _suitable(data.X)
    for key, text in map(split_assignment, assignments):
        key = key.removeprefix("encoder__")
        if not assign(encoder, key, resolve(key, text)):
            refuse_setting(key, encoder.get_params())
    encoder.fit(data.split()[0].X if data.has_split else data.X)
    stages = encoder.stages(data.X, sample) if figure else {}
    spikes = encoder.transform(data.X)
    description = " ".join(repr(encoder).split())
    if out:
        save_spikes(out, replace(data, X=spikes), overwrite=True)
    if figure:
        label = "" if data.y is None else f", class {data.y[sample]}"
        plot_stages(stages, f"{description}: sample {sample}{label}").savefig(figure, dpi=130)
    totals = spikes.totals()
    return {
        "encoder": description,
        "samples": len(spikes),
        "shape": spikes.shape[1:],
        "spikes": float(totals.mean()),
        "fewest": int(totals.min()),
        "most": int(totals.max()),
        "silent": int(np.sum(totals == 0)),
        "out": out and str(out),
        "figure": figure and str(figure),
    }


def _suitable(X: Any) -> Encoder:
    """Choose a cluster-triggered encoder where one applies."""
    if isinstance(X, Recordings) or is_voxels(X):
        return ClusterTriggered3D()
    if isinstance(X, np.ndarray) and is_images(X.shape[1:]) and not is_binary(X):
        return ClusterTriggered2D()
    return default_encoder(X, _WINDOW_BITS)
