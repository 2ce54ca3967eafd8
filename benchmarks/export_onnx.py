"""Export the tiny models of tests/learning/onnx from PyTorch or Keras.

    python benchmarks/export_onnx.py torch FOLDER    # needs torch, onnx and onnxscript
    python benchmarks/export_onnx.py keras FOLDER    # needs keras, tensorflow-cpu and tf2onnx

The graphs are as the exporters wrote them, less their notes, which hold paths and stack traces.
"""

import sys
from pathlib import Path

import numpy as np
import onnx


def strip_notes(path):
    model = onnx.load(path, load_external_data=False)
    graph = model.graph
    values = [*graph.input, *graph.output, *graph.value_info, *graph.initializer]
    for part in (model, graph, *graph.node, *values):
        part.ClearField("doc_string")
        part.ClearField("metadata_props")
    path.write_bytes(model.SerializeToString())


def from_torch(folder):
    import torch
    from torch import nn

    class Scaled(nn.Module):
        def forward(self, x):
            return (x / 2 - torch.tensor([0.4, 0.5, 0.6]).view(3, 1, 1)) / 0.25

    class View(nn.Module):
        def forward(self, x):
            return x.view(x.size(0), -1)

    torch.manual_seed(0)
    cnn = nn.Sequential(
        Scaled(),
        *(nn.Conv2d(3, 4, 3, padding=1), nn.BatchNorm2d(4), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(4, 4, 3, padding=1), nn.ReLU(), nn.BatchNorm2d(4), nn.AvgPool2d(2)),
        *(View(), nn.Dropout(), nn.Linear(24, 8), nn.BatchNorm1d(8), nn.ReLU()),
        *(nn.Linear(8, 3), nn.LogSoftmax(1)),
    )
    windows = nn.Sequential(
        *(nn.Conv2d(2, 4, (2, 3), padding="same"), nn.ReLU()),
        *(nn.Conv2d(4, 4, 3, padding=2, dilation=2, groups=2, bias=False), nn.ReLU()),
        *(nn.MaxPool2d(3, 2, 1), nn.AvgPool2d(3, 1, 1), nn.ZeroPad2d((0, 1, 0, 1))),
        *(nn.Conv2d(4, 5, 3, stride=2), nn.ReLU(), nn.AdaptiveAvgPool2d(1)),
        *(nn.Flatten(), nn.Identity(), nn.Linear(5, 3, bias=False)),
    )
    mlp = nn.Sequential(
        *(nn.Flatten(), nn.Linear(20, 8), nn.ReLU(), nn.BatchNorm1d(8)),
        *(nn.Linear(8, 3), nn.Softmax(1)),
    )
    models = {"cnn": (cnn, (3, 8, 12)), "windows": (windows, (2, 9, 12)), "mlp": (mlp, (1, 4, 5))}
    for name, (model, shape) in models.items():
        for layer in model:
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.running_var.uniform_(0.3, 2)
                for values in (layer.running_mean, layer.weight.data, layer.bias.data):
                    values.normal_()
            elif isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight)
        script, dynamo = {"dynamo": False}, {"dynamo": True}
        if name != "windows":
            script["dynamic_axes"] = {"x": {0: "batch"}}
            dynamo["dynamic_shapes"] = ({0: "batch"},)
        sample = (torch.zeros(1 if name == "windows" else 2, *shape),)
        for exporter, options in (("torchscript", script), ("dynamo", dynamo)):
            path = folder / f"{exporter}_{name}.onnx"
            torch.onnx.export(model.eval(), sample, path, input_names=["x"], **options)
            yield path


def from_keras(folder):
    import keras
    import tensorflow as tf
    import tf2onnx
    from keras import layers

    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    models = {
        "cnn": [
            *(keras.Input((8, 12, 3)), layers.Rescaling(0.5, -0.2)),
            layers.Rescaling([2.0, 1.5, 3.0], [-0.1, 0.2, -0.3]),
            *(layers.Conv2D(4, 3, padding="same"), layers.BatchNormalization(), layers.ReLU()),
            *(layers.MaxPooling2D(), layers.Conv2D(4, 3, padding="same", activation="relu")),
            *(layers.BatchNormalization(), layers.AveragePooling2D(2), layers.Flatten()),
            *(layers.Dropout(0.5), layers.Dense(8), layers.BatchNormalization(), layers.ReLU()),
            layers.Dense(3, activation="softmax"),
        ],
        "windows": [
            keras.Input((14, 18, 1)),
            layers.Conv2D(4, 3, strides=2, padding="same", activation="relu"),
            layers.MaxPooling2D(padding="same"),
            layers.SeparableConv2D(4, (2, 3), padding="same", activation="relu"),
            *(layers.AveragePooling2D(3, 1, padding="same"), layers.ZeroPadding2D(1)),
            *(layers.Conv2D(5, 3, activation="relu"), layers.GlobalAveragePooling2D()),
            layers.Dense(3),
        ],
        "mlp": [
            *(keras.Input((4, 5)), layers.Flatten(), layers.Dense(8, activation="relu")),
            *(layers.BatchNormalization(), layers.Dense(3, activation="log_softmax")),
        ],
        "normalization": [
            *(keras.Input((2,)), layers.Normalization(mean=[1, 2], variance=[3, 4])),
            layers.Dense(2),
        ],
        "grey": [
            *(keras.Input((6, 8)), layers.Reshape((6, 8, 1))),
            *(layers.Conv2D(3, 3, activation="relu"), layers.MaxPooling2D()),
            *(layers.Conv2D(4, 1, activation="relu"), layers.GlobalMaxPooling2D()),
            layers.Dense(3),
        ],
    }
    for name, parts in models.items():
        model = keras.Sequential(parts)
        for weight in model.weights:
            if weight.name == "moving_variance":
                weight.assign(rng.uniform(0.3, 2, weight.shape))
            elif weight.name in ("moving_mean", "gamma", "beta", "bias"):
                weight.assign(rng.normal(0, 0.2 if weight.name == "bias" else 1, weight.shape))
        model(np.zeros((1, *model.input_shape[1:]), "f"))
        model.export(path := folder / f"keras_{name}.onnx", format="onnx")
        yield path
        if name == "cnn":
            signature = [tf.TensorSpec((1, *model.input_shape[1:]), name="x")]
            path = folder / f"tf2onnx_{name}.onnx"
            tf2onnx.convert.from_function(tf.function(model), signature, opset=11, output_path=path)
            yield path


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("torch", "keras"):
        sys.exit(__doc__)
    target = Path(sys.argv[2])
    target.mkdir(parents=True, exist_ok=True)
    for exported in {"torch": from_torch, "keras": from_keras}[sys.argv[1]](target):
        strip_notes(exported)
