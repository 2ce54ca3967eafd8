import numpy as np
import pandas as pd
import pytest
from brian2 import ms, mV
from matplotlib.figure import Figure

from spikewright import analysis


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture
def table():
    rows = [
        ("a", "x", 8, 0.5, 1),
        ("a", "y", 16, 0.9, 3),
        ("b", "x", 8, 0.6, 4),
        ("b", "y", 16, 0.7, 2),
    ]
    table = pd.DataFrame(rows, columns=["neuron", "rule", "size", "accuracy", "seconds"])
    split = {"task": "t", "sample_set": "s", "seed": 0, "fold": 0, "ceiling": 0.95}
    sizes = {"test_count": 100, "test_pool": 100, "train_count": 900}
    return table.assign(configuration=list("klmn"), validation_accuracy=0.5, **split, **sizes)


def test_traces_have_their_unit_and_their_time(ax):
    analysis.plot_traces(np.arange(24.0).reshape(2, 3, 4) * mV, 1, [2], dt=0.5 * ms, ax=ax)
    assert ax.lines[0].get_xydata() == pytest.approx(
        np.array([[0, 0.014], [0.5, 0.018], [1, 0.022]])
    )
    assert ax.get_ylabel() == "Membrane potential (V)"


def test_kernels_stand_side_by_side(ax):
    kernels = np.random.default_rng(0).normal(size=(2, 2, 1, 3))
    image = analysis.plot_weights(kernels, ax=ax).images[0].get_array()
    assert np.array_equal(image[:2, 3:5], kernels[..., 0, 1])
    assert np.array_equal(image[3:5, :2], kernels[..., 0, 2])


def test_confusions_are_shares_of_the_true_class(ax):
    image = analysis.plot_confusion([[3, 1], [0, 0]], ["a", "b"], ax=ax).images[0]
    assert image.get_array().tolist() == [[75, 25], [0, 0]]


def test_a_learning_curve_shows_the_losses_from_epoch_one(ax):
    analysis.plot_learning_curve({"loss": [3, 2], "validation_accuracy": [0.1, 0.2]}, ax=ax)
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[1, 3], [2, 2]]]


def test_the_heat_map_has_models_by_rules(table, ax):
    assert analysis.plot_heatmap(table, ax=ax).images[0].get_array().tolist() == [
        [50, 90],
        [60, 70],
    ]


def test_the_tradeoff_has_its_front_and_the_ceiling(table, ax):
    front, ceiling = analysis.plot_tradeoff(table, "rule", ax=ax).lines
    assert front.get_xydata().tolist() == [[1, 50], [2, 70], [3, 90]]
    assert list(ceiling.get_ydata()) == [95, 95]


def test_accuracy_against_size_and_against_noise(table, ax):
    assert analysis.plot_accuracy_by_size(table, "neuron", ax=ax).lines[
        0
    ].get_xydata().tolist() == [[8, 50], [16, 90]]
    noisy = analysis.plot_noise(
        table.assign(**{"accuracy_noise_0.1": 0.25}), ax=Figure().subplots()
    )
    assert noisy.lines[0].get_xydata().tolist() == [[0, 50], [0.1, 25]]


def test_a_figure_refuses_to_mix_tasks(table, ax):
    with pytest.raises(ValueError, match="one task"):
        analysis.plot_ranking(table.assign(task=list("aabb")), ax=ax)
