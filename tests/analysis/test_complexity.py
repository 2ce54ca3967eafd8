import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import trim_mean

from spikewright.analysis import lz_complexity, multiscale_lzc, population_lzc
from spikewright.analysis.lz76 import SHORT, count_symbols
from spikewright.analysis.lz76_bits import count_by_gaps, count_side_by_side
from spikewright.encoders import SpikeTrains


def by_definition(sequence):
    text = "".join(chr(48 + int(symbol)) for symbol in sequence)
    phrases = start = 0
    while start < len(text):
        end = start + 1
        while end <= len(text) and text[start:end] in text[: end - 1]:
            end += 1
        phrases, start = phrases + 1, end
    return phrases


def normalised(sequence, alphabet=2):
    return by_definition(sequence) * np.log(len(sequence)) / np.log(alphabet) / len(sequence)


def test_published_values():
    assert lz_complexity("1001111011000010") == 6
    assert lz_complexity("1001111011000010", normalize=True) == 1.5
    assert lz_complexity(np.zeros(1024)) == 2


@pytest.mark.parametrize("length", range(1, 13))
def test_all_algorithms_equal_the_definition_on_all_short_strings(length):
    strings = np.array(list(itertools.product([False, True], repeat=length)))
    expected = [by_definition(string) for string in strings]
    words = np.zeros((len(strings), 2), np.uint64)
    words[:, 0] = strings @ 2 ** np.arange(length)
    for count in (count_by_gaps, count_side_by_side):
        assert count(words, 1, length, np.zeros(1, int), length)[:, 0].tolist() == expected
    assert count_symbols(strings.view(np.uint8), 2).tolist() == expected


@pytest.mark.parametrize("length", [63, 64, 65, 1023, 1024, 1025, 3000, SHORT, SHORT + 1])
def test_long_strings_across_word_and_block_edges(length):
    rng = np.random.default_rng(length)
    rows = rng.random((4, length)) < np.array([[0.002], [0.1], [0.5], [0.5]])
    rows[3] = np.resize(rows[3, : length // 3], length)  # long, overlapping matches
    expected = [by_definition(row) for row in rows]
    assert lz_complexity(rows).tolist() == expected
    if length <= 1024:  # many strings run side by side
        assert lz_complexity(np.tile(rows, (25, 1))).tolist() == expected * 25


@pytest.mark.parametrize("length", [127, 128, 129, 900, 3000])
def test_gaps_equal_the_automaton_at_any_density(length):
    rng = np.random.default_rng(length)
    rows = rng.random((200, length)) < rng.choice([0, 0.003, 0.15, 0.5, 0.99, 1], (200, 1))
    for row in rows[::2]:  # periodic, but for one place
        row[:] = np.resize(row[: rng.integers(1, length)], length)
        row[rng.integers(length)] ^= True
    expected = count_symbols(rows.view(np.uint8), 2)
    assert [lz_complexity(row) for row in rows] == expected.tolist()


@given(st.integers(2, 400).flatmap(lambda a: st.lists(st.integers(0, a), min_size=1, max_size=150)))
def test_any_alphabet(symbols):
    doubled = symbols + symbols[len(symbols) // 2 :]
    assert lz_complexity(np.array(doubled) * 7 - 20) == by_definition(doubled)


def test_each_row_is_normalised_by_its_own_alphabet():
    rows = np.array([[0, 1, 2, 0, 1, 1], [5, 5, 9, 5, 9, 9]])
    expected = [normalised(rows[0], 3), normalised(rows[1], 2)]
    np.testing.assert_allclose(lz_complexity(rows, normalize=True), expected)


def test_spike_trains_run_along_time():
    raster = np.random.default_rng(0).random((3, 40, 5)) < 0.3
    expected = np.apply_along_axis(by_definition, 1, raster)
    np.testing.assert_array_equal(lz_complexity(SpikeTrains(raster)), expected)
    np.testing.assert_array_equal(lz_complexity(raster, axis=1), expected)


@pytest.mark.parametrize("shape", [(2, 30, 7), (70, 9, 7), (70, 5, 141), (1, 120, 301)])
def test_populations_are_read_step_by_step(shape):
    raster, half = np.random.default_rng(1).random(shape) < 0.3, (shape[2] + 1) // 2
    expected = [
        [normalised(each[:, :half].ravel()), normalised(each[:, half:].ravel())] for each in raster
    ]
    np.testing.assert_allclose(population_lzc(SpikeTrains(raster), 2), expected)


@pytest.mark.parametrize("pooling", ["or", "count"])
def test_multiscale_against_loops(pooling):
    raster = np.random.default_rng(2).random((1, 50, 10)) < np.linspace(0.05, 0.6, 10)
    values = []
    for train in raster[0].T:
        counts = [train[start : start + 4].sum() for start in range(0, 50, 4)]
        values.append(normalised(np.sign(counts)) if pooling == "or" else normalised(counts, 5))
    expected = {
        "mean": np.mean(values),
        "trimmed": trim_mean(values, 0.1),
        "weighted": np.average(values, weights=raster[0].sum(axis=0)),
    }
    for average, value in expected.items():
        assert multiscale_lzc(raster, [1, 4], pooling, average)[0, 1] == pytest.approx(value)


@pytest.mark.parametrize(
    ("bad", "message"), [([], "not empty"), ([0, np.nan], "NaN"), ([0.5, 1], "fractions")]
)
def test_bad_sequences(bad, message):
    with pytest.raises(ValueError, match=message):
        lz_complexity(bad)
