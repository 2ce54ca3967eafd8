from fractions import Fraction
from math import floor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from spikewright.datasets import load
from spikewright.encoders import ClusterTriggered2D


def otsu(image):
    """Equation 3 in exact arithmetic: every threshold that has the best score."""
    pixels, scores = image.ravel().tolist(), {}
    for t in sorted(set(pixels))[:-1]:
        sides = [v for v in pixels if v <= t], [v for v in pixels if v > t]
        (w0, m0), (w1, m1) = (
            (Fraction(len(side), len(pixels)), Fraction(sum(side)) / len(side)) for side in sides
        )
        scores[t] = w0 * w1 * (m0 - m1) ** 2
    best = max(scores.values(), default=None)
    return [t for t in scores if scores[t] == best]


def literal(
    image,
    polarity="light",
    steps=12,
    threshold=0.25,
    components=2,
    clear_border=False,
    box=4,
    code="ttfs",
    burst=4,
    refractory=1,
):
    """The paper's equations 1 to 10, pixel by pixel."""
    spikes = np.zeros((steps, *image.shape), bool)
    if not (best := otsu(image)):
        return spikes
    mask = image > best[0] if polarity == "light" else image <= best[-1]
    labels, count = ndimage.label(mask, np.ones((3, 3)))
    border = {*labels[0], *labels[-1], *labels[:, 0], *labels[:, -1]} if clear_border else set()
    inner = [label for label in range(1, count + 1) if label not in border]
    kept = np.isin(labels, sorted(inner, key=lambda label: -np.sum(labels == label))[:components])
    for y, x in np.argwhere(kept):
        d = Fraction(int(kept[y : y + box, x : x + box].sum()), box * box)
        if float(d) < threshold:
            continue
        if code == "ttfs":
            spikes[floor((1 - d) * (steps - 1)), y, x] = True
        else:
            spikes[[k * (1 + refractory) for k in range(floor(burst * d))], y, x] = True
    return spikes


def blobs(count=6, shape=(13, 17), seed=0):
    """Light shapes of many grey levels on a dark ground."""
    smooth = ndimage.gaussian_filter(
        np.random.default_rng(seed).normal(size=(count, *shape)), (0, 1, 1)
    )
    return np.clip(smooth * 400, 0, 255).astype(np.uint8)


SETTINGS = st.fixed_dictionaries(
    {
        "polarity": st.sampled_from(["light", "dark"]),
        "steps": st.integers(13, 40),
        "threshold": st.sampled_from([0, 0.1, 0.25, 0.28, 0.4, 1]),
        "components": st.sampled_from([None, 1, 2, 3]),
        "clear_border": st.booleans(),
        "box": st.sampled_from([1, 2, 3, 4, 5, 7, 17]),
        "code": st.sampled_from(["ttfs", "burst"]),
        "burst": st.integers(1, 5),
        "refractory": st.integers(0, 2),
    }
)


@given(SETTINGS, st.integers(1, 20), st.integers(1, 20), st.sampled_from([2, 3, 8, 256]))
def test_random_images_follow_the_equations(settings, height, width, levels):
    noise = np.random.default_rng(height * width).integers(levels, size=(2, height, width))
    images = np.concatenate([noise.astype(np.uint8), blobs(2, (height, width), levels)])
    expected = [literal(image, **settings) for image in images]
    for dtype in (np.uint8, float):
        spikes = ClusterTriggered2D(**settings).fit_transform(images.astype(dtype))
        np.testing.assert_array_equal(spikes, expected)


@pytest.mark.parametrize(
    "settings",
    [{}, {"components": None}, {"threshold": 0}, {"code": "burst"}, {"clear_border": True}],
)
def test_mnist_follows_the_equations(mnist_folder, settings):
    images = load(mnist_folder).X[:1000]
    spikes = ClusterTriggered2D(**settings).fit_transform(images)[::25]
    np.testing.assert_array_equal(spikes, [literal(image, **settings) for image in images[::25]])


def test_a_square_worked_by_hand():
    image = np.zeros((1, 9, 9))
    image[0, 1:5, 1:5] = 1
    spikes = np.asarray(ClusterTriggered2D().fit_transform(image))[0]
    step = np.where(spikes.any(axis=0), spikes.argmax(axis=0), -1)[1:5, 1:5]
    assert step.tolist() == [[0, 2, 5, 8], [2, 4, 6, -1], [5, 6, 8, -1], [8, -1, -1, -1]]


