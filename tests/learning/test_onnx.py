import re
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from scipy.special import log_softmax, softmax

from spikewright.learning.jax_ann import ann_scores
from spikewright.learning.onnx_import import read_onnx
from spikewright.models.ann import MaxPool

FIXTURES = Path(__file__).parent / "onnx"
EXPORTED = [
    *(
        f"{by}_{name}"
        for by in ("torchscript", "dynamo", "keras")
        for name in ("cnn", "windows", "mlp")
    ),
    *("keras_grey", "tf2onnx_cnn"),
]


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype("f")


def node(operator, *inputs, **attributes):
    """A layer for `write`. It reads the layer before it, unless `inputs` name a tensor."""
    return operator, inputs, attributes


def conv(targets, sources, size=3, **attributes):
    return node("Conv", normal(targets, sources, size, size), normal(targets), **attributes)


def norm(channels, scale=None, **attributes):
    numbers = normal(4, channels)
    scale = numbers[0] if scale is None else np.float32(scale)
    return node("BatchNormalization", scale, *numbers[1:3], abs(numbers[3]) + 0.3, **attributes)


def dense(sources, targets):
    return node("Gemm", normal(sources, targets), normal(targets))


RELU, FLATTEN = node("Relu"), node("Flatten")
MAX, MEAN = (node(k, kernel_shape=[2, 2], strides=[2, 2]) for k in ("MaxPool", "AveragePool"))


@pytest.fixture
def write(tmp_path):
    """Save layers n0, n1, ... that turn the tensor t0 into t1, t2, ..."""

    def save(sample, *layers, opset=19, inputs=("t0",), outputs=None):
        nodes, stored = [], []
        for number, (operator, given, attributes) in enumerate(layers):
            names = [] if any(isinstance(each, str) for each in given) else [f"t{number}"]
            for each in given:
                if not isinstance(each, str):
                    stored.append(numpy_helper.from_array(np.asarray(each), f"c{len(stored)}"))
                names.append(each if isinstance(each, str) else stored[-1].name)
            made = [f"t{number + 1}"]
            nodes.append(helper.make_node(operator, names, made, f"n{number}", **attributes))
        ends = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in names]
            for names, shape in ((inputs, ["batch", *sample]), (outputs or made, ["batch", "k"]))
        )
        graph = helper.make_graph(nodes, "test", *ends, stored)
        opsets = [helper.make_opsetid("", opset)]
        path = tmp_path / "model.onnx"
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)
        return path

    return save


