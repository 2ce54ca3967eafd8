import numpy as np
import pytest
from scipy import ndimage
from sklearn.pipeline import make_pipeline

from spikewright.encoders import EdgeDetector, edges

RADIUS = np.hypot(*np.mgrid[-12:13, -12:13])
DISC = np.where(RADIUS < 8, 40, 200).astype(np.uint8)


def test_a_disc_gives_a_thin_closed_ring():
    (ring,) = make_pipeline(EdgeDetector()).transform(DISC[None])
    assert (ring.dtype, set(ring.flat)) == (np.uint8, {0, 255})
    assert np.abs(RADIUS[ring > 0] - 7.5).max() < 1
    assert ndimage.label(ring == 0)[1] == 2


def test_a_weak_edge_counts_only_where_it_joins_a_strong_one():
    image = np.zeros((1, 20, 16))
    image[:, :, 4:] = np.linspace(1, 0.2, 20)[:, None]
    image[:, :, 11:] += 0.2
    found = EdgeDetector(sigma=0, low=0.15, high=0.5).transform(image)[0]
    assert found[:, 3:5].any(axis=1).all()
    assert not found[:, 6:].any()


def test_contrast_colour_layout_and_the_rest_of_the_batch_do_not_matter(monkeypatch):
    detector = EdgeDetector()
    (ring,) = detector.transform([DISC])
    monkeypatch.setattr(edges, "_CHUNK_PIXELS", 2 * DISC.size)
    found = detector.transform([DISC / 900, np.full(DISC.shape, 77), 255 - DISC])
    np.testing.assert_array_equal(found, [ring, 0 * ring, ring])
    for axis in (0, 2):
        found = detector.transform([np.stack([DISC] * 3, axis)])
        np.testing.assert_array_equal(found, [np.stack([ring] * 3, axis)])


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({"low": 0.5}, [DISC], "low <= high"),
        ({"sigma": -1}, [DISC], "sigma"),
        ({}, DISC, "images need the shape"),
        ({}, [DISC * np.nan], "finite"),
    ],
)
def test_bad_input_is_refused(settings, X, message):
    with pytest.raises(ValueError, match=message):
        EdgeDetector(**settings).transform(X)
