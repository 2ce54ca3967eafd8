"""The encoders of intensities, and what every encoder promises."""

import pickle

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from sklearn.base import clone

from spikewright.encoders import (
    ENCODERS,
    ClusterTriggered2D,
    ClusterTriggered3D,
    DoGEncoder,
    PoissonEncoder,
    PopulationEncoder,
    RateEncoder,
    TTFSEncoder,
    default_encoder,
)
from spikewright.encoders.recordings import EVENT
from spikewright.simulations import SpikingClassifier

IMAGES = np.random.default_rng(0).integers(0, 256, (12, 10, 9), np.uint8)
COUNTS = np.random.default_rng(0).poisson(0.6, (12, 8, 2, 10, 9))
NAMES = ("rate", "poisson", "ttfs", "population", "dog")


def first_steps(spikes):
    assert spikes.counts().max() == 1
    return np.where(spikes.counts(), np.asarray(spikes).argmax(axis=1), -1)


def as_events(counts):
    t, p, y, x = (np.repeat(axis, counts[counts > 0]) for axis in np.nonzero(counts))
    return np.rec.fromarrays([x, y, t, p], dtype=EVENT)


def test_poisson_counts_are_binomial_and_independent():
    values = np.tile([0, 0.25, 1], (2, 3000, 1))
    values[1, 0, 0] = 0.5
    counts = PoissonEncoder(steps=40, max_rate=0.8).fit_transform(values).counts()
    np.testing.assert_allclose(counts[0].mean(axis=0), [0, 8, 32], rtol=0.02)
    np.testing.assert_allclose(counts[0].var(axis=0), [0, 6.4, 6.4], rtol=0.1)
    assert abs(np.corrcoef(counts[:, :, 1])[0, 1]) < 0.06


def test_the_seed_fixes_poisson_spikes():
    first, same, other = (PoissonEncoder(random_state=s).fit_transform(IMAGES) for s in (1, 1, 2))
    assert first == same != other


@pytest.mark.parametrize("steps", [1, 16, 256, 300])
def test_time_to_first_spike(steps):
    values = np.arange(256)
    expected = np.where(values > 0, (255 - values) * (steps - 1) // 255, -1)
    spikes = TTFSEncoder(steps).fit_transform(values[:, None])
    np.testing.assert_array_equal(first_steps(spikes)[:, 0], expected)


def test_a_population_fires_by_its_tuning_curves():
    values = np.linspace(0, 1, 37)[:, None]
    response = np.exp(-((values - np.linspace(0, 1, 5)) ** 2) / (2 * 0.125**2))
    spikes = PopulationEncoder(neurons=5).fit_transform(values)
    expected = np.where(response > 0.2, np.floor((1 - response) * 15), -1)
    np.testing.assert_array_equal(first_steps(spikes)[..., 0], expected)


def test_a_difference_of_gaussians_has_off_and_on_cells():
    contrast = gaussian_filter(IMAGES[3] * 1.0, 1) - gaussian_filter(IMAGES[3] * 1.0, 2)
    drive = np.stack([-contrast, contrast]) / np.abs(contrast).max()
    expected = np.where(drive > 0.15, np.floor((1 - drive) * 15), -1)
    encoder = DoGEncoder().fit(IMAGES)
    np.testing.assert_array_equal(first_steps(encoder.transform(IMAGES))[3], expected)
    assert encoder.transform(np.full((1, 10, 9), 77)).rate() == 0


@pytest.mark.parametrize("name", NAMES)
def test_event_data_are_counted_by_pixel(name):
    spikes = ENCODERS[name]().fit_transform(COUNTS)
    assert spikes.shape[2:] == (8 if name == "population" else 2, 10, 9)
    assert ENCODERS[name]().fit_transform([as_events(each) for each in COUNTS]) == spikes
    totals = COUNTS.sum(axis=(1, 2) if name == "dog" else 1)
    assert ENCODERS[name]().fit_transform(totals) == spikes


CASES = [
    *((ENCODERS[name](), IMAGES) for name in (*NAMES, "cte-2d")),
    (PoissonEncoder(random_state=None), COUNTS),
    (ClusterTriggered3D(space_kernel=5, size=(8, 8)), [as_events(each) for each in COUNTS]),
    (ClusterTriggered3D(per_frame=ClusterTriggered2D(box=3)), COUNTS),
]


@pytest.mark.parametrize(("encoder", "X"), CASES)
def test_a_sample_does_not_depend_on_its_batch(encoder, X):
    encoder = pickle.loads(pickle.dumps(clone(encoder).fit(X)))
    spikes = encoder.transform(X)
    assert spikes.totals().all()
    assert encoder.transform(X[::-1]) == spikes[::-1]
    assert encoder.transform(X[5:6]) == encoder.stages(X, 5)["spikes"] == spikes[5]
    many = np.arange(3500) % 12  # more than one chunk
    assert encoder.transform([X[row] for row in many]) == spikes[many]


@pytest.mark.parametrize(("encoder", "X"), CASES)
def test_a_model_file_keeps_the_encoder(encoder, X, tmp_path):
    model = SpikingClassifier(encoder=encoder, size=4, backend="numpy", target_rate=None)
    model.fit(X[:4], [0, 1, 0, 1]).save(tmp_path / "model.npz")
    assert SpikingClassifier.load(tmp_path / "model.npz").encode(X) == model.encode(X)


def test_event_data_get_voxels_by_default():
    for X in (COUNTS, [as_events(each) for each in COUNTS]):
        spikes = default_encoder(X, 8).fit_transform(X)
        assert spikes.totals().tolist() == np.count_nonzero(COUNTS, axis=(1, 2, 3, 4)).tolist()
    assert isinstance(default_encoder(COUNTS - 1, 8), RateEncoder)


@pytest.mark.parametrize("name", ["window", "spikes", "cte-2d"])
def test_an_encoder_that_takes_no_events_says_which_does(name):
    with pytest.raises(ValueError, match="use ClusterTriggered3D"):
        ENCODERS[name]().fit([as_events(COUNTS[0])])