HALF = np.tile(np.repeat(np.uint8([0, 255]), 4), (1, 8, 1))
THREE_LEVELS = np.tile(np.repeat(np.uint8([100, 0, 200]), 4), (1, 8, 1))


@pytest.mark.parametrize("polarity", ["auto", "per-image"])
@pytest.mark.parametrize(
    "images", [blobs(), HALF, THREE_LEVELS, np.concatenate([blobs(1), 0 * blobs(9)])]
)
def test_an_inverted_set_gives_the_same_spikes(images, polarity):
    encoder = ClusterTriggered2D(polarity=polarity)
    spikes = encoder.fit_transform(images)
    assert spikes.rate() > 0
    assert encoder.fit_transform(255 - images) == spikes
    assert encoder.fit_transform(1 - images / 255) == spikes


def test_inverted_mnist_gives_the_same_spikes(mnist_folder):
    images = load(mnist_folder).X
    light, dark = ClusterTriggered2D().fit(images), ClusterTriggered2D().fit(255 - images)
    assert (light.polarity_, dark.polarity_) == ("light", "dark")
    assert light.transform(images) == dark.transform(255 - images)


def test_one_polarity_holds_for_the_set_unless_each_image_chooses():
    images = np.concatenate([blobs(), 255 - blobs(1)])
    for polarity, last in (("auto", "light"), ("per-image", "dark")):
        spikes = np.asarray(ClusterTriggered2D(polarity=polarity).fit_transform(images))
        np.testing.assert_array_equal(
            spikes[[0, -1]], [literal(images[0]), literal(images[-1], last)]
        )


@pytest.mark.parametrize("polarity", ["auto", "per-image", "light", "dark"])
@pytest.mark.parametrize("value", [np.uint8(0), np.uint8(255), 0.3, np.int16(-7), True])
def test_blank_and_constant_images_are_silent(value, polarity):
    spikes = ClusterTriggered2D(polarity=polarity).fit_transform(np.full((2, 5, 6), value))
    assert (spikes.shape, spikes.rate()) == ((2, 12, 5, 6), 0)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x / 255,
        lambda x: (x / 255 - 0.13).astype(np.float32),
        lambda x: x.astype(np.float16),
        lambda x: x.astype(np.uint16) * 257,
        lambda x: x.astype(">u2") + 60_000,
        lambda x: x.astype(int) - 999,
        lambda x: x[..., None],
        lambda x: x[:, None],
        lambda x: np.stack([x, x, x], -1),
        lambda x: np.stack([x, x, x, 0 * x], 1),
        lambda x: np.asfortranarray(x),
        lambda x: x.tolist(),
    ],
)
def test_depth_and_layout_change_no_spike(convert):
    expected = [literal(image) for image in blobs()]
    np.testing.assert_array_equal(ClusterTriggered2D().fit_transform(convert(blobs())), expected)


def test_colours_are_weighted_by_their_luma():
    colour = np.stack([blobs(3, seed=seed) for seed in range(3)], axis=-1)
    expected = [literal(image) for image in colour @ np.array([299, 587, 114])]
    np.testing.assert_array_equal(
        ClusterTriggered2D(polarity="light").fit_transform(colour), expected
    )


def test_the_stages_lead_to_the_spikes():
    images = blobs()
    stages = ClusterTriggered2D().fit(images).stages(images, 2)
    masks = [stages[name] for name in ("foreground", "components kept", "triggered")]
    assert masks[0].sum() > masks[1].sum() > masks[2].sum()
    np.testing.assert_array_equal(masks[2], stages["density"] >= 0.25)
    np.testing.assert_array_equal(masks[2], literal(images[2]).any(axis=0))


@pytest.mark.parametrize(
    ("settings", "shape", "message"),
    [
        ({}, (2, 784), r"shape \(784,\)"),
        ({}, (2, 5, 6, 7), "colours"),
        ({"threshold": 25}, (2, 5, 5), r"threshold must be in \[0, 1\]; got 25"),
        ({"components": 0}, (2, 5, 5), "components must be a whole number"),
        ({"polarity": "white"}, (2, 5, 5), "'light', 'dark'"),
        ({"code": "burst", "steps": 6}, (2, 5, 5), "needs 7 steps"),
        ({"steps": 2**31}, (2, 50, 50), "over the limit"),
        ({"dt": "1ms"}, (2, 5, 5), "dt must be a positive time"),
    ],
)
def test_mistakes_are_named(settings, shape, message):
    with pytest.raises(ValueError, match=message):
        ClusterTriggered2D(**settings).fit_transform(np.zeros(shape))
