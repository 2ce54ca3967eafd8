import tracemalloc

import brian2
import numpy as np
import pytest
from brian2 import ms
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, lfilter, sosfilt
from sklearn.base import clone

from spikewright.analysis.encoder_figures import plot_stages
from spikewright.encoders import (
    ENCODERS,
    DeltaEncoder,
    FilterBankEncoder,
    LIFEncoder,
    MedianEncoder,
    RateEncoder,
    Signals,
    SpikeInput,
    SpikeTrains,
    ThresholdEncoder,
    WindowEncoder,
    continuous,
    default_encoder,
)
from spikewright.encoders.segments import alike_in_length, average, cut
from spikewright.models import LIF
from spikewright.simulations import storage

ALL = [kind() for kind in ENCODERS.values() if kind.continuous]
each_encoder = pytest.mark.parametrize("encoder", ALL, ids=lambda each: type(each).__name__)


def waves(*shape, seed=0):
    """Smooth noise along the second axis."""
    return lfilter([1], [1, -0.9], np.random.default_rng(seed).normal(size=shape), axis=1)


class Files(list):
    names = ("a.csv", "b.csv", "c.csv")


def test_the_median_split_is_that_of_each_stretch():
    X = waves(3, 250, 2) + 100
    np.testing.assert_array_equal(
        MedianEncoder().fit_transform(X), np.median(X, axis=1, keepdims=True) < X
    )
    medians = [np.median(X[:, start : start + 100], axis=1) for start in (0, 100, 150)]
    expected = np.repeat(np.stack(medians, axis=1), [100, 100, 50], axis=1) < X
    np.testing.assert_array_equal(MedianEncoder(100).fit_transform(X), expected)


def test_levels_are_quantiles_of_the_training_data():
    train, X = waves(20, 200), 3 * waves(4, 300, seed=1)
    low, middle, high = np.quantile(train, [0.25, 0.5, 0.75])
    beyond = np.stack([low > X, middle < X, high < X], axis=2)
    encoder = ThresholdEncoder(3, baseline=None).fit(train)
    np.testing.assert_array_equal(encoder.transform(X), beyond)
    crossing = np.diff(beyond.astype(int), axis=1, prepend=1) > 0
    np.testing.assert_array_equal(encoder.set_params(code="crossing").transform(X), crossing)


def test_delta_modulation_equals_a_literal_one():
    X = waves(2, 300, 2)
    encoder = DeltaEncoder(step=0.8, scales=3).fit(X)
    change = np.abs(np.diff(X, axis=1, prepend=X[:, :1])).mean(axis=(0, 1))
    spikes = np.asarray(encoder.transform(X)).reshape(2, 300, 2, 3, 2)
    for sample, channel, scale in np.ndindex(2, 2, 3):
        step, copy, expected = 0.8 * change[channel] * 2**scale, X[sample, 0, channel], []
        for value in X[sample, :, channel]:
            expected.append([on := value >= copy + step, off := value <= copy - step])
            copy += step * (int(on) - int(off))
        np.testing.assert_array_equal(spikes[sample, :, channel, scale], expected)


def test_the_filter_bank_equals_scipys_filters():
    X, edges = waves(3, 400, 2) + 50, (5, 10, 30)
    encoder = FilterBankEncoder(edges, levels=2, code="beyond").fit(Signals(X, rate=100))
    mirrored = X[:, 40:0:-1]  # two periods of 5 Hz
    padded = np.concatenate([mirrored, X], axis=1) - mirrored.mean(axis=1, keepdims=True)
    designs = [butter(2, edges[n : n + 2], "bandpass", fs=100, output="sos") for n in range(2)]
    bands = np.stack([sosfilt(sos, padded, axis=1)[:, 40:] for sos in designs], axis=3)
    levels = np.moveaxis(np.quantile(bands, [0.5, 0.97], axis=(0, 1)), 0, -1).clip(0)
    expected = (bands[..., None] > levels).reshape(3, 400, 8)
    np.testing.assert_array_equal(encoder.transform(X), expected)


def test_bands_in_hertz_ask_for_the_rate():
    X = waves(2, 200)
    with pytest.raises(ValueError, match="need the sampling rate"):
        FilterBankEncoder((4, 8)).fit(X)
    with pytest.raises(ValueError, match="below 50 Hz, half the sampling rate"):
        FilterBankEncoder((4, 50), rate=100).fit(X)
    with pytest.raises(ValueError, match="the data's own 250 Hz"):
        FilterBankEncoder((4, 8), rate=100).fit(Signals(X, rate=250))
    with pytest.raises(ValueError, match="sampled at 250 Hz, and the training data at 100"):
        FilterBankEncoder((4, 8), rate=100).fit(X).transform(Signals(X, rate=250))


