"""Unequal classes, groups, folds and shuffled labels, in studies and for one classifier."""

import base64
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

from spikewright.analysis import CountReadout, plot_ranking
from spikewright.datasets import Dataset
from spikewright.encoders import Signals, SpikeTrains
from spikewright.simulations import (
    Results,
    SpikingClassifier,
    Study,
    cross_validate,
    permutation_test,
)
from spikewright.simulations.evaluation import input_controls
from spikewright.simulations.study import sources
from spikewright.simulations.study.cell import run_cell
from spikewright.simulations.study.protocol import Protocol

# Three records, the first with a single sample of the rare class.
Y = np.repeat(list("NVNVNV"), [60, 1, 50, 12, 45, 20])
GROUPS = np.repeat(["100", "119", "208"], [61, 62, 65])
X = np.random.default_rng(0).random((len(Y), 256)) < np.where(Y == "V", 0.16, 0.1)[:, None]
DATA = Dataset(X, Y, GROUPS)
MODEL = SpikingClassifier(size=16, random_state=42)


def results_of(folder=Path(), **settings):
    """Run a study's cells in this process."""
    cells = Study(**{"data": DATA, "size": 16, "rule": None} | settings)._cells
    records = {each.key: each.identity | run_cell(each.job, each.source) for each in cells}
    entries = [{"cell": each.key, "labels": each.labels} for each in cells]
    return Results({"study": entries}, json.loads(json.dumps(records)).get, folder)


@pytest.fixture(scope="module")
def left_out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return results_of(folder, folds="groups", readout=["lzc", "count"], permutations=2, noise=0.1)


@pytest.fixture(scope="module")
def by_hand():
    predicted = np.empty_like(Y)
    for test in (each == GROUPS for each in np.unique(GROUPS)):
        predicted[test] = MODEL.fit(X[~test], Y[~test]).predict(X[test])
    return predicted


