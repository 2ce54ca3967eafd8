import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spikewright.analysis import lzc_by_scale, lzc_by_window, multiscale_lzc, profiles, stretches
from spikewright.encoders import Signals, SpikeTrains

WALKS = (
    np.random.default_rng(0).normal(size=(2, 203, 5)).cumsum(axis=1).round()
)  # rounding makes ties at the median


def literal(values, scale=1):
    """Average blocks, split them at the median, and parse the bits by the definition."""
    means = [np.mean(values[n : n + scale]) for n in range(0, len(values) - scale + 1, scale)]
    bits = means > np.median(means) if max(means) > np.median(means) else means == max(means)
    text, start, phrases = "".join(map(str, np.uint8(bits))), 0, 0
    while start < len(text):
        end = start + 1
        while end < len(text) and text[start:end] in text[: end - 1]:
            end += 1
        start, phrases = end, phrases + 1
    return phrases * np.log2(len(text)) / len(text)


@pytest.fixture(params=["at once", "in pieces"])
def _budget(request, monkeypatch):
    if request.param == "in pieces":
        for module in (profiles, stretches):
            monkeypatch.setattr(module, "PIECE", 64)
        monkeypatch.setattr(profiles, "_HELD", 2 * 203)


@pytest.mark.usefixtures("_budget")
@pytest.mark.parametrize("kind", [np.asarray, Signals])
def test_scales_and_windows_equal_the_definition(kind):
    scales = [[[literal(each, k) for each in trial.T] for k in (1, 3, 8)] for trial in WALKS]
    np.testing.assert_allclose(lzc_by_scale(kind(WALKS), [1, 3, 8]).lzc, scales)
    windows = [
        [[literal(each[start : start + 50]) for each in trial.T] for start in range(0, 154, 17)]
        for trial in WALKS
    ]
    np.testing.assert_allclose(lzc_by_window(kind(WALKS), 50, 17).lzc, windows)


@given(st.lists(st.integers(-2, 2), min_size=4, max_size=40))
def test_any_short_signal_equals_the_definition(values):
    found = lzc_by_scale([values], [1, 2], surrogates=0, symbols=False).lzc.ravel()
    assert found == pytest.approx([literal(values), literal(values, 2)])


@pytest.mark.usefixtures("_budget")
def test_spikes_are_pooled_as_multiscale_lzc_pools_them():
    spikes = SpikeTrains(np.random.default_rng(0).random((3, 200, 2, 3)) < 0.1)
    assert lzc_by_scale(spikes).lzc.mean(axis=2) == pytest.approx(multiscale_lzc(spikes))


def test_closed_forms():
    square, flat = np.arange(1024) % 2 - 0.5, np.ones(1024)
    profile = lzc_by_scale([square, flat], [1, 2])
    assert profile.lzc[..., 0] * [1024 / 10, 512 / 9] == pytest.approx(np.array([[3, 2], [2, 2]]))
    assert profile.p[..., 0].tolist() == [[1 / 20, 1], [1, 1]]
    assert profile.ratio[1] == pytest.approx(1)
    assert np.isnan(profile.z[1]).all()


@pytest.mark.parametrize("chances", [(0.8, 0.2), (0.6, 0.3, 0.1)])
def test_surrogates_are_distributed_as_real_shuffles(chances):
    rng = np.random.default_rng(0)
    one = rng.choice(len(chances), 300, p=chances)
    shuffles = rng.permuted(np.tile(one, (1000, 1)), axis=1)
    profile = lzc_by_scale(shuffles, [1], surrogates=999)
    assert profile.ratio.mean() == pytest.approx(1, abs=0.005)
    assert (profile.z.mean(), profile.z.std()) == pytest.approx((0, 1), abs=0.15)
    assert 0.01 < np.mean(profile.p <= 0.1) < 0.12


def test_long_and_nearly_even_sequences_get_surrogates_like_their_own():
    shuffles = np.random.default_rng(0).permuted(
        np.tile(np.arange(20_000) < 9_330, (300, 1)), axis=1
    )
    assert lzc_by_scale(shuffles, [1], surrogates=300).z.mean() == pytest.approx(0, abs=0.3)


def test_surrogates_follow_the_seed_and_not_the_other_samples():
    both, alone, other = (
        lzc_by_scale(X, random_state=seed).z[-1]
        for X, seed in ((WALKS, 1), (WALKS[1:], 1), (WALKS, 2))
    )
    np.testing.assert_array_equal(both, alone)
    assert not np.allclose(both, other)


def test_unequal_trials_are_measured_in_segments_of_one_length():
    short, long = WALKS[0, :60, 0], WALKS[1, :190, 0]
    expected = [literal(short), np.mean([literal(each) for each in long[:180].reshape(3, 60)])]
    assert lzc_by_scale([short, long], [1]).lzc.ravel() == pytest.approx(expected)
    known = ~np.isnan(lzc_by_window([short, long], 60, 60).lzc[..., 0])
    assert known.tolist() == [[True, False, False], [True] * 3]


class Endless:
    """One recording, of which only stretches exist."""

    def __len__(self):
        return 1

    def stretch(self, row, start, stop):
        return np.random.default_rng(start).normal(size=(stop - start, 16))


def test_memory_does_not_grow_with_a_recording(monkeypatch):
    for module, name in ((profiles, "PIECE"), (stretches, "PIECE"), (profiles, "LONGEST")):
        monkeypatch.setattr(module, name, 2**12)
    peaks = []
    for length in (2**12, 2**13, 10 * 2**13):  # the first loads the compiled loops
        tracemalloc.start()
        lzc_by_scale(Signals(Endless(), 100, "abcdefghijklmnop", [length]), surrogates=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_a_gap_is_named():
    trials = WALKS.copy()
    trials[1, 9, 2] = np.nan
    with pytest.raises(ValueError, match="sample 1 holds NaN or infinity: value 10 of channel c"):
        lzc_by_scale(Signals(trials, channels="abcde"))