def run_onnxruntime(path):
    """Return random samples, and the file's outputs for them."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    (source,) = session.get_inputs()
    X = normal(8, *source.shape[1:])
    outputs = [session.run(None, {source.name: x[None]})[0].ravel() for x in X]
    return X, np.array(outputs)


def scores_by_synapse(ann, X):
    """Run an ANN on its lists of synapses, as a spiking network does. Nothing is compiled."""
    x = ann.inputs(X).reshape(len(X), -1)
    for source, layer in zip(ann.sources, ann.layers, strict=True):
        size = np.prod(layer.shape)
        if isinstance(layer, MaxPool):
            pre, post, _ = layer.window.pairs(source, layer.shape)
            own, y = pre % source[2] == post % source[2], np.full((size, len(x)), -np.inf)
            np.maximum.at(y, post[own], x.T[pre[own]])
            x = y.T
            continue
        assert layer.weights.shape == layer.connectivity.weight_shape(source, layer.shape)
        pre, post, weight = layer.connectivity.pairs(source, layer.shape)
        y = np.zeros((size, len(x)))
        np.add.at(y, post, x.T[pre] * layer.weights.ravel()[weight, None])
        x = y.T + (0 if layer.bias is None else np.resize(layer.bias, size))
        x = np.maximum(x, 0) if layer.activation == "relu" else x
    return x


def checked(path, scores=scores_by_synapse):
    ann, (X, expected) = read_onnx(path), run_onnxruntime(path)
    np.testing.assert_allclose(scores(ann, X), expected, atol=1e-4, rtol=1e-5)
    return ann


def outline(ann):
    return " ".join(
        "max"
        if isinstance(each, MaxPool)
        else each.connectivity.kind + "+" * (each.activation == "relu")
        for each in ann.layers
    )


def refusal(path):
    with pytest.raises(ValueError, match=re.escape(str(path))) as caught:
        read_onnx(path)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("name", EXPORTED)
def test_exported_files_equal_onnxruntime(name, tmp_path):
    path = FIXTURES / f"{name}.onnx"
    ann, model = read_onnx(path), onnx.load(path)
    X, expected = run_onnxruntime(path)
    scores, last = ann_scores(ann, X), model.graph.node[-1]
    if final := {"Softmax": softmax, "LogSoftmax": log_softmax}.get(last.op_type):
        np.testing.assert_allclose(final(scores, axis=1), expected, atol=1e-4, rtol=0)
        model.graph.output[0].name = last.input[0]
        onnx.save(model, tmp_path / "logits.onnx")
        _, expected = run_onnxruntime(tmp_path / "logits.onnx")
    assert expected.std(axis=0).min() > 0.01
    np.testing.assert_allclose(scores, expected, atol=1e-4, rtol=0)
    assert ann.channels_first == name.startswith(("torchscript", "dynamo"))
    assert {each.name.removesuffix("/copy") for each in ann.layers} <= {
        each.name for each in model.graph.node
    }


@pytest.mark.parametrize("exporter", ["torchscript", "dynamo", "keras", "tf2onnx"])
def test_every_exporter_gives_the_same_layers(exporter):
    ann = read_onnx(FIXTURES / f"{exporter}_cnn.onnx")
    assert outline(ann) == "convolution+ max convolution+ pooling pooling dense+ dense"
    assert ann.input_shape == (8, 12, 3)
    assert ann.mean.shape == ann.spread.shape == (3,)
    batch_norm, pool = ann.layers[3:5]
    assert (batch_norm.connectivity.size, batch_norm.bias.shape) == (1, (4,))
    assert (pool.connectivity.size, pool.bias) == (2, None)


def test_a_2x3x4_map_is_flattened_in_the_files_order(write):
    ann = checked(write((1, 5, 6), conv(2, 1), RELU, FLATTEN, dense(24, 5)), ann_scores)
    assert ann.layers[0].shape == (3, 4, 2)
    assert [each.name for each in ann.layers] == ["n0", "n3"]
    assert not np.array_equal(ann.layers[1].weights, normal(24, 5))


def test_batch_norm_behind_a_relu_is_exact_at_a_padded_border(write):
    path = write(
        (2, 4, 4), conv(3, 2), RELU, norm(3), conv(2, 3, pads=[1] * 4), FLATTEN, dense(8, 2)
    )
    assert outline(checked(path, ann_scores)) == "convolution+ pooling convolution dense"


def pad(*widths, **attributes):
    return node("Pad", [0, 0, *widths[:2], 0, 0, *widths[2:]], **attributes)


def reshape(*shape):
    return node("Reshape", [0, *shape])


TO_FIRST, TO_LAST = (node("Transpose", perm=p) for p in ([0, 3, 1, 2], [0, 2, 3, 1]))
CHAINS = {
    "max before relu": ([conv(2, 2), MAX, FLATTEN, RELU], "convolution+ max sparse+"),
    "positive norm behind max": (
        [conv(2, 2), MAX, norm(2, [1, 2]), RELU, MEAN],
        "convolution+ max pooling",
    ),
    "negative norm behind max": (
        [conv(2, 2), MAX, norm(2, [1, -2]), MEAN],
        "convolution max pooling pooling",
    ),
    "norm behind average": ([MEAN, norm(2), RELU, FLATTEN, dense(18, 2)], "pooling pooling+ dense"),
    "norm behind flatten": (
        [conv(2, 2), FLATTEN, norm(32), dense(32, 2)],
        "convolution one_to_one dense",
    ),
    "relu on the input": ([MAX, RELU, FLATTEN, dense(18, 2)], "pooling+ max dense"),
    "clip as relu": ([FLATTEN, dense(72, 2), node("Clip", np.float32(0))], "dense+"),
    "reversed subtraction": ([FLATTEN, dense(72, 2), node("Sub", normal(2), "t2")], "dense"),
    "gemm's factors": (
        [FLATTEN, node("Gemm", normal(3, 72), normal(1, 3), transB=1, alpha=0.5, beta=2.0)],
        "dense",
    ),
    "mean image": ([node("Sub", normal(2, 6, 6)), conv(1, 2)], "one_to_one sparse convolution"),
    "channel scaled to zero": ([norm(2, [0, 1]), conv(1, 2)], "pooling convolution"),
    "scaling then padding": ([norm(2), pad(1, 1, 1, 1), conv(1, 2)], "convolution"),
    "padding then scaling": (
        [pad(1, 1, 1, 1), norm(2), conv(1, 2)],
        "sparse one_to_one sparse convolution",
    ),
    "reflection": ([pad(1, 1, 1, 1, mode="reflect"), conv(1, 2)], "sparse convolution"),
    "padding into dense": (
        [pad(1, 0, 0, 0, mode="edge"), pad(0, 1, 0, 0), FLATTEN, dense(98, 2)],
        "dense",
    ),
    "zeros round rates": ([conv(1, 2), RELU, pad(1, 1, 1, 1), MAX], "convolution+ max"),
    "zeros round signed values": ([conv(1, 2), pad(1, 1, 1, 1), MAX], "convolution sparse max"),
    "dense into an image": (
        [FLATTEN, dense(72, 18), RELU, reshape(2, 3, 3), conv(2, 2)],
        "dense+ sparse+ convolution",
    ),
    "mean of channels-last": (
        [conv(3, 2), TO_LAST, node("ReduceMean", [1, 2], keepdims=0)],
        "convolution pooling",
    ),
    "largest of each channel": ([conv(3, 2), node("ReduceMax", [-1, -2])], "convolution max"),
    "uneven same": ([conv(1, 2, strides=[2, 2], auto_pad="SAME_UPPER")], "convolution"),
    "dropout": (
        [FLATTEN, node("Dropout", np.float32(0.5)), node("Identity"), dense(72, 2)],
        "dense",
    ),
}


@pytest.mark.parametrize("case", CHAINS)
def test_chains(case, write):
    layers, expected = CHAINS[case]
    assert outline(checked(write((2, 6, 6), *layers, FLATTEN))) == expected


@pytest.mark.parametrize(
    ("sample", "layers", "shape", "first"),
    [
        ((3, 3, 3), [conv(2, 3)], (3, 3, 3), True),
        ((3, 3, 3), [TO_FIRST, conv(2, 3)], (3, 3, 3), False),
        ((5, 3, 3), [conv(2, 5)], (3, 3, 5), True),
        ((3, 4, 5), [TO_FIRST, conv(1, 5)], (3, 4, 5), False),
        ((12,), [reshape(1, 3, 4), conv(1, 1)], (3, 4, 1), False),
        ((18,), [reshape(2, 3, 3), conv(1, 2)], (18,), False),
        ((2, 2, 2, 2), [FLATTEN, dense(16, 2)], (16,), False),
    ],
)
def test_the_input_is_taken_as_the_file_takes_it(sample, layers, shape, first, write):
    ann = checked(write(sample, node("Mul", np.float32(0.5)), *layers, FLATTEN))
    assert (ann.input_shape, ann.channels_first) == (shape, first)


@pytest.mark.parametrize("operator", ["Conv", "AveragePool", "MaxPool"])
def test_random_windows(operator, write):
    rng, kinds = np.random.default_rng(0), set()
    for _ in range(80):

        def pair(low, high):
            return np.resize(rng.integers(low, high, rng.integers(1, 3)), 2).tolist()

        size, weights = pair(1, 5), []
        window = {"kernel_shape": size, "strides": pair(1, 4)}
        # onnxruntime has no dilation under "same", and pads pools negatively for a long stride.
        if rng.random() < 0.3 and (operator == "Conv" or min(size) >= max(window["strides"])):
            window["auto_pad"] = rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
        else:
            window["pads"] = (np.array(pair(0, 3) + pair(0, 3)) % (size * 2)).tolist()
            window |= (
                {"dilations": pair(1, 3)} if operator == "Conv" else {"ceil_mode": pair(0, 2)[0]}
            )
        if operator == "Conv":
            window["group"] = int(rng.choice([1, 2, 4]))
            weights = [normal(4, 4 // window["group"], *size), normal(4)]
        elif operator == "AveragePool":
            window["count_include_pad"] = int(rng.integers(2))
        layers = [pad(*pair(0, 2), *pair(0, 2))] if rng.random() < 0.3 else []
        layers += [node(operator, *weights, **window), norm(4), FLATTEN]
        kinds.add(outline(checked(write((4, *pair(7, 11)), *layers))).split()[0])
    assert kinds >= {"sparse", "max" if operator == "MaxPool" else "convolution"}


@pytest.mark.parametrize("sample", [(2, 1, 7), (2, 9, 2), (2, 4, 4)])
def test_global_pooling_needs_no_listed_synapses(sample, write):
    assert outline(checked(write(sample, node("GlobalMaxPool"), FLATTEN))) == "max"
    expected = "pooling" if sample[1] == sample[2] else "convolution"
    assert outline(checked(write(sample, node("GlobalAveragePool"), FLATTEN))) == expected


def test_a_constant_may_borrow_the_type_of_the_samples(write):
    path = write((4,), dense(4, 3), node("CastLike", [2], "t1"), node("Mul", "t1", "t2"))
    assert outline(checked(path)) == "dense"


def test_a_logarithm_of_the_softmax_is_dropped_with_it(write):
    path = write((4,), dense(4, 3), node("Softmax"), node("Log"))
    X, expected = run_onnxruntime(path)
    scores = scores_by_synapse(read_onnx(path), X)
    np.testing.assert_allclose(log_softmax(scores, axis=1), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("layer", "reason"),
    [
        *((node(each), "train with ReLU") for each in ("Sigmoid", "Tanh", "Gelu", "LeakyRelu")),
        (node("LSTM", normal(1, 8, 4), normal(1, 8, 2)), "recurrent"),
        (node("Mystery"), "operator cannot be converted"),
        (node("Relu", domain="com.example"), "operator cannot be converted"),
        (node("Add", "t1", "t0"), "residual"),
        (node("Clip", np.float32(0), np.float32(6)), "plain ReLU"),
        (node("Div", normal(1), "t1"), "divides by the samples"),
        (node("Div", np.float32(0)), "divides by zero"),
        (node("Mul", normal(5)), "does not fit"),
        (node("Log"), "final softmax"),
        (node("Softmax", axis=1), "all the classes"),
        (node("Cast", to=TensorProto.INT32), "not a float"),
        (node("Reshape", [-1, 16]), "does not keep the samples"),
        (node("Transpose", perm=[1, 0, 2, 3]), "axis of the samples"),
        (node("ReduceMean", [1]), "rows and columns"),
        (node("MatMul", normal(4, 2)), "flat samples"),
        (node("Dropout", np.float32(0.5), True), "training mode"),
        (norm(2, training_mode=1), "training mode"),
        (norm(2, [1, np.nan]), "NaN"),
        (node("Conv", np.full((1, 2, 3, 3), np.inf, "f")), "infinity"),
        (node("Conv", normal(1, 2, 3)), "2-D"),
        (conv(1, 3), "does not fit 2 channels"),
        (conv(1, 2, size=5), "does not fit an image of 4x4"),
        (conv(1, 2, strides=[0, 0]), "too small"),
        (conv(1, 2, pads=[10**6] * 4), "too large"),
        (node("MaxPool", kernel_shape=[2, 2], dilations=[2, 2]), "dilated"),
        (pad(-1, 0, 0, 0), "crops"),
        (node("Pad", [0, 0, 1, 1] * 2, np.float32(1)), "other than zero"),
    ],
)
def test_a_refusal_names_the_layer(layer, reason, write):
    message = refusal(write((2, 4, 4), conv(2, 2, size=1), layer, FLATTEN))
    assert f"layer 'n1' ({layer[0]})" in message
    assert reason in message


def test_graphs_that_are_no_chain(write):
    layers = dense(4, 4), RELU
    assert "'n0' (Gemm), layer 'n1' (Relu)" in refusal(write((4,), *layers, outputs=["t1", "t2"]))
    assert "one input; it has 't0', 'u'" in refusal(write((4,), *layers, inputs=["t0", "u"]))
    assert "follows layer 'n0' (Softmax)" in refusal(write((4,), node("Softmax"), *layers))
    assert "'n1' (Log)" in refusal(write((4,), node("LogSoftmax"), node("Log")))
    model = onnx.load(path := write((1, 4, 4), MAX, outputs=["indices"]))
    model.graph.node[0].output.append("indices")
    onnx.save(model, path)
    assert "indices of layer 'n0'" in refusal(path)
    assert "no layers" in refusal(write((4,), node("Identity")))
    assert "fixed sizes" in refusal(write((1, "rows", 4), conv(1, 1)))
    assert "opset is 6" in refusal(write((4,), *layers, opset=6))


def test_oversized_models_are_refused_before_they_are_built(write):
    assert "too large" in refusal(write((3, 10**5, 10**5), conv(1, 3)))
    assert "listed synapses" in refusal(write((1, 300, 300), conv(1, 1, strides=[1, 2])))
    filled = node("ConstantOfShape", "c0", [10**6, 10**6])  # c0 names the list itself
    path = write((4,), filled, node("MatMul", "t0", "t1"))
    model = onnx.load(path)
    del model.graph.node[0].input[1]
    onnx.save(model, path)
    assert "'n0' (ConstantOfShape): it is too large" in refusal(path)
    model.graph.initializer[0].dims[0] = 10**10
    onnx.save(model, path)
    assert "10,000,000,000 weights" in refusal(path)