def test_a_study_scores_each_left_out_group_and_pools_them(left_out, by_hand):
    own = {
        name: balanced_accuracy_score(Y[name == GROUPS], by_hand[name == GROUPS])
        for name in np.unique(GROUPS)
    }
    groups = left_out.by_group.query("configuration == 'readout lzc'").set_index("left_out")
    assert groups["balanced_accuracy"].to_dict() == pytest.approx(own)
    row = left_out.summary.iloc[0]
    assert row["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(Y, by_hand))
    assert row["balanced_accuracy"] != pytest.approx(np.mean(list(own.values())))
    assert row["accuracy"] == pytest.approx(np.mean(by_hand == Y), abs=0.01)


def test_cross_validation_agrees_with_the_study(left_out, by_hand):
    result, row = cross_validate(MODEL, DATA, "groups"), left_out.summary.iloc[0]
    assert (result.predictions.tolist(), list(result.folds)) == (
        by_hand.tolist(),
        ["100", "119", "208"],
    )
    assert result.balanced_interval == pytest.approx((row["balanced_low"], row["balanced_high"]))
    assert result.balanced_controls == pytest.approx(
        {name: row[f"balanced_control_{name}"] for name in result.controls}
    )


def test_choices_figures_and_the_report_lead_with_balanced_accuracy(left_out):
    summary = left_out.summary.set_index("configuration")
    best = left_out.answer().iloc[0]
    assert best["balanced_validation_accuracy"] == summary["balanced_validation_accuracy"].max()
    (other,) = left_out.compare().to_dict("records")
    lead = summary.loc[other["configuration"], "balanced_accuracy"] - best["balanced_accuracy"]
    assert other["difference"] == pytest.approx(lead)
    ax = plot_ranking(left_out.table, ax=Figure().subplots())
    assert ax.get_xlabel().startswith("Balanced")
    assert ax.lines[0].get_xdata()[0] == pytest.approx(100 * best["balanced_accuracy"])
    page = left_out.report().read_text()
    assert f"Test balanced accuracy <strong>{best['balanced_accuracy']:.1%}" in page
    assert "<td>119</td>" in page
    assert f"With shuffled labels it scores {best['balanced_control_shuffled']:.1%}" in page
    assert best["p_shuffled"] == pytest.approx(1 / 3)


def test_disagreements_in_the_rare_class_alone_give_mcnemars_test(left_out):
    record = left_out.records[left_out.table["cell"][2]]  # 45 common samples, then 20 rare ones
    wrong = {"model": slice(45, 47), "count": slice(47, 58)}
    correct = {}
    for name, part in wrong.items():
        bits = np.ones(65, bool)
        bits[part] = False
        correct[name] = base64.b64encode(np.packbits(bits))
    entry = {"cell": record["cell"], "labels": {"data": "d", "seed": 42, "fold": 0}}
    results = Results({"study": [entry]}, lambda _: record | {"correct": correct}, Path())
    assert results.answer()["p_count"][0] == pytest.approx(stats.binomtest(2, 13).pvalue)


@pytest.mark.parametrize("validation", [0.1, "groups", 2])
def test_tuning_within_a_fold_keeps_groups_apart_and_then_trains_on_them_all(validation):
    split = Protocol("groups", validation=validation).split(DATA, 0, 0, None, None)
    assert (set(split.train.groups), set(split.test.groups)) == ({"119", "208"}, {"100"})
    parts = [sorted([*set(a.groups), *set(b.groups)]) for a, b in split.validations()]
    assert parts == [["119", "208"]] * (1 if validation == 0.1 else 2)


def test_a_permutation_test_finds_an_effect_and_not_one_that_groups_explain():
    found = permutation_test(MODEL, Dataset(X, Y), 19, folds=2)
    assert (found.measure, found.p) == ("balanced_accuracy", 0.05)
    assert found.chance == pytest.approx(0.5, abs=0.05)
    # Each subject's rate goes with its commoner class, and within a subject tells nothing.
    rng, subjects = np.random.default_rng(0), np.arange(160) // 40
    y = (subjects % 2) ^ (rng.random(160) < 0.1)
    bits = rng.random((160, 256)) < (0.1 + 0.2 * (subjects % 2))[:, None]
    explained = permutation_test(MODEL, Dataset(bits, y, subjects), 9, test_size=0.5)
    assert min(explained.score, explained.chance) > 0.8
    assert explained.p > 0.3


def test_length_alone_does_not_move_the_count_control():
    y = np.arange(40) % 2
    regular = (np.arange(80) % 4 == 0) & (np.arange(80) < 40 * (1 + y[:, None]))
    spikes = SpikeTrains(regular[..., None]).with_lengths(40 * (1 + y))
    assert len(set(input_controls(CountReadout(), 1, spikes, y, spikes, 40)["count"])) == 1


def test_a_stored_study_of_format_1_resumes():
    settings = {"samples": 200, "size": 8, "epochs": 2, "tune": 2, "seeds": [1, 2]}
    study = Study("v1", data="markov-matched", rule=["stdp", "backprop"], **settings)
    assert study.cells(Path(__file__).with_name("study-v1"))["stored"].all()


def test_the_default_architecture_shares_a_key_only_with_what_it_stands_for():
    for samples, keys in ((X, 1), (Signals(X - 0.5), 2), (SpikeTrains(X.reshape(-1, 128, 2)), 2)):
        study = Study(data=(samples, Y), architecture=[None, "feedforward"])
        assert len({each.key for each in study._cells}) == keys


class Stretched:
    """Trials that can be read in stretches only."""

    def __init__(self, trials):
        self.trials = trials

    def __len__(self):
        return len(self.trials)

    def stretch(self, row, start, stop):
        return self.trials[row][start:stop]


def test_signals_are_known_by_their_content():
    trials = [np.arange(2.0 * n).reshape(n, 2) for n in (5, 6, 7)]

    def key(source, rate=100):
        signals = Signals(source, rate, "ab", [5, 6, 7])
        return sources.open_source((signals, [0, 1, 0]))

    sent = pickle.loads(pickle.dumps(key(trials).in_memory()))
    assert sources.fingerprint(sent.content) == key(Stretched(trials)).fingerprint
    others = [key(trials), key(trials, 200), key([*trials[:2], -trials[2]])]
    assert len({each.fingerprint for each in others}) == 3


def test_cases_have_their_own_reading_and_share_what_is_read(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(sources, "load", lambda _, **reading: calls.append(reading) or DATA)
    (tmp_path / "s.toml").write_text(
        """
        read.image_size = [14, 20]
        cases = [
            { name = "a", data = "files" },
            { name = "b", data = "files", size = 8 },
            { name = "c", data = "files", read = { groups = { First = ["A", "b"] } } },
        ]
        """
    )
    assert len(Study.load(tmp_path / "s.toml").cells(tmp_path)) == 3
    size = {"image_size": (14, 20)}
    assert calls == [size, size | {"groups": {"First": ["A", "b"]}}]


def test_train_cross_validates_and_leads_with_balanced_accuracy(run, by_hand):
    np.savez("beats.npz", X=X, y=Y, groups=GROUPS)
    line = "train beats.npz --rule none --size 16 --folds groups --permutations 1"
    report = json.loads(run(f"{line} --json --out m.npz")[1])
    assert report["accuracy"] == np.mean(by_hand == Y)
    assert report["permutation_test"]["score"] == report["balanced_accuracy"]
    table = run(line)[1]
    assert table.split()[:3] == ["balanced", "accuracy", f"{report['balanced_accuracy']:.1%}"]
    assert f"119: {report['folds']['119']['balanced_accuracy']:.1%}" in table
    assert run("predict m.npz beats.npz")[1].splitlines()[1].startswith("balanced accuracy")
