"""What one cell measures."""

import pickle
import shutil
import time

import numpy as np
import pytest

from spikewright.datasets import Dataset, bernoulli
from spikewright.learning import STDP
from spikewright.simulations import SpikingClassifier, Study
from spikewright.simulations.stopwatch import Stopwatch, compiling
from spikewright.simulations.study.cell import run_cell

X, Y = bernoulli(p=(0.1, 0.14), samples=300, length=256, random_state=0)
DATA = Dataset(X, Y, is_test=np.arange(300) >= 200)


def run(data=DATA, **settings):
    (cell,) = Study(data=data, size=16, epochs=1, seeds=5, **settings)._cells
    return run_cell(cell.job, cell.source)


def test_a_cell_equals_a_fit_by_hand():
    rest, test = DATA.split()
    train, validation = rest.split(0.1, random_state=5)
    model = SpikingClassifier(rule=STDP(), size=16, epochs=1, random_state=5).fit(train.X, train.y)
    result = model.evaluate(test.X, test.y, train=(train.X, train.y))
    counts = {name: each.totals().mean() for name, each in model.simulate(test.X).items()}
    stimulus = model.encode(test.X).totals().mean()
    expected = {
        "accuracy": result.accuracy,
        "validation_accuracy": model.score(validation.X, validation.y),
        **{f"control_{name}": each for name, each in result.controls.items()},
        "input_spikes": stimulus,
        "network_spikes": sum(counts.values()),
        "synaptic_operations": stimulus + 16 * (counts["input"] + counts["hidden"]),
        "accuracy_noise_0": result.accuracy,
    }
    metrics = run(noise=[0, 0.4])["metrics"]
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)
    assert 0.6 < metrics["accuracy"] < 1
    assert metrics["accuracy_noise_0.4"] < metrics["accuracy"]


def test_tuning_takes_the_best_on_validation_data_and_never_sees_the_test_data():
    tuning = {"tune": 4, "validation": 0.3, "controls": False, "target_rate": "auto"}
    space = {"neuron__tau": {"low": "1ms", "high": "30ms"}}
    record = run(**tuning, space=space)
    scores = [trial["validation_accuracy"] for trial in record["trials"]]
    assert len(scores) == 4
    assert min(scores) < record["metrics"]["validation_accuracy"] == max(scores)
    inverted = run(
        Dataset(X, np.where(DATA.is_test, 1 - Y, Y), is_test=DATA.is_test), **tuning, space=space
    )
    assert inverted["trials"] == record["trials"]
    assert inverted["metrics"]["accuracy"] == pytest.approx(1 - record["metrics"]["accuracy"])


def test_a_bad_candidate_is_passed_over_and_a_bad_cell_is_described():
    record = run(tune=2, space={"neuron__tau": ["-1ms"]})
    assert ["error" in trial for trial in record["trials"]] == [False, True]
    assert "LIF.tau must be a positive time" in run(neuron__tau="-1ms")["error"]


def test_recordings_travel_to_a_worker_without_their_files(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(40):
        events = rng.integers(0, [10 + 20 * (number % 2), 30, 256, 256, 256], (50, 5), np.uint8)
        (tmp_path / str(number % 2)).mkdir(exist_ok=True)
        (tmp_path / f"{number % 2}/{number}.bin").write_bytes(events.tobytes())
    (cell,) = Study(
        data=tmp_path, rule=None, size=8, encoder="cte-3d", encoder__threshold=0, encoder__size=6
    )._cells
    here, sent = run_cell(cell.job, cell.source), pickle.dumps(cell.source.in_memory())
    shutil.rmtree(tmp_path)
    there = run_cell(cell.job, pickle.loads(sent))
    assert (there["rates"], there["correct"]) == (here["rates"], here["correct"])


def test_compiling_is_counted_apart_and_once(monkeypatch):
    clock = iter([0, 1, 2, 3, 5, 12])
    watch = Stopwatch()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: next(clock))
        with watch("fit"), compiling(), compiling():
            pass
    assert watch.seconds == {"fit": 8, "compile": 4}
