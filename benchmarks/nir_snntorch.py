"""The peer's side of nir_check.py. Needs only torch, snntorch, nir and nirtorch.

``run GRAPH INPUT OUTPUT`` runs a graph on the rasters in an .npy file. ``write`` first makes the
graph, with snnTorch's own exporter.
"""

import sys

import nir
import numpy as np
import snntorch
import torch
from snntorch.export_nir import export_to_nir
from snntorch.import_nir import import_from_nir

action, graph_file, input_file, output_file = sys.argv[1:]
torch.set_num_threads(1)
torch.set_grad_enabled(False)
torch.manual_seed(0)
rasters = torch.from_numpy(np.load(input_file)).float()


def respond(module, step, frames):
    for each in module.modules():
        if hasattr(each, "reset_mem"):
            each.reset_mem()
    return torch.stack([step(frame) for frame in frames])


if action == "write":
    options = {"init_hidden": True, "reset_mechanism": "zero", "reset_delay": False}
    decays, thresholds = torch.linspace(0.5, 0.95, 32), torch.full((32,), 0.4)
    module = torch.nn.Sequential(
        torch.nn.Linear(rasters.shape[-1], 32),
        snntorch.Synaptic(torch.full((32,), 0.6), decays, thresholds, **options),
        torch.nn.Linear(32, 32),
        snntorch.Leaky(decays, thresholds, **options),
    )
    nir.write(graph_file, export_to_nir(module, rasters[0, 0]))
    spikes = [respond(module, module, frames) for frames in rasters]
else:
    graph = nir.read(graph_file)
    module, shape = import_from_nir(graph), tuple(*graph.input_type.values())
    # One sample at a time: NIR's Flatten knows no batch axis.
    spikes = [
        respond(module, lambda frame: module(frame.reshape(shape))[0], frames) for frames in rasters
    ]
np.save(output_file, torch.stack(spikes).numpy().astype(bool))
