"""What each ONNX operator that we take does to the ANN under construction."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from onnx import TensorProto

from spikewright.learning.onnx_chain import ChainBuilder
from spikewright.learning.onnx_windows import MAX_NEURONS, Axes, Axis, check_size


@dataclass(frozen=True)
class Step:
    """A node on the way from input to output.

    `given` holds its attributes and its constant inputs, by their names in the operator's schema,
    so that it does not matter which of the two an opset uses. The samples enter at input `place`.
    """

    operator: str
    given: dict[str, Any]
    place: int
    opset: int


def _dense(chain: ChainBuilder, step: Step) -> None:
    given, shape = step.given, chain.view.shape
    matrix = given["B"].T if given.get("transB") else given["B"]
    if given.get("transA") or matrix.ndim != 2 or not chain.view.size == shape[-1] == len(matrix):
        raise ValueError(f"weights of shape {matrix.shape} need flat samples that fit; got {shape}")
    chain.dense(matrix * given.get("alpha", 1.0))
    chain.view = chain.view.reshape(*shape[:-1], -1)
    if "C" in given:
        chain.affine(1.0, _spread(chain, given["C"]) * given.get("beta", 1.0))


def _convolution(chain: ChainBuilder, step: Step) -> None:
    kernel, groups = step.given["W"], step.given.get("group", 1)
    axes = _axes(chain, step, kernel.shape[2:])
    if kernel.shape[1] * groups != len(chain.view) or len(kernel) % groups:
        raise ValueError(
            f"a kernel of shape {kernel.shape} does not fit {len(chain.view)} channels"
        )
    chain.convolve(axes, kernel, groups)
    if "B" in step.given:
        chain.affine(1.0, _spread(chain, step.given["B"].reshape(-1, 1, 1)))


def _pool(chain: ChainBuilder, step: Step) -> None:
    axes = _axes(chain, step, step.given.get("kernel_shape", chain.view.shape[1:]))
    if "Max" in step.operator:
        chain.maximum(axes)
    else:
        chain.average(axes, bool(step.given.get("count_include_pad")))


def _reduce(chain: ChainBuilder, step: Step) -> None:
    axes = normalize_axis_tuple(list(step.given.get("axes", ())), chain.view.ndim + 1)
    if chain.view.ndim != 3 or len(axes) != 2 or 0 in axes:
        raise ValueError("it must reduce just the rows and columns of an image")
    (channels,) = {0, 1, 2} - {axis - 1 for axis in axes}
    chain.view = np.moveaxis(chain.view, channels, 0)
    _pool(chain, step)
    kept = step.given.get("keepdims", 1)
    chain.view = np.moveaxis(chain.view, 0, channels) if kept else chain.view.ravel()


def _batch_norm(chain: ChainBuilder, step: Step) -> None:
    _require_inference(chain, step)
    given = {name.removeprefix("input_"): value for name, value in step.given.items()}
    shape = (-1, *[1] * (chain.view.ndim - 1))
    scale, shift, mean, variance = (
        _spread(chain, given[name].reshape(shape)) for name in ("scale", "B", "mean", "var")
    )
    scale = scale / np.sqrt(variance + given.get("epsilon", 1e-5))
    chain.affine(scale, shift - mean * scale)


def _arithmetic(chain: ChainBuilder, step: Step) -> None:
    constant = step.given["A" if step.place else "B"]
    if constant.dtype.kind in "iu":
        raise ValueError("it computes in whole numbers")
    value = _spread(chain, constant)
    match step.operator, step.place:
        case "Add", _:
            chain.affine(1.0, value)
        case "Sub", 0:
            chain.affine(1.0, -value)
        case "Sub", 1:
            chain.affine(-1.0, value)
        case "Mul", _:
            chain.affine(value, 0.0)
        case "Div", 0:
            chain.affine(1 / value, 0.0)
        case _:
            raise ValueError("it divides by the samples")


def _relu(chain: ChainBuilder, step: Step) -> None:
    low, high = step.given.get("min", -np.inf), step.given.get("max", np.inf)
    if step.operator == "Clip" and not (low == 0 and high >= np.finfo(np.float32).max):
        raise ValueError(f"it clips from {low} to {high}; a firing rate follows only a plain ReLU")
    chain.rectify()


def _transpose(chain: ChainBuilder, step: Step) -> None:
    order = step.given.get("perm")
    if not order or order[0] != 0:
        raise ValueError("it moves the axis of the samples")
    chain.view = chain.view[None].transpose(order)[0]


def _pad(chain: ChainBuilder, step: Step) -> None:
    given, view = step.given, chain.view[None]
    widths = np.zeros((view.ndim, 2), int)
    widths[given.get("axes", slice(None))] = np.reshape(given["pads"], (2, -1)).T
    mode = given.get("mode", b"constant").decode()
    filling = given.get("constant_value", given.get("value", 0)) if mode == "constant" else 0
    if widths[0].any() or widths.min() < 0 or filling != 0:
        raise ValueError("it crops, adds samples, or pads with a number other than zero")
    check_size("neurons", prod((widths.sum(1) + view.shape).tolist()), MAX_NEURONS)
    options: dict[str, Any] = {"constant_values": -1} if mode == "constant" else {"mode": mode}
    chain.view = np.pad(view, widths, **options)[0]


def _cast(chain: ChainBuilder, step: Step) -> None:
    if step.given["to"] not in (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16):
        raise ValueError("it casts to a type that is not a float")


def _softmax(chain: ChainBuilder, step: Step) -> None:
    shape = (0, *chain.view.shape)
    # Before opset 13 it took all the axes from `axis` on.
    axis = step.given.get("axis", -1 if step.opset >= 13 else 1)
    if (shape[axis] if step.opset >= 13 else prod(shape[axis:])) != chain.view.size:
        raise ValueError("it does not run over all the classes of one sample")


def _require_inference(chain: ChainBuilder, step: Step) -> None:
    if step.given.get("training_mode"):
        raise ValueError("it is in training mode; export the model for inference")


def _spread(chain: ChainBuilder, constant: np.ndarray) -> np.ndarray:
    """Broadcast a constant over one sample."""
    try:
        return np.broadcast_to(constant.astype(float), (1, *chain.view.shape))[0]
    except ValueError:
        shapes = f"{constant.shape} does not fit samples of shape {chain.view.shape}"
        raise ValueError(f"a constant of shape {shapes}") from None


def _axes(chain: ChainBuilder, step: Step, sizes: Any) -> Axes:
    given, lengths = step.given, chain.view.shape[1:]
    if len(lengths) != 2 or len(sizes) != 2:
        raise ValueError(f"only windows on 2-D images are taken; got samples of {chain.view.shape}")
    strides, dilations = given.get("strides", [1, 1]), given.get("dilations", [1, 1])
    mode, ceil = given.get("auto_pad", b"NOTSET"), bool(given.get("ceil_mode"))
    pads = given.get("pads", [0] * 4)
    if min(*sizes, *strides, *dilations) < 1 or min(pads) < 0:
        raise ValueError("its window has a size, stride, dilation or padding that is too small")
    settings = zip(lengths, sizes, strides, dilations, pads[:2], pads[2:], [ceil] * 2, strict=True)
    rows, columns = (Axis(*each) for each in settings)
    if mode.startswith(b"SAME"):
        rows, columns = (axis.same(mode == b"SAME_LOWER") for axis in (rows, columns))
    reach = (max(a.span, a.before + a.length + a.after) for a in (rows, columns))
    check_size("places in its padded image", prod(reach), MAX_NEURONS)
    check_size("taps in a line", max(a.count * a.size for a in (rows, columns)), MAX_NEURONS)
    return rows, columns


OPERATORS: dict[str, Callable[[ChainBuilder, Step], None]] = {
    **dict.fromkeys(("Gemm", "MatMul"), _dense),
    "Conv": _convolution,
    **dict.fromkeys(("AveragePool", "GlobalAveragePool", "MaxPool", "GlobalMaxPool"), _pool),
    **dict.fromkeys(("ReduceMean", "ReduceMax"), _reduce),
    "BatchNormalization": _batch_norm,
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), _arithmetic),
    **dict.fromkeys(("Relu", "Clip"), _relu),
    "Transpose": _transpose,
    "Pad": _pad,
    "Cast": _cast,
    **dict.fromkeys(("Softmax", "LogSoftmax"), _softmax),
    **dict.fromkeys(("Dropout", "Identity"), _require_inference),
}
