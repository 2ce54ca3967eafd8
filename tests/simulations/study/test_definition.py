"""What a study consists of, before anything runs."""

import numpy as np
import pytest
from brian2 import ms
from PIL import Image
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from spikewright.datasets import Dataset
from spikewright.encoders import RateEncoder
from spikewright.learning import STDP
from spikewright.models import LIF, Neuron, Perceptron, QuantalSynapse
from spikewright.simulations import SpikingClassifier, Study
from spikewright.simulations.study.protocol import Protocol
from spikewright.simulations.study.reading import BUILT_IN, read_assignments
from spikewright.simulations.study.tuning import candidates, read_space, space_for

TOML = """\
data = "markov"
neuron = ["lif", "perceptron"]
neuron__tau = ["4ms", "8ms"]
size = [16, [32, 8]]
rule.rate = 0.001
seeds = [1, 2]
"""


RECORDINGS = {"bonn": "bonn_eeg", "mitbih": "mitbih", "it-objects": "spikes_it_7objects"}


def keys(study):
    return [cell.key for cell in study._cells]


@pytest.mark.parametrize(
    "saved",
    [TOML.encode(), TOML.replace("\n", "\r\n\r\n").replace("lif", "LIF").encode("utf-8-sig")],
)
def test_a_file_and_python_objects_give_the_same_cells(tmp_path, saved):
    (tmp_path / "my study.toml").write_bytes(saved)
    neurons = [LIF(tau=4 * ms), LIF(tau=8 * ms), Perceptron()]
    same = Study(data="markov", neuron=neurons, size=[16, (32, 8)], rule=STDP(0.001), seeds=[1, 2])
    study = Study.load(tmp_path / "my study.toml")
    assert sorted(keys(study)) == sorted(keys(same))
    assert (study.name, len(set(keys(study)))) == ("my study", 12)


def test_objects_get_short_and_distinct_labels(tmp_path):
    own = [
        Neuron(f"dv/dt = -v/({n}*ms) : 1", "v > 1", "v = 0", input="v", name="Mine") for n in (4, 5)
    ]
    cells = Study(data="markov", neuron=[LIF(), LIF(bias=0.1), *own]).cells(tmp_path)
    assert cells["neuron"].tolist() == ["LIF", "LIF(bias=0.1)", "Mine", "Mine 4"]


def test_a_file_finds_its_data_from_its_own_folder(tmp_path, bits):
    np.savez(tmp_path / "my bits.npz", X=bits[0], y=bits[1])
    (tmp_path / "s.toml").write_text('data = "my bits.npz"')
    assert keys(Study.load(tmp_path / "s.toml")) == keys(Study(data=bits))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"nueron": "lif"}, "Did you mean 'neuron'"),
        ({"seed": 1}, "Did you mean 'seeds'"),
        ({"neuron__tua": "5ms"}, "Did you mean 'neuron__tau'"),
        ({"neuron": "perceptron", "neuron__tau": "5ms"}, "no setting 'neuron__tau'"),
        ({"cases": [{"name": "a", "epoch": 1}]}, "Did you mean 'epochs'"),
        ({"tune": 2, "space": {"rule__rat": [1]}}, "Did you mean 'rule__rate'"),
        ({"tune": 2, "size": 8, "space": {"size": [4]}}, "cannot also be in its space"),
        ({"tune": 2, "space": {"size": {"low": 4, "high": 2}}}, "low < high"),
        ({"rule": ["stdp", "tempotrn"]}, "Did you mean 'tempotron'"),
        ({"readout": "ridg"}, "Did you mean 'ridge'"),
        ({"encoder__steps": 4}, "needs an encoder"),
        ({"random_state": 1}, "use seeds"),
        ({"cases": [{"name": "a"}, {"name": "a", "size": 8}]}, "same name"),
        ({"size": []}, "no value"),
        ({"size": [8, 8]}, "twice"),
        ({"seeds": [1, 1]}, "distinct"),
        ({"classes": [0, 1]}, "in one value"),
        ({"folds": 3, "test_size": 0.2}, "not both"),
        ({"folds": 1}, "folds must be a whole number from 2, or 'groups'"),
        ({"folds": "groups"}, "these data have none"),
        ({"validation": 1}, "a number of folds"),
        ({"permutations": -1}, "Study.permutations"),
        ({"read": {"color": True}}, "Did you mean 'colour'"),
        ({"tune": 4, "validation": 0}, "needs validation"),
        ({"size": range(1, 2000), "epochs": range(2000)}, "over the limit"),
    ],
)
def test_mistakes_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Study(data="markov", **settings)


