"""The settings of Backprop beyond its defaults, on the convolutional network."""

import copy

import numpy as np
import pytest
from scipy.special import log_softmax

from spikewright.datasets import load
from spikewright.encoders import SpikeTrains
from spikewright.learning import Backprop
from spikewright.learning.descent import Descent, Recipe
from spikewright.learning.event_layer import EventLayer
from spikewright.learning.shifts import shifted
from spikewright.models import ConvDense, DiscreteLIF
from spikewright.simulations import SpikingClassifier, preset

STEPS, GOAL = 4, 0.5
RECIPE = Recipe(weight_decay=0.5, smoothing=0.2, penalty=0, relative=False, width=2)


def bars(places, rng):
    """Event frames of a bar at given (row, column), flat or upright by turns, amid noise."""
    frames = rng.random((len(places), STEPS, 2, 9, 9)) < 0.01
    labels = np.arange(len(places)) % 2
    for frame, (y, x), upright in zip(frames, places, labels, strict=True):
        frame[:, 1, y - upright : y + upright + 1, x - 1 + upright : x + 2 - upright] = True
    return SpikeTrains(frames), labels


def classifier(epochs, **settings):
    rule = Backprop(0.02, 16, GOAL, learn_neurons=False, validation=0, **vars(RECIPE) | settings)
    return SpikingClassifier(
        DiscreteLIF(),
        rule,
        size=(24, 8),
        epochs=epochs,
        readout="count",
        architecture=ConvDense(8, strength=2),
        target_rate=None,
        random_state=0,
    )


@pytest.fixture(scope="module")
def start():
    rng = np.random.default_rng(0)
    X, y = bars(rng.integers(2, 7, (16, 2)), rng)
    return classifier(8).fit(X, y), X, y


def descend(start):
    return Descent(copy.deepcopy(start[0].network_), STEPS, GOAL, False, 0, RECIPE)


def test_the_loss_is_the_smoothed_cross_entropy_of_brian2s_spikes(start):
    model, X, y = start
    counts = model.simulate(X)["output"].counts().reshape(16, 2, 4).mean(axis=2)
    wanted = np.where(np.eye(2)[y], 0.9, 0.1)
    expected = -np.sum(wanted * log_softmax(8 * counts / (GOAL * STEPS), axis=1), axis=1)
    assert np.ptp(expected) > 0.1
    np.testing.assert_allclose(descend(start).assess(X, y)[0], expected, rtol=1e-5)


def test_a_first_step_is_adamws(start):
    descent = descend(start)
    before = descent.snapshot()["weights"][3]
    descent.step(*start[1:], rate=0.1)
    moved = np.abs(descent.free["weights"][3] - (1 - 0.1 * 0.5) * before)
    # Adam begins with the gradient's sign, which is 0 behind a silent neuron.
    assert np.median(moved[moved > 1e-6]) == pytest.approx(0.1, rel=1e-3) == moved.max()


def test_training_by_events_is_training_in_jax(start, monkeypatch):
    by_events = descend(start)
    monkeypatch.setattr(EventLayer, "find", lambda *_: None)
    whole = descend(start)
    assert by_events.events is not None
    for _ in range(3):
        losses = [float(each.step(*start[1:], rate=0.01)) for each in (by_events, whole)]
        assert losses[0] == pytest.approx(losses[1], rel=1e-4)
    for number, weights in whole.free["weights"].items():
        np.testing.assert_allclose(by_events.free["weights"][number], weights, atol=1e-4)


def test_shifts_teach_places_that_the_data_lack(tmp_path):
    rng = np.random.default_rng(0)
    centred, anywhere = bars(np.full((320, 2), 4), rng), bars(rng.integers(2, 7, (200, 2)), rng)
    assert classifier(6).fit(*centred).score(*anywhere) < 0.8
    classifier(6, shift=2).fit(*centred).save(tmp_path / "model.npz")
    assert SpikingClassifier.load(tmp_path / "model.npz").score(*anywhere) > 0.9


@pytest.mark.parametrize(
    ("name", "folder"), [("cte-mnist", "mnist"), ("cte-nmnist", "nmnist_frames")]
)
def test_the_presets_learn_digits(mnist_folder, name, folder):
    if not (path := mnist_folder.with_name(folder)).is_dir():
        pytest.skip(f"SPIKEWRIGHT_DATA holds no {folder}/")
    train, _ = load(path).split()
    model = preset(name).set_params(epochs=2, rule__batch_size=64, rule__shift=0, random_state=0)
    model.fit(train.X[:2000], train.y[:2000])
    assert model.score(train.X[2000:3000], train.y[2000:3000]) > 0.8


@pytest.mark.parametrize(("shape", "y"), [((5, 6), 2), ((5, 6, 3), 2), ((2, 5, 6), 3)])
def test_shifted_moves_each_sample_by_its_own_pixels(shape, y):
    spikes = np.random.default_rng(0).random((4, 3, *shape)) < 0.3
    moves, expected = np.array([[0, 0], [1, -2], [-3, 1], [9, 0]]), np.zeros_like(spikes)
    for index in np.argwhere(spikes):
        index[y : y + 2] += moves[index[0]]
        if 0 <= index[y] < 5 and 0 <= index[y + 1] < 6:
            expected[tuple(index)] = True
    assert shifted(SpikeTrains(spikes), moves) == SpikeTrains(expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"shift": 1}, "Backprop.shift needs images"),
        ({"shift": 0.5}, "Backprop.shift must be a whole number of at least 0; got 0.5"),
        ({"smoothing": 1}, "Backprop.smoothing must be .* at most 0.9; got 1"),
        ({"weight_decay": -1}, "Backprop.weight_decay must be at least 0; got -1"),
        ({"width": 0}, "Backprop.width must be above 0; got 0"),
    ],
)
def test_settings_that_do_not_fit(bits, settings, message):
    with pytest.raises(ValueError, match=message):
        SpikingClassifier(rule=Backprop(**settings), size=16).fit(*bits)
