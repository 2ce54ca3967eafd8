"""Following an ONNX graph from its input to its output."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import prod

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper, shape_inference

from spikewright.learning.onnx_chain import ChainBuilder
from spikewright.learning.onnx_file import opset_of
from spikewright.learning.onnx_operators import OPERATORS, Step
from spikewright.learning.onnx_windows import MAX_WEIGHTS, check_size
from spikewright.models.ann import ANN
from spikewright.models.connectivity import Shape

_RESHAPES = {"Reshape", "Flatten", "Squeeze", "Unsqueeze"}
_MEASURES = {"Shape", "Size"}
_ARITHMETIC = {"Add", "Sub", "Mul", "Div"}
# What exporters compute shapes and weights with. None is random, and none loops.
_ON_CONSTANTS = {
    *(*_RESHAPES, *_MEASURES, *_ARITHMETIC, "Constant", "ConstantOfShape", "Identity", "Cast"),
    *("CastLike", "Concat", "Gather", "Slice", "Split", "Transpose", "Expand", "Tile", "Range"),
    *("Neg", "Abs", "Sqrt", "Pow", "Reciprocal", "Floor", "Ceil", "Mod", "Min", "Max", "Equal"),
    *("Where", "ReduceProd", "ReduceSum", "ReduceL2", "DequantizeLinear"),
}
_LIBRARY_ERRORS = (onnx.checker.ValidationError, shape_inference.InferenceError)
_ADVICE = {
    **dict.fromkeys(
        ("Sigmoid", "Tanh", "Gelu", "Erf", "LeakyRelu", "PRelu", "Elu", "Selu", "Softplus"),
        "a firing rate cannot follow this activation; train with ReLU",
    ),
    **dict.fromkeys(("RNN", "LSTM", "GRU"), "recurrent layers cannot be converted"),
}


def translate(model: onnx.ModelProto) -> ANN:
    """Return the ANN that a loaded model computes."""
    graph = model.graph
    stored = {tensor.name for tensor in graph.initializer}
    inputs = [each for each in graph.input if each.name not in stored]
    nodes = _needed(graph)
    path = _find_path(nodes, [each.name for each in inputs], [each.name for each in graph.output])
    try:
        onnx.checker.check_model(model)
        constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    except (*_LIBRARY_ERRORS, ValueError, TypeError, KeyError) as error:
        raise ValueError(f"it is damaged: {error}") from error
    walk = _Walk(inputs[0], constants, opset_of(model))
    with np.errstate(all="ignore"):
        for node in nodes:
            with _blaming(node):
                if node.output[0] in path:
                    walk.follow(node)
                else:
                    walk.compute(node)
        if walk.end != graph.output[0].name:
            raise ValueError(f"its output is a mask or the indices of {_label(nodes[-1])}")
        return walk.chain.finish()


def _needed(graph: onnx.GraphProto) -> list[NodeProto]:
    """Return the nodes that the outputs depend on."""
    wanted, nodes = {each.name for each in graph.output}, []
    for node in reversed(graph.node):
        if wanted.intersection(node.output):
            wanted.update(filter(None, node.input))
            nodes.append(node)
    return nodes[::-1]


def _find_path(nodes: list[NodeProto], inputs: list[str], outputs: list[str]) -> set[str]:
    """Return the tensors that hold the samples, having checked that they form one chain."""
    if lost := [name for name in inputs[1:] if name.endswith(("/Sub/y:0", "/Sqrt/x:0"))]:
        raise ValueError(
            f"{lost[0]!r} is a second input: Keras exports a Normalization layer without its "
            "statistics; use Rescaling in its place"
        )
    makers: dict[str, NodeProto | None] = dict.fromkeys(inputs)
    for node in nodes:
        # CastLike reads only the type of its second input.
        read = node.input[:1] if node.op_type == "CastLike" else node.input
        fed = [name for name in read if name in makers]
        flows = bool(fed) and node.op_type not in _MEASURES
        known = {*OPERATORS, *_RESHAPES, "Log"} if flows else _ON_CONSTANTS
        with _blaming(node):
            if flows and len(fed) > 1:
                raise ValueError(
                    "it joins two branches, as a residual connection, a gate or a second input "
                    "does; only a chain of layers can be converted"
                )
            if node.domain not in ("", "ai.onnx") or node.op_type not in known:
                raise ValueError(_ADVICE.get(node.op_type, "this operator cannot be converted"))
        if flows:
            makers |= dict.fromkeys(filter(None, node.output), node)
    for kind, names in (("input", inputs), ("output", outputs)):
        if len(names) != 1:
            ends = (_label(maker) if (maker := makers.get(name)) else repr(name) for name in names)
            raise ValueError(f"it must have one {kind}; it has {', '.join(ends) or 'none'}")
    if outputs[0] not in makers:
        raise ValueError("its output does not depend on its input")
    return set(makers)


class _Walk:
    """The chain so far, and what is known of every tensor up to its end."""

    def __init__(
        self, source: onnx.ValueInfoProto, constants: dict[str, np.ndarray], opset: int
    ) -> None:
        dims = source.type.tensor_type.shape.dim
        sample = tuple(dim.dim_value for dim in dims[1:])
        if not sample or min(sample) < 1:
            shape = [dim.dim_value or dim.dim_param or "?" for dim in dims]
            raise ValueError(f"its input needs a batch axis and then fixed sizes; got {shape}")
        self.chain, self.constants, self.opset = ChainBuilder(sample), constants, opset
        # With two samples in a batch of free size, an operation that mixes them shows.
        self.batch = dims[0].dim_value if dims[0].dim_value > 0 else 2
        self.shapes = {source.name: (self.batch, *sample)}
        self.end = source.name
        self.softmax: NodeProto | None = None

    def follow(self, node: NodeProto) -> None:
        """Take a node that the samples pass through."""
        operator, chain = node.op_type, self.chain
        if self.end not in node.input:
            raise ValueError("it is on a side branch; only a chain of layers can be converted")
        place = list(node.input).index(self.end)
        if place and operator not in _ARITHMETIC:
            raise ValueError("the samples must be its first input")
        if self.softmax and operator not in {*_RESHAPES, "Identity", "Cast", "Log"}:
            raise ValueError(f"it follows {_label(self.softmax)}, which must come last")
        chain.name = _name(node)
        if operator in _RESHAPES:
            shape = self._infer(node)[0]
            if shape[:1] != (self.batch,) or len(shape) < 2 or prod(shape[1:]) != chain.view.size:
                before = self.shapes[self.end]
                raise ValueError(f"it turns {before} into {shape}, which does not keep the samples")
            chain.view = chain.view.reshape(shape[1:])
        elif operator != "Log":
            OPERATORS[operator](chain, self._step(node, place))
        elif not self.softmax or self.softmax.op_type != "Softmax":
            raise ValueError("a logarithm is taken only behind the final softmax")
        if operator in ("Softmax", "LogSoftmax", "Log"):
            self.softmax = node
        self.end = node.output[0]
        self.shapes[self.end] = (self.batch, *chain.view.shape)

    def compute(self, node: NodeProto) -> None:
        """Evaluate a node that needs only constants and shapes."""
        from onnx.reference import ReferenceEvaluator

        held = sum(each.size for each in self.constants.values())
        check_size("weights", held + sum(map(prod, self._infer(node))), 3 * MAX_WEIGHTS)
        feeds = {
            name: np.broadcast_to(np.float32(0), self.shapes[name])
            if name in self.shapes
            else self.constants[name]
            for name in filter(None, node.input)
        }
        inputs, outputs = (
            [helper.make_empty_tensor_value_info(n) for n in ns] for ns in (feeds, node.output)
        )
        graph = helper.make_graph([node], "constant", inputs, outputs)
        values = ReferenceEvaluator(graph, opsets={"": self.opset}).run(None, feeds)
        self.constants.update(zip(node.output, map(np.asarray, values), strict=True))

    def _step(self, node: NodeProto, place: int) -> Step:
        if node.op_type == "BatchNormalization" and any(node.output[1:]):
            raise ValueError("it is in training mode; export the model for inference")
        given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        formal = onnx.defs.get_schema(node.op_type, self.opset).inputs
        for parameter, name in zip(formal, node.input, strict=False):
            if name and name != self.end:
                given[parameter.name] = self.constants[name]
                if node.op_type != "Clip" and not np.isfinite(self.constants[name]).all():
                    raise ValueError(f"its weights {name!r} hold NaN or infinity")
        return Step(node.op_type, given, place, self.opset)

    def _infer(self, node: NodeProto) -> list[Shape]:
        """Return the shapes of a node's outputs, without computing them."""
        types, data = {}, {}
        for name in filter(None, node.input):
            if name in self.shapes:
                types[name] = helper.make_tensor_type_proto(
                    onnx.TensorProto.FLOAT, self.shapes[name]
                )
                continue
            value = self.constants[name]
            kind = helper.np_dtype_to_tensor_dtype(value.dtype)
            types[name] = helper.make_tensor_type_proto(kind, value.shape)
            if value.size <= 64:  # only lists of axes and sizes bear on a shape
                data[name] = numpy_helper.from_array(value, name)
        schema = onnx.defs.get_schema(node.op_type, self.opset)
        opsets = [helper.make_opsetid("", self.opset)]
        found = shape_inference.infer_node_outputs(schema, node, types, data, opset_imports=opsets)
        return [tuple(dim.dim_value for dim in found[n].tensor_type.shape.dim) for n in node.output]


@contextmanager
def _blaming(node: NodeProto) -> Iterator[None]:
    """Put the node's name before any error. Nonsense in a file raises all of these kinds."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{_label(node)}: {error}") from error
    except (*_LIBRARY_ERRORS, LookupError, TypeError, RuntimeError, ArithmeticError) as error:
        raise ValueError(f"{_label(node)} is malformed: {error}") from error


def _name(node: NodeProto) -> str:
    return str(node.name or node.output[0])


def _label(node: NodeProto) -> str:
    return f"layer {_name(node)!r} ({node.op_type})"
