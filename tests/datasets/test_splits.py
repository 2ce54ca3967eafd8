import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spikewright.datasets import Dataset
from spikewright.encoders import Signals

# Normal, ventricular, atrial and fusion beats in three MIT-BIH records.
BEATS = {"100": (2239, 1, 33, 0), "119": (1543, 444, 0, 0), "208": (1586, 992, 0, 373)}


def counted(table, classes="NVAF"):
    """Make data from each group's counts by class. A sample holds its own row number."""
    pairs = [
        (label, group)
        for group, counts in table.items()
        for label, count in zip(classes, counts, strict=False)
        for _ in range(count)
    ]
    y, groups = zip(*pairs, strict=True)
    return Dataset(np.arange(len(y))[:, None], y, groups)


@pytest.mark.parametrize("seed", range(4))
def test_of_three_records_the_one_without_a_class_of_its_own_is_tested(seed):
    train, test = counted(BEATS).split(random_state=seed)
    assert (set(test.groups), set(train.y)) == ({"119"}, set("NVAF"))


@pytest.mark.parametrize("seed", range(4))
def test_subjects_of_one_class_each_are_stratified(seed):
    subjects = {n: np.eye(10, dtype=int)[n % 10] * 8 for n in range(50)}
    assert np.bincount(counted(subjects, range(10)).split(0.2, seed)[1].y).tolist() == [8] * 10
    assert len(set(counted(subjects, range(10)).split(20, seed)[1].groups)) == 20
    patients = counted({n: (20, 0) if n < 7 else (0, 20) for n in range(10)})
    assert set(patients.split(0.1, seed)[1].y) == {"N", "V"}


@given(st.lists(st.tuples(*[st.integers(0, 9)] * 3), min_size=2, max_size=8), st.integers(0, 9))
def test_a_grouped_split_is_a_partition_that_trains_every_class(rows, seed):
    data = counted(dict(enumerate([(1, 1, 0), *rows, (1, 1, 1)])))
    train, test = data.split(0.3, seed)
    assert sorted([*train.X[:, 0], *test.X[:, 0]]) == list(range(len(data.y)))
    assert not set(train.groups) & set(test.groups)
    assert set(train.y) == set(data.y)
    assert len(set(test.y)) > 1


def test_a_lone_sample_is_trained_on_and_a_small_test_set_grows():
    train, test = Dataset(np.zeros((13, 1)), list("aaaabbbbccccd")).split()
    assert (sorted(test.y), set(train.y)) == (list("abc"), set("abcd"))


@pytest.mark.parametrize(
    ("table", "split", "message"),
    [
        ({"a": (5, 5)}, lambda data: data.split(), "all samples are of the group a"),
        ({1: (5, 0), 2: (5, 0), 3: (0, 5)}, lambda data: data.split(), "class V is in 1 of them"),
        (BEATS, lambda data: data.folds("groups"), "class A is only in group 100"),
        (BEATS, lambda data: data.folds(5), "5 folds need as many groups, and there are 3"),
        (BEATS, lambda data: data.split(1.5), "test_size must be"),
        (BEATS, lambda data: data.select(["N+V", "V"]), "'V' is in 'N.V' and 'V'"),
    ],
)
def test_what_cannot_be_split_says_why(table, split, message):
    with pytest.raises(ValueError, match=message):
        split(counted(table))


def test_folds_of_lazy_trials_with_text_labels_are_stratified():
    trials = Signals([np.full(10 + n, n) for n in range(30)])
    data = Dataset(trials, np.array(["é"] * 24 + ["rare"] * 6, object))
    tests = [test for _, test in data.folds(3)]
    assert [np.sum(each.y == "rare") for each in tests] == [2, 2, 2]
    assert sorted(trial[0, 0] for each in tests for trial in each.X) == list(range(30))
    with pytest.raises(ValueError, match="y has no value for sample 1"):
        Dataset(np.zeros((2, 1)), np.array(["a", np.nan], object))


def test_shuffling_keeps_each_groups_counts_or_moves_its_one_label_whole():
    mixed = counted({"a": (30, 10), "b": (5, 35)})
    shuffled = mixed.shuffled()
    assert [np.sum(shuffled.y[mixed.groups == each] == "V") for each in "ab"] == [10, 35]
    assert np.any(shuffled.y != mixed.y)
    pure = counted({n: (3, 0) if n < 12 else (0, 3) for n in range(20)})
    labels = pure.shuffled().y.reshape(20, 3)
    assert np.all(labels == labels[:, :1])
    assert np.sum(labels[:, 0] == "V") == 8 != np.sum(labels[12:, 0] == "V")
