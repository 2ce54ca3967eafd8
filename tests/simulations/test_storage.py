import json
from pathlib import Path

import numpy as np
import pytest
from brian2 import ms, mV

from spikewright.analysis import RidgeReadout
from spikewright.datasets import bernoulli
from spikewright.encoders import RateEncoder, SpikeInput, SpikeTrains
from spikewright.learning import BAL, SDSP, STDP
from spikewright.models import LIF, Columns, Feedforward, Hybrid, LevyBaxter, Neuron, Reservoir
from spikewright.simulations import SpikingClassifier, storage
from spikewright.simulations.evaluation import untrained

OWN = Neuron(
    "dv/dt = -v/tau : volt",
    "v > 20*mV",
    "v = 0*mV",
    input="v",
    parameters={"tau": 5 * ms},
    weight=21 * mV,
)


@pytest.mark.parametrize(
    "settings",
    [
        {"neuron": LevyBaxter(0.7), "rule": STDP(homeostasis=0.01)},
        {"neuron": Hybrid(LIF(tau=3 * ms)), "rule": BAL(SDSP(), rounds=2)},
        {"neuron": OWN, "architecture": Reservoir(), "readout": RidgeReadout(bins=2)},
    ],
)
def test_a_saved_model_is_the_same_model(bits, tmp_path, settings):
    X, y = bits[0], np.array(["a", "b"])[bits[1]]
    model = SpikingClassifier(size=16, epochs=1, **settings).fit(X, y)
    model.save(tmp_path / "my model")
    loaded = SpikingClassifier.load(tmp_path / "my model")
    assert repr(loaded) == repr(model)
    for _ in range(2):
        assert loaded.simulate(X) == model.simulate(X)
        np.testing.assert_array_equal(loaded.decision_function(X), model.decision_function(X))
        loaded.partial_fit(X, y), model.partial_fit(X, y)
    assert [path.name for path in tmp_path.iterdir()] == ["my model"]


def test_a_version_1_file_opens():
    model = SpikingClassifier.load(Path(__file__).with_name("model-v1.npz"))
    assert model.neuron.release == 0.7
    assert model.score(*bernoulli((0.1, 0.3), 200, 256, random_state=5)) > 0.9


def test_a_version_3_file_opens_whole():
    model = SpikingClassifier.load(Path(__file__).with_name("model-v3.npz"))
    assert (model.segment, model.segment_, model.neuron.tau) == (64, 64, 3 * ms)
    assert isinstance(model.architecture, Columns)
    assert model.classes_.tolist() == ["fast", "slow"]
    rng, y = np.random.default_rng(5), np.repeat(["slow", "fast"], 10)
    X = [
        np.sin(np.arange(length) * (1.0 if label == "fast" else 0.1) + rng.uniform(0, 6))
        for label, length in zip(y, rng.integers(64, 300, 20), strict=True)
    ]
    assert model.score(X, y) == 1
    assert model.partial_fit(X, y).presentations_ == 62


class MyRule(STDP):
    pass


def test_a_model_predicts_where_its_rule_is_not_defined(bits, tmp_path, monkeypatch):
    model = SpikingClassifier(rule=MyRule(), size=16, epochs=1).fit(*bits)
    model.save(tmp_path / "m.npz")
    assert isinstance(SpikingClassifier.load(tmp_path / "m.npz").rule, MyRule)
    monkeypatch.setattr(MyRule, "__module__", "elsewhere")
    loaded = SpikingClassifier.load(tmp_path / "m.npz")
    assert (loaded.predict(bits[0]) == model.predict(bits[0])).all()
    with pytest.raises(ValueError, match="MyRule, whose class must be defined"):
        loaded.partial_fit(*bits)


def rewrite(path, change):
    arrays = dict(np.load(path))
    text = change(arrays["description"].tobytes().decode())
    np.savez(path, **arrays | {"description": np.frombuffer(text.encode(), np.uint8)})


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[data.index(b"}", data.index(b"array1.npy")) + 100] ^= 0xFF  # within a weight
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-200]), "damaged"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (flip_a_byte, "damaged"),
        (lambda path: np.savez(path, X=np.zeros(3)), "not a Spikewright model"),
        (
            lambda path: rewrite(path, lambda t: json.dumps(json.loads(t) | {"version": 99})),
            "upgrade",
        ),
        (lambda path: rewrite(path, lambda t: t.replace('"Dense"', '"OneToOne"')), "shape"),
        (lambda path: rewrite(path, lambda t: t.replace('"hidden"', '"x; exit(1)"')), "letters"),
    ],
)
def test_a_damaged_file_is_named(bits, tmp_path, damage, message):
    SpikingClassifier(size=16).fit(*bits).save(path := tmp_path / "m.npz")
    damage(path)
    with pytest.raises(ValueError, match=rf"cannot load the model .*m\.npz.*{message}"):
        SpikingClassifier.load(path)


def test_a_failed_save_keeps_the_old_file(bits, tmp_path, monkeypatch):
    model = SpikingClassifier(size=16).fit(*bits)
    model.save(path := tmp_path / "m.npz")
    before = path.read_bytes()

    def full_disk(file, **_):
        Path(file).write_bytes(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(storage.np, "savez", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


@pytest.mark.parametrize("kind", ["rasters", "waveforms"])
def test_the_untrained_control_of_a_version_2_model_is_its_own_network(kind, tmp_path):
    rng, y = np.random.default_rng(0), np.arange(8) % 2
    X, encoder = rng.normal(size=(8, 200)).cumsum(axis=1), RateEncoder()
    if kind == "rasters":
        X, encoder = SpikeTrains(rng.random((8, 120, 16)) < 0.1), SpikeInput()
    model = SpikingClassifier(size=16, encoder=encoder, architecture=Feedforward()).fit(X, y)
    model.set_params(encoder=None, architecture=None).save(tmp_path / "m.npz")
    rewrite(tmp_path / "m.npz", lambda text: text.replace('"version": 3', '"version": 2'))
    control = untrained(SpikingClassifier.load(tmp_path / "m.npz")).fit(X, y)
    assert control.simulate(X) == model.simulate(X)