def test_the_front_end_fires_as_the_lif_model_does_in_brian2():
    X, neuron = waves(1, 300), LIF(tau=6 * ms).define()
    encoder = LIFEncoder(gain=4, scales=2, tau=6 * ms, baseline=None).fit(X)
    bias = np.outer(X[0] / np.abs(X).mean(), [4, -4, 2, -2])
    group = brian2.NeuronGroup(
        4,
        neuron.equations + "\nbias : 1",
        threshold=neuron.threshold,
        reset=neuron.reset,
        refractory=neuron.refractory,
        method=neuron.method,
        namespace={name: value for name, value in neuron.constants.items() if name != "bias"},
        dt=1 * ms,
        codeobj_class=brian2.NumpyCodeObject,
    )
    monitor = brian2.SpikeMonitor(group, codeobj_class=brian2.NumpyCodeObject)
    rows, values = iter(bias), group.variables["bias"]
    feed = brian2.NetworkOperation(lambda: values.set_value(next(rows)), dt=1 * ms)
    brian2.Network(group, monitor, feed).run(300 * ms, namespace={})
    assert monitor.num_spikes > 50
    assert encoder.transform(X) == SpikeTrains.from_monitor(monitor)


@each_encoder
def test_a_trial_depends_on_neither_its_company_nor_the_blocks(encoder, monkeypatch):
    trials = [each[:length] for each, length in zip(waves(3, 700, 3), (333, 700, 90), strict=True)]
    encoder = clone(encoder).fit(trials)
    spikes = encoder.transform(trials)
    assert spikes.lengths.tolist() == [333, 700, 90]
    monkeypatch.setattr(continuous, "_BLOCK_VALUES", 1)
    for row, trial in zip(np.asarray(spikes), trials, strict=True):
        np.testing.assert_array_equal(row[: len(trial)], np.asarray(encoder.transform([trial]))[0])
        assert row[: len(trial)].any()
        assert not row[len(trial) :].any()


@each_encoder
def test_a_segment_is_encoded_as_if_it_were_a_trial(encoder):
    long, short = waves(2, 250, 3)
    encoder = clone(encoder).fit([long, short[:200]])
    spikes = encoder.transform_segments([long, short[:101], short[:60]], 101)
    assert spikes.lengths.tolist() == [303, 101, 60]
    alone = encoder.transform([long[:101], long[74:175], long[149:], short[:101]])
    assert cut(spikes[:2], 101)[0] == alone


@each_encoder
def test_units_and_offsets_do_not_matter_and_scales_come_from_training(encoder):
    X, units = waves(6, 200, 2), np.array([2.0**-20, 2.0**10])
    encoder = clone(encoder)
    spikes = encoder.fit_transform(X)
    assert clone(encoder).fit_transform((X + np.arange(6)[:, None, None]) * units) == spikes
    assert (encoder.transform(X / 4) == spikes) == isinstance(encoder, MedianEncoder)


@each_encoder
def test_an_encoder_is_stored_and_drawn(encoder):
    X, arrays = waves(3, 200, 2), {}
    encoder = clone(encoder).fit(X)
    assert storage._decode(storage._encode(encoder, arrays), arrays).transform(
        X
    ) == encoder.transform(X)
    stages = encoder.stages(X, 2)
    assert stages["spikes"] == encoder.transform(X)[2]
    assert plot_stages(stages).axes[0].lines


@each_encoder
def test_bad_trials_are_named(encoder):
    X = waves(3, 200, 2)
    signals, encoder = Signals(Files(X), channels=["C3", "C4"]), clone(encoder)
    encoder.fit(signals)
    X[2, :, 1] = 7.1
    with pytest.raises(ValueError, match=r"c\.csv: channel C4 is flat, at 7\.1.*allow_flat"):
        encoder.transform(signals[1:])
    counts = encoder.set_params(allow_flat=True).transform(signals).counts().reshape(3, 2, -1)
    assert counts.any(axis=2).tolist() == [[True, True], [True, True], [True, False]]
    X[:, :, 1] = 7.1
    assert not encoder.fit_transform(signals).counts().reshape(3, 2, -1)[:, 1].any()
    X[1, 41, 0] = np.nan
    with pytest.raises(ValueError, match=r"b\.csv: value 42 of channel C3 is NaN"):
        encoder.fit(signals)


def test_channels_are_matched_by_name():
    X = waves(2, 200, 3) * [1, 10, 100]
    encoder = DeltaEncoder().fit(Signals(X, channels="abc"))
    assert encoder.transform(Signals(X[..., [2, 0, 1]], channels="cab")) == encoder.transform(X)
    with pytest.raises(ValueError, match="2 channels, but the training data had 3"):
        encoder.transform(X[..., :2])


