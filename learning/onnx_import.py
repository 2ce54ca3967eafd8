"""Reading a trained network from an ONNX file."""

from importlib.util import find_spec
from os import PathLike
from pathlib import Path

from spikewright.models.ann import ANN


def read_onnx(path: str | PathLike[str]) -> ANN:
    """Return the ANN in an ONNX file, without its final softmax.

    The file must hold a chain of dense, convolution, pooling, batch norm and ReLU layers. Anything
    else raises a `ValueError` that names the layer. The ANN takes samples as the file does.
    """
    if find_spec("onnx") is None:
        raise ValueError(f"{path} needs onnx: install Spikewright with its extra 'exchange'")
    from spikewright.learning.onnx_file import load_graph
    from spikewright.learning.onnx_graph import translate

    try:
        return translate(load_graph(Path(path)))
    except ValueError as error:
        raise ValueError(f"{path}: {' '.join(str(error).split())}") from error
