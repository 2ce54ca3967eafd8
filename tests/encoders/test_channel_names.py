"""Later files are encoded as the training data were, whatever their order and company."""

import numpy as np
import pandas as pd
import pytest

from spikewright.datasets import load
from spikewright.encoders import MedianEncoder, RateEncoder, SpikeInput

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=["C3", "Cz", "Oz"])
SHUFFLED = FRAME.assign(flat=np.r_[1, np.zeros(29)])[["Oz", "flat", "C3", "Cz"]]
SPIKES = pd.DataFrame(
    [(1, "a", -5), (1, "b", 2), (1, "c", 9), (2, "b", -1), (2, "c", 4), (3, "a", 0), (3, "a", 14)],
    columns=["trial", "unit", "time_ms"],
)


@pytest.mark.parametrize("encoder", [MedianEncoder(), RateEncoder()])
def test_signals_are_matched_by_name(encoder):
    expected = encoder.fit_transform(load(FRAME).X)
    assert encoder.transform(load(SHUFFLED.rename(columns=lambda n: f"{n.lower()}.")).X) == expected
    other = FRAME.rename(columns={"Cz": "Fz"})
    with pytest.raises(ValueError, match="lacks the channel Cz"):
        encoder.transform(load(other).X)
    assert encoder.transform(load(other, channels="0,1,2").X) == expected
    assert encoder.transform(FRAME.to_numpy()[None]) == expected


def test_features_are_matched_by_name():
    train, later = (load(each.assign(label=np.arange(30) % 2)) for each in (FRAME, SHUFFLED))
    encoder = RateEncoder().fit(train.split()[0].X)
    expected = encoder.transform(FRAME.to_numpy())
    assert encoder.transform(later.X[5:]) == expected[5:]
    assert encoder.transform(SHUFFLED) == expected
    assert encoder.stages(later.X, 3)["spikes"] == expected[3]
    assert encoder.transform(later.X[:, [2, 3, 0]]) == expected
    assert type(later.X.sum()) is np.float64


def test_a_time_column_without_a_unit_must_step_as_in_training():
    encoder = MedianEncoder().fit(load(FRAME.assign(time=4 * np.arange(30))).X)
    with pytest.raises(ValueError, match=r"steps by 2, .* by 4; give its unit="):
        encoder.transform(load(FRAME.assign(time=2 * np.arange(30))).X)


@pytest.mark.parametrize("trained", [[1, 2], [1, 2, 3], [2, 3]])
def test_a_trial_of_spike_times_does_not_depend_on_its_company(trained):
    encoder = SpikeInput().fit(load(SPIKES[SPIKES.trial.isin(trained)]).X)
    together = encoder.transform(load(SPIKES).X)
    for row in range(3):
        alone = encoder.transform(load(SPIKES[SPIKES.trial == row + 1]).X)
        assert alone.steps == together.own_steps()[row]
        np.testing.assert_array_equal(alone, np.asarray(together[row])[:, : alone.steps])
    start = 5 if 1 in trained else 1
    assert np.argwhere(np.asarray(together)[1]).tolist() == [[start - 1, 1], [start + 4, 2]]


def test_other_units_are_refused():
    encoder = SpikeInput().fit(load(SPIKES).X)
    with pytest.raises(ValueError, match="lacks the channel a"):
        encoder.transform(load(SPIKES.replace({"a": "d"})).X)
