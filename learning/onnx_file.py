"""Loading an ONNX file and its external data, with checks on both."""

from math import prod
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx.external_data_helper import load_external_data_for_tensor, uses_external_data
from onnx.inliner import inline_local_functions

from spikewright.learning.onnx_windows import MAX_WEIGHTS, check_size

_MAX_BYTES = 10**9
# Older operator sets broadcast by other rules.
_OLDEST_OPSET = 7


def load_graph(path: Path) -> onnx.ModelProto:
    """Return a file's model, with its functions inlined and all its weights in memory."""
    if path.exists() and not path.is_file():
        raise ValueError("it is not a file")
    check_size("bytes", path.stat().st_size, _MAX_BYTES)
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError as error:
        raise ValueError("it is not an ONNX file, or it is damaged or cut off") from error
    if not model.graph.node or not opset_of(model):
        raise ValueError("it is not an ONNX file, or it is empty or cut off")
    if opset_of(model) < _OLDEST_OPSET:
        raise ValueError(f"its opset is {opset_of(model)}; export it with {_OLDEST_OPSET} or later")
    if model.functions:
        try:
            model = inline_local_functions(model)
        except (RuntimeError, onnx.checker.ValidationError) as error:
            raise ValueError(f"its functions are damaged: {error}") from error
    attributes = (each for node in model.graph.node for each in node.attribute)
    tensors = [*model.graph.initializer, *(each.t for each in attributes if each.HasField("t"))]
    check_size("weights", sum(abs(prod(tensor.dims)) for tensor in tensors), MAX_WEIGHTS)
    for tensor in filter(uses_external_data, tensors):
        _load_external(tensor, path.parent.resolve())
    return model


def opset_of(model: onnx.ModelProto) -> int:
    """Return the version of the standard operators, or 0 if the model names none."""
    return next((each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), 0)


def _load_external(tensor: onnx.TensorProto, folder: Path) -> None:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    name = str(entries.get("location", ""))
    subject, data = f"its external data {name!r}", (folder / name).resolve()
    if not data.is_relative_to(folder):
        raise ValueError(f"{subject} lies outside the model's folder, and is not read")
    if not data.is_file():
        raise ValueError(f"{subject} is missing; keep it beside the model")
    available = data.stat().st_size - int(entries.get("offset", 0))
    length = int(entries.get("length", available))
    if not 0 <= length <= available:
        raise ValueError(f"{subject} is cut off")
    if length > 8 * prod(tensor.dims):
        raise ValueError(f"{subject} holds more than fits the tensor {tensor.name!r}")
    try:
        load_external_data_for_tensor(tensor, str(folder))
    except onnx.checker.ValidationError as error:
        raise ValueError(f"{subject} cannot be read: {error}") from error
    tensor.data_location = onnx.TensorProto.DEFAULT
    tensor.ClearField("external_data")