@pytest.mark.parametrize(
    ("encoder", "X", "message"),
    [
        (ThresholdEncoder(0), waves(2, 9), "levels must be a whole number"),
        (ThresholdEncoder(code="up"), waves(2, 9), "one of 'beyond', 'crossing'"),
        (MedianEncoder(None), waves(2, 9), "baseline must be"),
        (FilterBankEncoder((8, 4)), waves(2, 9), "rising edges"),
        (FilterBankEncoder("alpha"), waves(2, 9), "rising edges"),
        (LIFEncoder(tau=4), waves(2, 9), "tau must be a positive time"),
        (DeltaEncoder(), waves(2, 9, 3, 3), r"needs signals of shape"),
        (DeltaEncoder(), SpikeTrains(np.eye(3)), "got SpikeTrains"),
        (DeltaEncoder(), waves(2, 1), "at least two values"),
        (DeltaEncoder(), waves(2, 16, 600), r"swap the last two axes"),
        (RateEncoder(), [[0.5, 1], [2]], "unequal length need an encoder of signals"),
    ],
)
def test_bad_settings_and_data_get_a_clear_message(encoder, X, message):
    with pytest.raises(ValueError, match=message):
        encoder.fit(X)


def test_memory_is_that_of_the_spikes_however_long_the_trial():
    X = waves(1, 200_000, 8)
    encoder = FilterBankEncoder().fit(X[:, :1000])
    encoder.transform(X[:, :1000])
    tracemalloc.start()
    try:
        packed = encoder.transform(X).packed.nbytes
        assert tracemalloc.get_traced_memory()[1] < packed + X.nbytes / 4
    finally:
        tracemalloc.stop()


def test_the_default_knows_signals_from_tables_and_images():
    X, rng = waves(8, 256), np.random.default_rng(0)
    pictures = lfilter([1], [1, -0.9], waves(8, 28, 28), axis=2).reshape(8, -1)
    for signals in (X, (X * 99).astype(np.int16), waves(2, 200, 3), Signals(X + 99)):
        assert isinstance(default_encoder(signals, 8), FilterBankEncoder)
    assert isinstance(default_encoder([X[0, :9], X[1, :7]], 8), FilterBankEncoder)
    for other in (rng.normal(size=(8, 256)), X[:, :30], X + 99, waves(2, 128, 128), pictures):
        assert isinstance(default_encoder(other, 8), RateEncoder)


def test_bits_and_rasters_of_unequal_length_keep_their_lengths():
    bits = [[1, 0, 0, 1, 1], [0, 1, 1]]
    assert isinstance(default_encoder(bits, 8), WindowEncoder)
    windows = WindowEncoder(3, hop=2).fit_transform(bits)
    assert windows.lengths.tolist() == [3, 2]
    assert np.asarray(windows)[1].tolist() == [[0, 1, 1], [1, 0, 1], [0, 0, 0]]
    rasters = [np.eye(3), np.ones((2, 3))]
    assert isinstance(default_encoder(rasters, 8), SpikeInput)
    spikes = SpikeInput().fit_transform(rasters)
    assert (spikes.lengths.tolist(), spikes.rate()) == ([3, 2], 9 / 15)
    assert SpikeTrains.concatenate([spikes[1], spikes[0]]) == spikes[::-1]
    assert spikes != SpikeTrains(np.asarray(spikes))


@given(st.lists(st.integers(0, 40), min_size=1, max_size=4), st.integers(1, 9), st.integers(1, 11))
def test_segments_cover_each_sample_and_no_padding(extra, steps, channels):
    lengths = steps + np.array(extra)
    raster = np.random.default_rng(steps).random((len(extra), lengths.max() + 1, channels)) < 0.5
    segments, counts = cut(SpikeTrains(raster).with_lengths(lengths), steps)
    assert counts.tolist() == [-(-length // steps) for length in lengths]
    expected = [
        [row[k * (length - steps) // max(count - 1, 1) :][:steps] for k in range(count)]
        for row, length, count in zip(raster, lengths, counts, strict=True)
    ]
    assert segments == SpikeTrains(np.concatenate(expected))
    means = [np.sum(own, axis=1).mean(axis=0) for own in expected]
    np.testing.assert_allclose(average(segments.counts(), counts), means)


def test_classes_become_alike_in_length_and_lose_no_more_than_that():
    spikes = SpikeTrains.zeros((7, 90)).with_lengths([10, 80, 60, 20, 90, 30, 5])
    alike = alike_in_length(spikes, np.array([5, 4, 3, 2, 1, 0]), np.array([1, 1, 1, 1, 0, 0]))
    assert alike.lengths.tolist() == [10, 80, 60, 10, 80, 10, 5]
    same = SpikeTrains.zeros((4, 9)).with_lengths([2, 9, 9, 2])
    assert alike_in_length(same, np.arange(4), np.array([0, 0, 1, 1])) == same