def test_mistakes_about_data_are_refused(bits):
    with pytest.raises(ValueError, match="Did you mean 'data'"):
        Study(dta="markov")
    with pytest.raises(ValueError, match="use train_samples"):
        Study(data=bits, samples=10)
    with pytest.raises(ValueError, match="no labels"):
        Study(data=Dataset(bits[0], None))


def test_every_change_gives_a_new_key_and_nothing_else_does(bits):
    X, y = bits
    flipped = X.copy()
    flipped[-1, -1] ^= 1
    changes = [
        {},
        {"data": (flipped, y)},
        {"data": (X, y[::-1])},
        {"data": (X, y, np.arange(len(y)) // 4)},
        {"data": Dataset(X, y, is_test=np.arange(len(y)) < 9)},
        {"neuron__tau": 4.000001 * ms},
        {"rule__depression": 1.0},
        {"encoder": make_pipeline(FunctionTransformer(np.sqrt), RateEncoder())},
        {"encoder": make_pipeline(FunctionTransformer(np.log1p), RateEncoder())},
        {"encoder": make_pipeline(FunctionTransformer(lambda X: X + 1), RateEncoder())},
        {"encoder": make_pipeline(FunctionTransformer(lambda X: X + 2), RateEncoder())},
        {"neuron": Neuron("dv/dt = -v/(4*ms) : 1", "v > 1", "v = 0", input="v")},
        {"neuron": Neuron("dv/dt = -v/(5*ms) : 1", "v > 1", "v = 0", input="v")},
        {"neuron__synapse": QuantalSynapse(0.5)},
        {"neuron__synapse": QuantalSynapse(0.6)},
        {"seeds": 1},
        {"validation": 0.2},
        {"test_size": 0.2},
        {"train_samples": 40},
        {"controls": False},
        {"noise": 0.1},
        {"tune": 2},
        {"permutations": 1},
        {"validation": 3},
        {"tune": 2, "space": {"size": [4, 8]}},
    ]
    found = [keys(Study(**{"data": bits} | change))[0] for change in changes]
    assert len(set(found)) == len(changes)
    same = Study("other", data={"named": (X.copy(), y)}, neuron="LIF", size=128, batch_size=3)
    assert keys(same) == found[:1]


def test_editing_a_users_own_class_gives_a_new_key():
    def key(source):
        names = {"LIF": LIF, "__name__": "script"}
        exec(source, names)
        return keys(Study(data="markov", neuron=names["Mine"]()))

    source = (
        "EQUATIONS = 'a'\nclass Mine(LIF):\n    def define(self):\n        return EQUATIONS + 'x'"
    )
    assert key(source) == key("\n\n" + source)
    assert key(source) != key(source.replace("'x'", "'y'"))
    assert key(source) != key(source.replace("'a'", "'b'"))


@pytest.mark.parametrize(
    ("name", "count"), [("neuron-models", 3150), ("architectures", 30), ("quick", 90)]
)
def test_the_built_in_grids(name, count, tmp_path):
    assert len(Study.load(name).cells(tmp_path)) == count


@pytest.mark.parametrize("name", sorted(BUILT_IN.keys() - RECORDINGS))
def test_every_built_in_study_is_valid(name, tmp_path):
    for number in range(20):
        (tmp_path / str(number % 2)).mkdir(exist_ok=True)
        Image.new("L", (9, 9), number).save(tmp_path / f"{number % 2}/IMG_{number}.png")
    assert not Study.load(name, data=tmp_path).cells(tmp_path)["stored"].any()


@pytest.mark.parametrize("name", RECORDINGS)
def test_every_built_in_study_of_recordings_is_valid(name, mnist_folder, tmp_path):
    if not (folder := mnist_folder.with_name(RECORDINGS[name])).is_dir():
        pytest.skip(f"SPIKEWRIGHT_DATA holds no {folder.name}/")
    assert Study.load(name, data=folder).cells(tmp_path)["fold"].nunique() > 2


def test_a_case_that_is_changed_says_so(tmp_path):
    cells = Study.load("architectures", epochs=1).cells(tmp_path)
    assert set(cells["case"]) == {"convolutional (with other epochs)", "reservoir"}
    assert set(cells["epochs"]) == {1}


def test_slices_and_changes_from_the_command_line(tmp_path):
    changes = read_assignments(["size=16,(32, 8)", "neuron.tau=5ms", "seeds=1,2", "classes=0,1"])
    assert changes == {
        "size": [16, (32, 8)],
        "neuron__tau": "5ms",
        "seeds": [1, 2],
        "classes": "0,1",
    }
    study = Study.load("neuron-models", **changes)
    assert len(study.cells(tmp_path, read_assignments(["size=(32,8)", "rule=BAL,stdp"]))) == 60
    with pytest.raises(ValueError, match="size must be one of 16"):
        study.cells(tmp_path, {"size": 17})


@pytest.mark.parametrize("protocol", [Protocol(folds=4, validation=0.2), Protocol(test_size=0.3)])
def test_a_group_stays_in_one_part_of_a_split(protocol):
    rows = np.arange(120)
    data = Dataset(rows[:, None], rows % 2, groups=rows // 6)
    splits = [protocol.split(data, 7, fold, None, None) for fold in range(protocol.folds or 1)]
    for split in splits:
        groups = [set(part.groups) for part in (*next(split.validations()), split.test)]
        assert all(groups)
        assert sum(map(len, groups)) == len(set.union(*groups)) == 20
    if protocol.folds:
        assert sorted(row for split in splits for row in split.test.X[:, 0]) == list(rows)


def test_subsets_keep_the_files_own_test_set_and_the_classes():
    rows = np.arange(200)
    data = Dataset(rows[:, None], rows % 4, is_test=rows >= 160)
    first, second = (Protocol(validation=0).split(data, seed, 0, 40, 20) for seed in (1, 2))
    assert np.array_equal(first.test.X, second.test.X)
    assert (first.pool, first.test.X.min() >= 160, first.train.X.max() < 160) == (20, True, True)
    assert np.bincount(first.train.y).tolist() == [10] * 4


def test_candidates_start_untuned_and_cover_the_space():
    space = read_space(
        {"neuron.tau": {"low": "1ms", "high": "16ms", "log": True}, "size": {"low": 4, "high": 6}}
    )
    first, *rest = candidates(space, 33, seed=0)
    assert (first, len(rest)) == ({}, 32)
    assert {each["size"] for each in rest} == {4, 5, 6}
    assert sum(each["neuron__tau"] < 4 * ms for each in rest) == 16
    assert len(candidates({"size": [4, 8]}, 10, seed=0)) == 3


def test_the_default_space_gives_every_model_its_whole_budget():
    bare = space_for(SpikingClassifier(Perceptron()), None, fixed=[])
    full = space_for(SpikingClassifier(LIF(), STDP()), None, fixed=["neuron__tau_s"])
    assert list(full) == ["neuron__tau", "rule__rate", "target_rate"]
    assert len(candidates(bare, 8, 0)) == len(candidates(full, 8, 0)) == 8


WAVES = np.abs(np.arange(200) - np.arange(60, 140)[:, None]) - 50.5, np.arange(80) % 2


@pytest.mark.parametrize(
    ("settings", "stored", "same_result"),
    [
        ({"data": "markov", "rule": "reward"}, "03aa27c5", True),
        ({"data": "markov", "rule": "bal"}, "ae7586e0", False),
        ({"data": WAVES, "encoder": "rate"}, "b6e96d29", True),
        ({"data": WAVES}, "6195fb80", False),
    ],
)
def test_a_cell_of_release_0_2_is_reused_only_if_its_result_stands(settings, stored, same_result):
    (key,) = keys(Study(architecture="reservoir", seeds=[1], **settings))
    assert key.startswith(stored) == same_result
