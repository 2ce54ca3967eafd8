import numpy as np
import pytest

from spikewright.learning import Backprop
from spikewright.learning.validation import set_aside
from spikewright.simulations import SpikingClassifier


@pytest.mark.parametrize("seed", range(10))
def test_groups_are_set_aside_whole_and_no_class_is_lost(seed):
    groups = np.repeat(list("abcdefgh"), 10)
    labels = np.where(groups == "a", 2, np.arange(80) % 2)
    aside, rest = set_aside(labels, groups, 0.2, np.random.default_rng(seed))
    assert sorted([*aside, *rest]) == list(range(80))
    assert len(aside) == 20
    assert not set(groups[aside]) & set(groups[rest])
    assert set(labels[rest]) == {0, 1, 2}


def test_a_few_groups_are_split_by_sample():
    aside, _ = set_aside(np.arange(80) % 2, np.arange(80) // 40, 0.1, np.random.default_rng(0))
    assert len(aside) == 8


def test_fit_hands_the_groups_to_the_rule(bits):
    class Noting(Backprop):
        def train(self, trainer):
            trainer.history["groups"] = trainer.groups.tolist()

    model, groups = SpikingClassifier(rule=Noting(), size=16), np.arange(80) // 10
    assert model.fit(*bits, groups).history_["groups"] == groups.tolist()
    with pytest.raises(ValueError, match="80 samples, but groups has shape"):
        model.fit(*bits, groups[:5])
